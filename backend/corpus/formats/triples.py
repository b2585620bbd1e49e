"""Triples: one row for each relation, as CSV or JSON Lines."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, fields
from itertools import groupby
from typing import IO, Any

from pydantic import BaseModel, ConfigDict

from backend.corpus.document import Document, Span
from backend.corpus.formats.builder import Builder
from backend.corpus.formats.fields import plain_name, text_key
from backend.corpus.formats.task import Reader, Record, Source, Task
from backend.corpus.formats.text_files import json_records
from backend.errors import InputError

# Apostrophes in front count too, so that taking one off again is never wrong.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")


@dataclass(frozen=True, slots=True)
class Triple:
    task: int
    head: str
    relation: str
    tail: str
    confidence: float | None
    """None on a person's arrow."""
    head_type: str
    head_start: int
    head_end: int
    tail_type: str
    tail_start: int
    tail_end: int
    text: str


def triples(document: Document) -> list[Triple]:
    """The document's labelled arrows."""
    text, entities = document.text, {entity.id: entity for entity in document.entities}
    return [
        Triple(
            document.id,
            text[head.start : head.end],
            each.label,
            text[tail.start : tail.end],
            None if each.confidence is None else round(each.confidence, 4),
            head.type,
            *head.span,
            tail.type,
            *tail.span,
            text,
        )
        for each in document.relations
        if each.label is not None
        for head, tail in [(entities[each.head], entities[each.tail])]
    ]


def write_json_lines(documents: Iterable[Document], stream: IO[str]) -> None:
    for document in documents:
        stream.writelines(json.dumps(asdict(each), ensure_ascii=False) + "\n" for each in triples(document))


def write_table(documents: Iterable[Document], stream: IO[str], delimiter: str) -> None:
    # Readers drop the spaces before an unquoted cell, which would shift the offsets.
    writer = csv.writer(stream, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(column.name for column in fields(Triple))
    for document in documents:
        writer.writerows(map(_defused, asdict(each).values()) for each in triples(document))


def _defused(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def restored(cell: str) -> str:
    """A cell as it was before `write_table` made it safe."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def has_triples(keys: Iterable[str]) -> bool:
    return {"head", "relation", "tail"} <= set(map(plain_name, keys))


class _Row(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    head: str
    relation: str = ""
    tail: str
    head_type: str | None = None
    head_start: int | None = None
    head_end: int | None = None
    tail_type: str | None = None
    tail_start: int | None = None
    tail_end: int | None = None


def grouped(records: Iterable[Record], source: Source) -> Iterator[Record]:
    """Neighbouring rows about one text make one task."""

    def subject(record: Record) -> object:
        row = record[1]
        return (row.get("task"), row.get(text_key(row, source))) if isinstance(row, dict) else None

    for _, group in groupby(records, subject):
        numbers, rows = zip(*group, strict=True)
        yield numbers[0], rows


def tasks(rows: tuple[Any, ...], source: Source) -> Iterator[Task]:
    text = rows[0].get(text_key(rows[0], source)) if isinstance(rows[0], Mapping) else None
    if not isinstance(text, str):
        raise InputError(f'A triple has no text under "{source.text_field}". Name its key with --text-field.')
    builder = Builder(text)
    for cells in rows:
        row = _Row.model_validate({plain_name(key): cell for key, cell in cells.items() if cell != ""})
        spans = _span(row.head_start, row.head_end), _span(row.tail_start, row.tail_end)
        found = builder.locate([name for name, at in zip((row.head, row.tail), spans, strict=True) if not at])
        head = builder.entity(spans[0] or found[row.head], row.head_type, row.head if spans[0] else None)
        tail = builder.entity(spans[1] or found[row.tail], row.tail_type, row.tail if spans[1] else None)
        if not source.means_no_relation(row.relation):
            builder.relation(head, tail, row.relation)
    yield Task(builder.document(labelled=True))


def _span(start: int | None, end: int | None) -> Span | None:
    return None if start is None or end is None else (start, end)


JSON_TRIPLES = Reader(lambda source: grouped(json_records(source), source), tasks)
