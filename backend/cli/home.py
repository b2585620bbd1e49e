"""Where relloop keeps its state."""

import os
from pathlib import Path


def home() -> Path:
    return Path(os.environ.get("RELLOOP_HOME") or "~/.relloop").expanduser()


def cache_folder() -> Path:
    """Everything in here can be computed again. RELLOOP_CACHE lets several state folders share it."""
    return Path(os.environ.get("RELLOOP_CACHE") or home() / "cache").expanduser()
