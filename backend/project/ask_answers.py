"""The answers to a project's pair questions."""

from backend.corpus.document import Answer
from backend.project.live import LiveProject


def companion_answers(live: LiveProject) -> list[Answer]:
    """Everything answered so far in the project's companion projects."""
    return []
