"""Entities as one tag a word, and back.

Tag 0 is outside. The rest are a place in an entity (begin, inside, end, single) for each type in turn.
"""

from collections.abc import Iterator

import numpy as np

from backend.arrays import Floats, Ints

BEGIN, INSIDE, END, SINGLE = range(4)
PLACES = 4


def span_tags(length: int, kind: int) -> Ints:
    places = [SINGLE] if length == 1 else [BEGIN, *[INSIDE] * (length - 2), END]
    return np.array([1 + kind * PLACES + place for place in places])


def tagged_spans(tags: Ints) -> Iterator[tuple[int, int, int]]:
    """First word, the word after the last, and type, for each entity of a well-formed sequence."""
    start = 0
    for word in np.flatnonzero(tags).tolist():
        kind, place = divmod(int(tags[word]) - 1, PLACES)
        if place in (BEGIN, SINGLE):
            start = word
        if place in (END, SINGLE):
            yield start, word + 1, kind


def best_tags(scores: Floats, lengths: Ints) -> Ints:
    """The well-formed tags of highest total score (Viterbi), for many sentences laid end to end."""
    place = (np.arange(scores.shape[1]) - 1) % PLACES
    outside = np.arange(scores.shape[1]) == 0
    closes = np.flatnonzero(outside | (place == END) | (place == SINGLE))
    continues = np.flatnonzero(~outside & ((place == INSIDE) | (place == END)))
    begin_of = continues - place[continues]
    starts = np.cumsum(lengths) - lengths
    total = scores.astype(np.float32)
    total[np.ix_(starts[lengths > 0], continues)] = -np.inf
    previous = np.zeros(scores.shape, dtype=np.int16)
    for step in range(1, int(lengths.max(initial=0))):
        rows = starts[lengths > step] + step
        before = total[rows - 1]
        source = np.repeat(closes[before[:, closes].argmax(axis=1)][:, None], scores.shape[1], axis=1)
        source[:, continues] = begin_of + (before[:, begin_of + INSIDE] > before[:, begin_of])
        total[rows] += np.take_along_axis(before, source, axis=1)
        previous[rows] = source
    tags = np.zeros(len(scores), dtype=np.int64)
    last = (starts + lengths - 1)[lengths > 0]
    tags[last] = closes[total[last][:, closes].argmax(axis=1)]
    for step in range(int(lengths.max(initial=0)) - 1, 0, -1):
        rows = starts[lengths > step] + step
        tags[rows - 1] = previous[rows, tags[rows]]
    return tags
