"""Somebody else's entity recogniser, whose findings start the tagger off."""

import hashlib
import threading
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import numpy as np

from backend.arrays import Ints
from backend.errors import InputError
from backend.features.cache import ArrayCache
from label_config import Schema

Finding = tuple[int, int, str]
"""Start, end and label."""
_Recogniser = Callable[[str], list[Finding]]
_SPACY = "spacy:"


class Starter:
    def __init__(self, name: str, labels: Mapping[str, str], schema: Schema, cache: Path) -> None:
        """`labels` maps its labels to entity types. A type's name, in any case, needs no entry."""
        for label, kind in labels.items():
            if kind not in schema.controls:
                raise InputError(
                    f'The starter\'s label "{label}" is mapped to "{kind}", which the config does not '
                    f"define. Defined types: {', '.join(schema.controls)}."
                )
        self.name = name
        self.labels = labels
        self._types = list(schema.controls)
        self._mapping = {kind.casefold(): kind for kind in self._types}
        self._mapping |= {label.casefold(): kind for label, kind in labels.items()}
        self._cache = ArrayCache(cache / "features" / "starter.sqlite")
        self._recognise: _Recogniser | None = None
        self._lock = threading.Lock()

    def find(self, passages: Iterable[str], *, keep: bool = True) -> dict[str, list[Finding]]:
        """The entities of each passage, under the project's types."""
        setup = self.name, self._types, sorted(self._mapping.items())
        keys = {
            each: hashlib.blake2b(repr((setup, each)).encode(), digest_size=16).digest() for each in passages
        }
        stored = self._cache.read(keys.values())
        fresh: dict[bytes, dict[str, Ints]] = {}
        for passage, key in keys.items():
            if key not in stored:
                rows = [
                    (start, end, self._types.index(self._mapping[label.casefold()]))
                    for start, end, label in self._recognised(passage)
                    if label.casefold() in self._mapping
                ]
                fresh[key] = {"spans": np.array(rows, dtype=np.int32).reshape(-1, 3)}
        if keep:
            self._cache.write(fresh)
        stored |= fresh
        return {
            passage: [(start, end, self._types[kind]) for start, end, kind in stored[key]["spans"].tolist()]
            for passage, key in keys.items()
        }

    def _recognised(self, passage: str) -> list[Finding]:
        with self._lock:
            if self._recognise is None:
                self._recognise = self._load()
            return self._recognise(passage)

    def _load(self) -> _Recogniser:
        try:
            is_spacy = self.name.startswith(_SPACY)
            recognise, labels = (
                _spacy(self.name.removeprefix(_SPACY)) if is_spacy else _hugging_face(self.name)
            )
        except ImportError as error:
            raise InputError(
                "A spaCy starter needs spaCy. Install relloop with the extra `syntax`."
            ) from error
        except (OSError, ValueError) as error:
            cause = str(error).splitlines()[0]
            raise InputError(f'The starter "{self.name}" could not be loaded: {cause}') from error
        known = {label.casefold() for label in labels}
        strangers = [label for label in self.labels if label.casefold() not in known]
        if strangers or known.isdisjoint(self._mapping):
            fault = (
                f'has no label "{strangers[0]}"' if strangers else "has no label that is an entity type here"
            )
            raise InputError(
                f'The starter "{self.name}" {fault}. Its labels: {", ".join(sorted(labels))}. '
                f"Map them to the project's types: {', '.join(self._types)}."
            )
        return recognise


def _spacy(name: str) -> tuple[_Recogniser, set[str]]:
    import spacy

    nlp = spacy.load(name)
    labels = {label for pipe in ("ner", "entity_ruler") for label in nlp.pipe_labels.get(pipe, ())}
    return lambda text: [(each.start_char, each.end_char, each.label_) for each in nlp(text).ents], labels


def _hugging_face(name: str) -> tuple[_Recogniser, set[str]]:
    from transformers import logging, pipeline

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    tagger = pipeline("token-classification", model=name, aggregation_strategy="first", stride=32)
    labels = {label.removeprefix("B-").removeprefix("I-") for label in tagger.model.config.label2id} - {"O"}
    return lambda text: [(each["start"], each["end"], each["entity_group"]) for each in tagger(text)], labels
