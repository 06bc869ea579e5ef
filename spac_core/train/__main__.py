"""`python -m spac_core.train`, the same as `spac train`."""

import typer

from spac_core.cli.train import train

if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.command()(train)
    app()
