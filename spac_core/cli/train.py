"""`spac train`."""

import sys
from pathlib import Path
from typing import Annotated

import typer


def train(
    config: Annotated[str, typer.Option(help="A shipped config's name, or a YAML file.")],
    out: Annotated[Path, typer.Option(help="The run's folder. A run that is already there is resumed.")],
    data: Annotated[Path | None, typer.Option(help="Where simulated scans are cached; by default OUT/data.")] = None,
    overrides: Annotated[list[str] | None, typer.Argument(help="Settings to change, such as steps=500.")] = None,
) -> None:
    """Train a model."""
    from spac_core.train.config import load_config
    from spac_core.train.run import run

    try:
        weights = run(load_config(config, overrides or []), out, data, progress=sys.stdout.isatty())
    except (OSError, ValueError, ImportError) as error:
        typer.echo(f"error: {error}", err=True)
        raise typer.Exit(1) from error
    typer.echo(f"Weights: {weights}")
