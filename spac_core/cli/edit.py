"""`spac edit`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spac_core.cli.common import Device, Points, SensorOrigin, Up, exit_on_error, say
from spac_core.cli.complete import Format
from spac_core.cli.crop_file import read_scan, require_new
from spac_core.common.limits import DEFAULT_POINTS

if TYPE_CHECKING:
    from spac_core.editing import Editor, Encoded
    from spac_core.pipeline import Scan

MAX_STEPS = 1000
_PICTURED = 11


def edit(
    source: Annotated[Path, typer.Argument(help="A crop of the object to change.")],
    target: Annotated[Path, typer.Argument(help="A crop of the object to change it towards.")],
    part: Annotated[str, typer.Option(help="roof, hood, wheel or body; or all, for the whole object.")] = "all",
    steps: Annotated[int, typer.Option(min=2, max=MAX_STEPS, help="Clouds to write; the first is the source.")] = 6,
    out: Annotated[Path, typer.Option(help="The folder for the clouds and strip.png.")] = Path("edited"),
    file_format: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.PCD,
    sensor_origin: SensorOrigin = None,
    up: Up = (0, 0, 1),
    points: Points = 4 * DEFAULT_POINTS,
    weights: Annotated[str, typer.Option(help="SPoVT's weights: a file, or parts for the shipped model.")] = "parts",
    device: Device = "auto",
) -> None:
    """Blend one part of an object, or all of it, into another object's."""
    import numpy as np

    from spac_core.io.cloud import Cloud
    from spac_core.io.formats import write_cloud
    from spac_core.io.ownership import is_edited_cloud, require_own

    with exit_on_error():
        paths = [out / f"step_{step:0{len(str(steps - 1))}d}.{file_format.value}" for step in range(steps)]
        require_new(paths, [source, target])
        require_own(paths, is_edited_cloud)
        require_own([out / "strip.png"])
        scans = [read_scan(path, sensor_origin, up) for path in (source, target)]
        from spac_core.cli.pictures import draw_strip
        from spac_core.editing import Editor

        editor, name = Editor(weights, device), None if part.lower() == "all" else part
        editor.parts_named(name)
        first, last = (_encode(editor, *pair) for pair in zip((source, target), scans, strict=True))
        panels, pictured = {}, np.linspace(0, steps - 1, min(steps, _PICTURED)).round()
        for step, path in enumerate(paths):
            blend = editor.blend(first, last, step / (steps - 1), name, points)
            write_cloud(Cloud(blend.points, {"part": blend.part}, scans[0].origin), path)
            if step in pictured:
                panels[f"{part.lower()} {step / (steps - 1):.0%}"] = first.box.to_local(blend.points), blend.part
        whole = editor.blend(last, last, 0, None, points)
        panels["target"] = last.box.to_local(whole.points), whole.part
        draw_strip(panels, editor.part_names, out / "strip.png")
    say(f"Clouds: {paths[0]} to {paths[-1]}\nPicture: {out / 'strip.png'}")


def _encode(editor: Editor, path: Path, scan: Scan) -> Encoded:
    try:
        if len(scan.crops) > 1:
            raise ValueError(f"it holds {len(scan.crops)} instances: give a file of one object")
        return editor.encode(scan.cloud.points, scan.origin, scan.up)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
