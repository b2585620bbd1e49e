"""CNN, Att-BLSTM and R-BERT. Importing this package does not import torch; making a learner does."""

from backend.errors import InputError
from backend.learners.base import Learner
from backend.learners.deep.blend import PREFIX, Blend
from backend.learners.linear import LinearLearner
from label_config import Schema


def make_deep_learner(name: str, schema: Schema, encoder_name: str | None, seed: int = 0) -> Learner:
    """A name such as `linear+cnn` gives the average of the two."""
    if name.startswith(PREFIX):
        deep = make_deep_learner(name.removeprefix(PREFIX), schema, encoder_name, seed)
        return Blend(LinearLearner(schema), deep)
    encoder = required_encoder(name, encoder_name)
    from backend.learners.deep.learner import DeepLearner

    return DeepLearner(name, schema, encoder, seed)


def required_encoder(name: str, encoder_name: str | None) -> str:
    if encoder_name is None:
        raise InputError(
            f'The learner "{name}" starts from a pretrained encoder, and the encoder is switched off. '
            "Name one with --encoder, leave that option out, or use --learner linear."
        )
    return encoder_name
