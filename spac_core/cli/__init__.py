"""The `spac` command. Subcommands import heavy libraries only when they run, so that --help is quick."""

import gc
import signal
import sys

import typer

from spac_core.cli.complete import complete
from spac_core.cli.convert_kitti import convert_kitti
from spac_core.cli.demo import demo
from spac_core.cli.edit import edit
from spac_core.cli.evaluate import evaluate
from spac_core.cli.export import export
from spac_core.cli.mesh import mesh
from spac_core.cli.replay import replay
from spac_core.cli.train import train

app = typer.Typer(
    help="Complete the objects in LiDAR scans.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo)
app.command()(complete)
app.command()(mesh)
app.command()(edit)
app.command()(replay)
app.command()(convert_kitti)
app.command()(train)
app.command()(evaluate)
app.command()(export)


def main() -> None:
    # Imports make up to a million lasting objects. Collecting among them slows the start, and again the exit.
    gc.set_threshold(100_000)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))  # so that no partial file is left
    try:
        app(prog_name="spac")
    finally:
        gc.freeze()
