"""The names under which relloop's predictions appear in Label Studio."""

TITLE = "relloop"
"""Of the backend. While a project's version is a backend's title, every served task waits for it."""
QUEUE = "relloop-queue"
PRELABEL = "relloop-prelabel"
_LIVE = "relloop-live-"


def live(labelled: int) -> str:
    """For answers to /predict. Label Studio asks about a task again only when this has changed."""
    return f"{_LIVE}{labelled}"


def is_live(version: str | None) -> bool:
    return version is not None and version.startswith(_LIVE)


def is_ours(version: str | None) -> bool:
    return version in (QUEUE, PRELABEL) or is_live(version)
