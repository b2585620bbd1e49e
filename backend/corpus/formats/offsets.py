"""Checks on offsets that come without the words that they stand for."""

import re
from collections.abc import Sequence

from backend.corpus.document import Span
from backend.corpus.formats.builder import Tokens
from backend.errors import InputError

_WORD = re.compile("[A-Za-z]{2}")


def check_unquoted(text: str, spans: Sequence[Span], key: str) -> None:
    """Refuse spans that look miscounted. `key` is where the format takes a span's words."""
    advice = (
        "Offsets count Unicode code points, from 0, and exclude the end. "
        f'If the span is meant, say so by giving its "{key}".'
    )
    for start, end in spans:
        if text[start:end].isspace():
            raise InputError(f"The span from {start} to {end} is only white space. {advice}")
        if _looks_shifted(text, start, end):
            raise InputError(
                f'The span from {start} to {end} is "{text[start:end]}", which looks shifted. {advice}'
            )
    short = [(start, end) for start, end in spans if _ends_one_short(text, end)]
    if 2 * len(short) > len(spans):
        start, end = short[0]
        raise InputError(
            f'The span from {start} to {end} is "{text[start:end]}", one character short of '
            f'"{text[start : end + 1]}": the ends seem to be inclusive, so add 1 to each. {advice}'
        )


def check_unit(text: str, words: Sequence[str], spans: Sequence[Span], keys: tuple[str, str]) -> None:
    """Refuse offsets that may count characters or tokens, in a record that has both under `keys`."""
    if not all(0 <= start < end <= len(words) for start, end in spans):
        return
    tokens = Tokens(words)
    for start, end in spans:
        by_token = tokens.text[slice(*tokens.span(start, end - 1))]
        if by_token.split() != text[start:end].split():
            raise InputError(
                f'The span from {start} to {end} is "{text[start:end]}" if it counts characters, and '
                f'"{by_token}" if it counts tokens. '
                f"Say which with --text-field {keys[0]} or --text-field {keys[1]}."
            )


def _looks_shifted(text: str, start: int, end: int) -> bool:
    """Both ends miss the edges of words, as when offsets count bytes or UTF-16 units."""
    cuts = [bool(_WORD.fullmatch(text[max(at - 1, 0) : at + 1])) for at in (start, end)]
    padded = [text[start : start + 1].isspace(), text[end - 1 : end].isspace()]
    return any(cuts) and (cuts[0] or padded[0]) and (cuts[1] or padded[1])


def _ends_one_short(text: str, end: int) -> bool:
    # Only scripts with letter case: Chinese has no gaps, and Korean attaches one-letter particles.
    last, left_out, following = (
        sign.isupper() or sign.islower() or sign.isdigit()
        for sign in (text[at : at + 1] for at in (end - 1, end, end + 1))
    )
    return last and left_out and not following
