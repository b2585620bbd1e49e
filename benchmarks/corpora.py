"""The four public corpora that the benchmarks run on."""

import gzip
import json
from dataclasses import dataclass
from pathlib import Path

from backend.corpus.document import Document
from backend.corpus.results import read_result
from label_config import Schema, parse_config

NAMES = ("conll04", "scierc", "duie", "semeval2010")


@dataclass(frozen=True)
class Corpus:
    name: str
    config: str
    schema: Schema
    train: list[Document]
    test: list[Document]


def load(folder: Path | str, name: str) -> Corpus:
    home = Path(folder) / name
    config = (home / "config.xml").read_text(encoding="utf-8")
    schema = parse_config(config)
    train, test = (
        [
            read_result(
                task["id"], task["data"]["text"], task["annotations"][0]["result"], schema, labelled=True
            )
            for task in json.loads(gzip.decompress((home / f"{split}.json.gz").read_bytes()))
        ]
        for split in ("train", "test")
    )
    return Corpus(name, config, schema, train, test)
