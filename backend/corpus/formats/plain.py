"""Plain text: a task for the whole file, for each line, or for each paragraph."""

from collections.abc import Iterator
from itertools import groupby, islice, pairwise

from backend.corpus.document import Document
from backend.corpus.formats.task import Reader, Record, Source, Task
from backend.corpus.formats.text_files import filled_lines, lines, whole

_SENTENCE_ENDS = (".", "!", "?", '"', "”", ")")


def is_wrapped(source: Source) -> bool:
    """Whether line breaks fall inside sentences, as in e-mail or text copied from a PDF."""
    sample = [line for _, line in islice(filled_lines(source), 200)]
    full = [(line, following) for line, following in pairwise(sample) if 40 <= len(line) <= 120]
    broken = sum(not line.endswith(_SENTENCE_ENDS) and following[0].islower() for line, following in full)
    # Lower-case texts without full stops, such as chat messages, only look wrapped.
    prose = bool(sample) and not sample[0][0].islower() and any(x.endswith(_SENTENCE_ENDS) for x in sample)
    return prose and broken > 0.4 * len(full) and broken > 0.2 * len(sample)


def _file(source: Source) -> Iterator[Record]:
    if text := whole(source).strip():
        yield None, text


def _paragraphs(source: Source) -> Iterator[Record]:
    for filled, group in groupby(enumerate(lines(source), 1), lambda each: bool(each[1].strip())):
        if filled:
            numbered = list(group)
            yield numbered[0][0], " ".join(line.strip() for _, line in numbered)


def _tasks(text: str, source: Source) -> Iterator[Task]:
    yield Task(Document(0, text))


def _named_tasks(text: str, source: Source) -> Iterator[Task]:
    yield Task(Document(0, text), {"file": source.path.name})


TEXT = Reader(_file, _named_tasks)
LINES = Reader(filled_lines, _tasks)
PARAGRAPHS = Reader(_paragraphs, _tasks)
