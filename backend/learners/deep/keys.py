"""Identifies a pair by all that a deep model reads of it."""

import hashlib
from functools import lru_cache

from backend.corpus.document import text_digest
from backend.corpus.pairs import Pair

_passage_digest = lru_cache(maxsize=64)(text_digest)


def pair_key(pair: Pair) -> bytes:
    """The same across runs, whatever the ids of its task and entities."""
    ends = repr((pair.local(pair.first), pair.first.types, pair.local(pair.second), pair.second.types))
    return hashlib.blake2b(_passage_digest(pair.passage) + ends.encode(), digest_size=12).digest()
