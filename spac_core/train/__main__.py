"""`python -m spac_core.train`, the same as `spac train`."""

import typer

from spac_core.cli.train import train

if __name__ == "__main__":
    typer.run(train)
