"""`spac convert-kitti`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from spac_core.cli.common import exit_on_error, progress_bar, say


def convert_kitti(
    drive: Annotated[Path, typer.Argument(help="A raw drive's folder, or that of the object or tracking data.")],
    out: Annotated[Path, typer.Option(help="The ROS 2 bag to write.")],
    sequence: Annotated[str | None, typer.Option(help="Which tracking sequence, such as 0001.")] = None,
) -> None:
    """Turn KITTI data into a bag."""
    from spac_core.io.bag.drive import write_drive_bag
    from spac_core.io.kitti import LABELLED_FIELD_OF_VIEW, open_kitti

    with exit_on_error():
        frames = open_kitti(drive, sequence)
        with progress_bar("Converting", len(frames)) as advance:
            write_drive_bag(frames, out, "kitti", lidar="velodyne", progress=advance)
    command = f"  spac replay {shlex.quote(str(out))} --out results"
    if frames.labels is None:
        say(f"Wrote {len(frames)} sweeps; no labels were found. Replay them with:\n{command}")
        return
    say(f"Wrote {len(frames)} labelled sweeps. Replay them with one of:")
    for flags in ("--crops /crops", "--sweep /sweep --detections /labels", "--sweep /sweep"):
        say(f"{command} --labelled-fov {LABELLED_FIELD_OF_VIEW:.0f} {flags}")
