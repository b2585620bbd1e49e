"""Which encoder a project gets when nobody names one."""

import re
from collections.abc import Iterable
from itertools import islice

ENGLISH = "FacebookAI/roberta-base"
MULTILINGUAL = "google-bert/bert-base-multilingual-cased"

# Frequent in English and rare in other languages that use Latin letters, so "a", "in", "is" and "to" are out.
_ENGLISH_WORDS = frozenset(
    re.findall(r"\w+", "the and of with that from by this which were have has are its their been his she it")
)
_SAMPLE = 2_000


def default_encoder(texts: Iterable[str]) -> str:
    """The English encoder if the texts are English, and the multilingual one otherwise."""
    every = list(texts)
    sample = " ".join(text[:1_000] for text in islice(every, 0, None, len(every) // _SAMPLE + 1)).lower()
    words = re.findall(r"[^\W\d_]+", sample)
    letters = "".join(words)
    if not letters or sum(letter.isascii() for letter in letters) < 0.99 * len(letters):
        return MULTILINGUAL
    return ENGLISH if sum(word in _ENGLISH_WORDS for word in words) >= 0.06 * len(words) else MULTILINGUAL
