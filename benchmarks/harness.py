"""What the benchmarks of the linear learner and the strategies share."""

import argparse
import json
from pathlib import Path

from backend.cli.home import cache_folder
from backend.features.choice import default_encoder
from backend.features.featurizer import Featurizer
from benchmarks.corpora import NAMES, Corpus

RESULTS = Path(__file__).parent / "results"
RUNS = Path(__file__).parent / "runs"


def parser(description: str | None, names: tuple[str, ...] = NAMES) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--corpora", type=Path, required=True, help="The folder of the corpora.")
    parser.add_argument("--only", nargs="+", choices=NAMES, default=names, help="Which of them to run on.")
    return parser


def encoder_of(corpus: Corpus) -> str:
    return default_encoder(document.text for document in corpus.train)


def featurizer_of(corpus: Corpus) -> Featurizer:
    featurizer = Featurizer(encoder_of(corpus), cache_folder())
    featurizer.load()
    return featurizer


def recorded(benchmark: str) -> dict:
    path = RESULTS / f"{benchmark}.json"
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def record(benchmark: str, key: str, figures: object) -> None:
    """Prints the figures, and stores them under `key` beside those of earlier runs."""
    path, stored = RESULTS / f"{benchmark}.json", recorded(benchmark)
    stored[key] = json.loads(json.dumps(figures), parse_float=lambda number: round(float(number), 4))
    RESULTS.mkdir(exist_ok=True)
    path.write_text(json.dumps(stored, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    print(key, json.dumps(stored[key], ensure_ascii=False), flush=True)
