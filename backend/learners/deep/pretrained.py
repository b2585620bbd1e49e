"""What the deep learners take from a pretrained encoder."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging as transformers_logging

from backend.errors import RelloopError

WORD_WIDTH = 320


@contextmanager
def _loading(name: str) -> Iterator[None]:
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError) as error:
        raise RelloopError(
            f'A deep learner cannot start from "{name}": {str(error).splitlines()[0]}\n'
            "It needs the encoder's own weights: check the connection to huggingface.co, or --encoder."
        ) from error


def tokenizer(name: str) -> tuple[Any, int]:
    """With the most tokens that the encoder reads at once."""
    with _loading(name):
        positions = int(getattr(AutoConfig.from_pretrained(name), "max_position_embeddings", 512)) - 2
        return AutoTokenizer.from_pretrained(name), positions


def transformer(name: str) -> Any:
    with _loading(name):
        # On short texts and a CPU, the fused attention kernel's backward pass is half of a training step.
        model = AutoModel.from_pretrained(name, attn_implementation="eager", dtype=torch.float32)
    model.pooler = None
    return model


def word_vectors(name: str) -> torch.Tensor:
    """(token id, dimension): the encoder's input embeddings on their main axes, each of mean square 1."""
    table = transformer(name).get_input_embeddings().weight.detach()
    table = table - table.mean(dim=0)
    sample = table[:: len(table) // 20_000 + 1]
    variances, axes = (each[..., -WORD_WIDTH:] for each in torch.linalg.eigh(sample.T @ sample))
    # The first few axes mostly tell frequent tokens from rare ones. Halfway whitening tones them down.
    vectors = table @ (axes / variances.clamp_min(variances[-1] * 1e-4) ** 0.25)
    return torch.nn.functional.normalize(vectors, dim=1) * float(vectors.shape[1] ** 0.5)
