"""CSV and TSV: a text in each row, or a triple."""

import csv
import logging
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import Any

from backend.corpus.document import Document
from backend.corpus.formats import triples
from backend.corpus.formats.fields import text_key
from backend.corpus.formats.task import Reader, Record, Source, Task
from backend.corpus.formats.text_files import MAX_RECORD_CHARACTERS, lines, suffix
from backend.errors import InputError

_DELIMITERS = ",;\t|"
_ONE_COLUMN = "\x1f"
"""A delimiter that no text holds: in a file of one column, a comma separates nothing."""
_TITLE_LINES = 30

_log = logging.getLogger(__name__)


def _records(source: Source) -> Iterator[Record]:
    csv.field_size_limit(MAX_RECORD_CHARACTERS)
    skipped, delimiter, header = _header(source)
    if len(named := [name for name in header if name]) > len(set(named)):
        twice = next(name for name in named if named.count(name) > 1)
        raise InputError(f'{source.path}, line {skipped}: two columns are named "{twice}". Rename one.')
    rows = (
        (line, _cells(header, row) if not any(map(str.strip, row[len(header) :])) else _surplus(header, row))
        for line, row in _rows(source, skipped, delimiter)
        if any(map(str.strip, row)) and (len(header) == 1 or [cell.strip() for cell in row] != header)
    )
    yield from triples.grouped(rows, source) if triples.has_triples(header) else rows


def _header(source: Source) -> tuple[int, str, list[str]]:
    """The header's line number, the delimiter and the column names. Title rows may stand above it."""
    top = list(islice(lines(source), _TITLE_LINES))
    for number, line in enumerate(top, 1):
        splits = {
            sign: [cell.strip() for cell in next(csv.reader([line], delimiter=sign))] for sign in _DELIMITERS
        }
        if fitting := [sign for sign, cells in splits.items() if text_key(cells, source)]:
            sign = max(fitting, key=lambda each: len(splits[each]))
            return number, sign if len(splits[sign]) > 1 else _ONE_COLUMN, splits[sign]
    if not (first := next((line.strip() for line in top if line.strip()), "")):
        return 0, ",", []
    raise InputError(
        f'{source.path} has no column named "{source.text_field}". It starts with {first[:200]!r}. '
        "Name the column of texts with --text-field, or add a header row."
    )


def _rows(source: Source, skipped: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    if delimiter == "\t" or suffix(source.path) == ".tsv":
        # Spreadsheets quote cells in TSV. Scripts do not, and then a quotation mark is only text.
        try:
            for _ in _parsed(source, skipped, delimiter, quoted=True):
                pass
        except InputError:
            return _parsed(source, skipped, delimiter, quoted=False)
    return _parsed(source, skipped, delimiter, quoted=True)


def _parsed(source: Source, skipped: int, delimiter: str, *, quoted: bool) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        islice(lines(source, newline=""), skipped, None),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    line = skipped + 1
    try:
        for row in reader:
            yield line, row
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{source.path}, line {line}: a quoted cell is not closed properly ({error}). "
            'Put the whole cell in quotation marks, and write each one inside it twice ("").'
        ) from error


def _cells(header: list[str], row: list[str]) -> dict[str, str]:
    return {name: cell for name, cell in zip_longest(header, row, fillvalue="") if name}


def _surplus(header: list[str], row: list[str]) -> InputError:
    return InputError(
        f"The row has {len(row)} cells, and the header {len(header)}. "
        "Put a text that holds the delimiter in quotation marks."
    )


def _tasks(record: Any, source: Source) -> Iterator[Task]:
    rows = record if isinstance(record, tuple) else (record,)
    if isinstance(rows[0], InputError):
        raise rows[0]
    if isinstance(record, tuple):
        restored = tuple({name: triples.restored(cell) for name, cell in row.items()} for row in rows)
        yield from triples.tasks(restored, source)
        return
    key = text_key(record, source)
    if text := record[key].replace("\r\n", "\n").strip():
        yield Task(Document(0, text), {name: cell for name, cell in record.items() if name != key})
    else:
        _log.warning("%s: left out a row with no text: %s", source.path, ", ".join(record.values())[:80])


TABLE = Reader(_records, _tasks)
