"""Finds the text among a record's columns or keys."""

from collections.abc import Iterable

from backend.corpus.formats.task import Source

_USUAL = ("text", "sentence", "content", "body", "文本", "句子", "内容", "正文")


def plain_name(name: str) -> str:
    """A column's name without the case, padding and spelling of gaps that people vary."""
    return "_".join(name.replace("-", " ").replace("_", " ").split()).casefold()


def text_key(keys: Iterable[str], source: Source) -> str | None:
    names = list(keys)
    if source.text_field in names:
        return source.text_field
    spelled = {plain_name(name): name for name in reversed(names)}
    wanted = (plain_name(source.text_field), *(() if source.options.text_field else _USUAL))
    return next((spelled[name] for name in wanted if name in spelled), None)
