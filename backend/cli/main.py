"""The entry point: gathers the commands and turns errors into messages."""

import importlib
import pkgutil
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from backend.cli import commands
from backend.errors import RelloopError
from label_config import ConfigError

# A traceback with local variables would show the API token.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"relloop {version('relloop')}")
        raise typer.Exit


@app.callback()
def _relloop(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Active learning for relation extraction in Label Studio."""


for _module in pkgutil.iter_modules(commands.__path__):
    _command = importlib.import_module(f"{commands.__name__}.{_module.name}")
    app.command(_module.name.rstrip("_"), rich_help_panel=_command.PANEL)(_command.command)


def main() -> None:
    try:
        app()
    except (RelloopError, ConfigError, OSError) as error:
        sys.exit(f"Error: {error}")
