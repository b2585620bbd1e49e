"""Learners by name. Only the deep ones import torch."""

from backend.features.featurizer import Featurizer
from backend.learners.base import Learner
from backend.learners.linear import LinearLearner
from label_config import Schema


def make_learner(name: str, schema: Schema, featurizer: Featurizer, seed: int = 0) -> Learner:
    if name == LinearLearner.name:
        return LinearLearner(schema)
    from backend.learners.deep import make_deep_learner

    return make_deep_learner(name, schema, featurizer.encoder_name, seed)
