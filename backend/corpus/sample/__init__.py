"""The built-in sample: sentences about invented people, firms, places and products."""

import re
from importlib import resources

from backend.corpus.document import Document, Entity, Relation
from label_config import parse_config

NOTICE = "The sample is fiction, written by a language model for relloop, and model-labelled."
CONFIG = (resources.files("label_config") / "templates" / "business.xml").read_text(encoding="utf-8")
SCHEMA = parse_config(CONFIG)

_TYPES = {"P": "Person", "O": "Organization", "L": "Place", "X": "Product"}
_MENTION = re.compile(r"\[([POLX]) ([^\]]+)\]")


def documents() -> list[Document]:
    """Every sentence, with its entities and relations."""
    lines = (resources.files(__name__) / "sentences.txt").read_text(encoding="utf-8").splitlines()
    marked = (line for line in lines if line and not line.startswith("#"))
    return [_document(number, line) for number, line in enumerate(marked, 1)]


def _document(number: int, line: str) -> Document:
    marked, _, arrows = line.partition(" | ")
    entities = []
    for position, mention in enumerate(_MENTION.finditer(marked), 1):
        start = len(_MENTION.sub(r"\2", marked[: mention.start()]))
        entities.append(Entity(f"e{position}", start, start + len(mention[2]), _TYPES[mention[1]]))
    relations = tuple(
        Relation(f"e{head}", f"e{tail}", label)
        for head, label, tail in re.findall(r"(\d) (\w+) (\d)", arrows)
    )
    return Document(number, _MENTION.sub(r"\2", marked), tuple(entities), relations, labelled=True)
