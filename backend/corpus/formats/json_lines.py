"""JSON objects with a text, and perhaps lists of entities and relations (as doccano and SpERT write them)."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from backend.corpus.formats.builder import Builder, Tokens
from backend.corpus.formats.fields import text_key
from backend.corpus.formats.task import Reader, Source, Task
from backend.corpus.formats.text_files import json_records
from backend.errors import InputError

_WORD = re.compile("[A-Za-z]{2}")
_LABEL = AliasChoices("type", "label", "labels")


class _Entity(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str | None = None
    start: int = Field(validation_alias=AliasChoices("start", "start_offset"))
    end: int = Field(validation_alias=AliasChoices("end", "end_offset"))
    type: str | list[str] = Field(validation_alias=_LABEL)
    text: str | None = None


class _Relation(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    head: str = Field(validation_alias=AliasChoices("head", "from_id"))
    tail: str = Field(validation_alias=AliasChoices("tail", "to_id"))
    type: str = Field(validation_alias=_LABEL)


class _Labels(BaseModel):
    entities: list[_Entity | tuple[int, int, str]] | None = None
    relations: list[_Relation] | None = None


def _tasks(record: Any, source: Source) -> Iterator[Task]:
    if isinstance(record, str):
        record = {source.text_field: record}
    if not isinstance(record, dict):
        raise InputError(f'Expected an object such as {{"text": "..."}}, and found {record!r:.80}.')
    key = text_key(record, source)
    words = record.get("tokens")
    tokens = None
    if key is None and isinstance(words, list) and all(isinstance(word, str) for word in words):
        key, tokens = "tokens", Tokens(words)
    text = tokens.text if tokens else record.get(key)
    if not isinstance(text, str):
        raise InputError(
            f'The object has no text under "{source.text_field}". Its keys: {", ".join(record) or "none"}. '
            "Name the right one with --text-field."
        )
    listed = next((name for name in ("spans", "label") if _holds_spans(record.get(name))), None)
    listed = "entities" if "entities" in record else listed
    labels = _Labels.model_validate({"entities": record.get(listed), "relations": record.get("relations")})
    builder = Builder(text)
    ids: dict[str, str] = {}
    for position, item in enumerate(labels.entities or ()):
        entity = item if isinstance(item, _Entity) else _Entity(start=item[0], end=item[1], type=item[2])
        span = tokens.span(entity.start, entity.end - 1) if tokens else (entity.start, entity.end)
        if entity.text is None and _looks_shifted(text, *span):
            raise InputError(
                f'The span from {span[0]} to {span[1]} is "{text[span[0] : span[1]]}", which looks shifted. '
                'Offsets count Unicode code points. If the span is meant, say so by giving its "text".'
            )
        if (name := entity.id or str(position)) in ids:
            raise InputError(f'Two entities have the id "{name}".')
        for kind in [entity.type] if isinstance(entity.type, str) else entity.type:
            ids[name] = builder.entity(span, kind, entity.text)
    for relation in labels.relations or ():
        if missing := [end for end in (relation.head, relation.tail) if end not in ids]:
            raise InputError(f'A relation points at "{missing[0]}", and no entity has that id.')
        builder.relation(ids[relation.head], ids[relation.tail], relation.type)
    data = {name: value for name, value in record.items() if name not in (key, listed, "relations")}
    yield Task(builder.document(labelled=labels.relations is not None), data)


def _looks_shifted(text: str, start: int, end: int) -> bool:
    """Both ends miss the edges of words, as when offsets count bytes or UTF-16 units."""
    cuts = [bool(_WORD.fullmatch(text[max(at - 1, 0) : at + 1])) for at in (start, end)]
    padded = [text[start : start + 1].isspace(), text[end - 1 : end].isspace()]
    return any(cuts) and (cuts[0] or padded[0]) and (cuts[1] or padded[1])


def _holds_spans(value: object) -> bool:
    """A "label" may as well be a class of the whole text."""
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict | list)


JSON_LINES = Reader(json_records, _tasks)
