"""A pair's dense features, pooled from its passage's one encoding."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from backend.arrays import Floats, Ints
from backend.corpus.document import Span
from backend.features.encoder import UNIT, Encoding, quantised

VECTOR_BLOCKS = ("first", "second", "between", "context")
"""Each is as wide as a token's vector. The attention block follows them, and then the gist."""
GIST = 64
"""The passage's mean token vector, projected to this width. Strategies use it, and learners do not."""


def pooled(encoding: Encoding, pairs: Sequence[tuple[Span, Span]]) -> Ints:
    """(pair, feature), in steps of 1 / UNIT."""
    vectors = encoding.vectors.astype(np.float32) / np.float32(UNIT)
    tokens = {span: encoding.tokens(span) for pair in pairs for span in pair}
    means = {span: vectors[own].mean(axis=0) for span, own in tokens.items()}
    attention = {span: encoding.attention_from(own) for span, own in tokens.items()}
    gist = vectors.mean(axis=0) @ projection(vectors.shape[1], GIST)
    rows = []
    for first, second in pairs:
        gap = slice(tokens[first].stop, tokens[second].start)
        between = vectors[gap].mean(axis=0) if gap.stop > gap.start else np.zeros_like(vectors[0])
        # The tokens that both entities attend to (localized context, Zhou et al. 2021).
        shared = np.sqrt(attention[first] * attention[second]).sum(axis=0) ** 2
        shared[tokens[first]] = shared[tokens[second]] = 0
        context = shared @ vectors / (shared.sum() + 1e-9)
        links = np.concatenate(
            [attention[first][:, tokens[second]].sum(axis=1), attention[second][:, tokens[first]].sum(axis=1)]
        )
        blocks = [means[first], means[second], between, context, _spread(links), gist]
        rows.append(quantised(np.concatenate(blocks)))
    return np.stack(rows)


@cache
def projection(wide: int, narrow: int) -> Floats:
    """A fixed random map that roughly keeps angles, and the size of each coordinate."""
    return np.random.default_rng(0).standard_normal((wide, narrow), dtype=np.float32) / np.float32(wide**0.5)


def _spread(weights: Floats) -> Floats:
    """Most weights are near 0, and their differences there matter."""
    spread: Floats = np.sqrt(weights) * 5
    return spread
