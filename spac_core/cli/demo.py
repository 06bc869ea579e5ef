"""`spac demo`."""

from pathlib import Path
from typing import Annotated

import typer

from spac_core.cli.common import Device, Weights, exit_on_error, progress_bar, say
from spac_core.cli.replay import run_replay

PICTURED = 6


def demo(
    out: Annotated[Path, typer.Option(help="The folder for the drive, the picture and the report.")] = Path("demo"),
    frames: Annotated[int, typer.Option(min=1, max=3000, help="The drive's length, at 10 frames a second.")] = 40,
    seed: Annotated[int, typer.Option(min=0, help="Another number gives another street.")] = 0,
    weights: Weights = "lidar",
    device: Device = "auto",
) -> None:
    """Simulate a drive, find and complete the road users in its sweeps, and write a picture and a report."""
    from spac_core import Completer
    from spac_core.cli.pictures import draw_completions
    from spac_core.io.bag import BagReader
    from spac_core.io.bag.topics import choose_topics
    from spac_core.io.formats.recordings import read_first_cloud
    from spac_core.io.ownership import require_own
    from spac_core.pipeline import complete_frame, cut_sweep
    from spac_core.replay.replayer import Replay
    from spac_core.simulate.drive import write_drive

    with exit_on_error():
        require_own(out / name for name in ("completions.png", "metrics.json", "report.html", "objects.jsonl"))
        completer = Completer.load(weights, device)
        with progress_bar("Simulating", frames) as advance:
            write_drive(out / "drive", frames, seed, advance)
        (answer,) = complete_frame(completer, [cut_sweep(completer, read_first_cloud(out / "drive", "/sweep"))])
        completed = [item.completion for item in sorted(answer.completed(), key=lambda crop: -len(crop.rows))]
        draw_completions(completed[:PICTURED], out / "completions.png")
        say(f"Picture: {out / 'completions.png'}")
        with BagReader(out / "drive") as bag:
            run_replay(Replay(bag, choose_topics(bag, sweep="/sweep"), completer), out)
