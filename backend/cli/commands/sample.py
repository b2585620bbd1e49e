from pathlib import Path
from typing import Annotated

import typer

PANEL = "Files"


def command(folder: Annotated[Path, typer.Argument(metavar="DIR", file_okay=False)]) -> None:
    """Write the built-in sample and the ready labeling configs, to try the other commands on."""
    from backend.cli.console import out
    from backend.corpus.sample import NOTICE
    from backend.corpus.sample.files import write_sample

    for path in write_sample(folder):
        out.print(str(path))
    out.print(NOTICE)
