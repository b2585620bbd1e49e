"""The corpora in the form in which they are published, with the constraints that the benchmarks use."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from backend.corpus.document import Document
from backend.corpus.formats import ReadOptions, read_tasks
from backend.corpus.formats.reading import checked
from backend.errors import InputError
from label_config import EntityType, RelationType, Schema

Splits = tuple[Schema, list[Document], list[Document]]
Rule = tuple[str, str, str]
"""Head type, relation, tail type."""

_CONLL04 = [
    ("Peop", "Kill", "Peop"),
    ("Peop", "Live_In", "Loc"),
    ("Loc", "Located_In", "Loc"),
    ("Org", "OrgBased_In", "Loc"),
    ("Peop", "Work_For", "Org"),
]
_DUIE_MERGED = {"书籍": "图书作品", "网络小说": "图书作品", "历史人物": "人物"}
"""The schema gives one entity different types in different triples of a sentence."""


def conll04(home: Path) -> Splits:
    train, test = _read(home, "conll04_train_dev.json"), _read(home, "conll04_test.json")
    return _splits(train, test, _CONLL04)


def semeval2010(home: Path) -> Splits:
    return _splits(_read(home, "TRAIN_FILE.TXT"), _read(home, "TEST_FILE_FULL.TXT"), [])


def scierc(home: Path) -> Splits:
    train, test = (
        [
            replace(each, relations=tuple(replace(r, label=r.label.capitalize()) for r in each.relations))
            for name in names
            for each in _read(home, name)
        ]
        for names in (("train.json", "dev.json"), ("test.json",))
    )
    seen = [
        (types[arrow.head], arrow.label, types[arrow.tail])
        for each in train
        for types in [{entity.id: entity.type for entity in each.entities}]
        for arrow in each.relations
    ]
    return _splits(train, test, seen, symmetric={"Compare", "Conjunction"})


def duie(home: Path) -> Splits:
    rows = map(json.loads, _find(home, "all_50_schemas").read_text(encoding="utf-8").strip().splitlines())
    rules = [(_merged(row["subject_type"]), row["predicate"], _merged(row["object_type"])) for row in rows]
    names = ("train_data.json", "dev_data.json")
    kept = [_retyped(each) for name in names for each in _read(home, name, skip_bad=True) if _is_flat(each)]
    cut = len(kept) * 5 // 6
    return _splits(kept[:cut], kept[cut:], rules)


READERS = {reader.__name__: reader for reader in (conll04, scierc, duie, semeval2010)}


def _merged(kind: str) -> str:
    return _DUIE_MERGED.get(kind, kind)


def _retyped(document: Document) -> Document:
    entities = []
    for entity in document.entities:
        first, *others = dict.fromkeys(map(_merged, entity.types))
        entities.append(replace(entity, type=first, other_types=tuple(others)))
    return replace(document, entities=tuple(entities))


def _is_flat(document: Document) -> bool:
    """A string that occurs only inside another entity has probably been placed wrongly."""
    return all(a.end <= b.start or b.end <= a.start for a, b in combinations(document.entities, 2))


def _find(home: Path, name: str) -> Path:
    if not (found := sorted(home.rglob(name))):
        raise InputError(f"There is no {name} under {home}. docs/benchmarks/corpora.md says where to get it.")
    return found[0]


def _read(home: Path, name: str, *, skip_bad: bool = False) -> list[Document]:
    return [task.document for task in read_tasks(_find(home, name), None, ReadOptions(skip_bad=skip_bad))]


def _splits(
    train: list[Document], test: list[Document], rules: list[Rule], symmetric: Iterable[str] = ()
) -> Splits:
    documents = [replace(each, id=number) for number, each in enumerate(train + test, 1)]
    pairs = defaultdict(set)
    for head, label, tail in rules:
        pairs[label] |= {(head, tail), (tail, head)} if label in symmetric else {(head, tail)}
    types = {kind for each in documents for entity in each.entities for kind in entity.types}
    types |= {kind for head, _, tail in rules for kind in (head, tail)}
    labels = {arrow.label for each in documents for arrow in each.relations} | pairs.keys()
    schema = Schema(
        tuple(map(EntityType, sorted(types))),
        tuple(
            RelationType(name, frozenset(pairs[name]) or None, name in symmetric) for name in sorted(labels)
        ),
    )
    documents = [checked(each, schema) for each in documents]
    return schema, documents[: len(train)], documents[len(train) :]
