"""The work that speed.py times. Each maker sets up, and returns a function to call or the arguments of `spac`."""

import itertools
from dataclasses import replace
from functools import partial

import inputs
import numpy as np

from spac_core import Completer, Tracker
from spac_core.io.bag.drive import write_drive_bag
from spac_core.io.cloud import Cloud
from spac_core.io.formats import write_cloud
from spac_core.io.kitti import open_kitti
from spac_core.pipeline import FrameContext, Pipeline, cut_sweep

PERIOD = 0.1


def _vehicles(completer, count):
    """Only crops that get completed count: one that is passed through would flatter the time."""
    crops = inputs.shuffled_crops("vehicle")[: count * 5 // 4 + 4]
    return [
        crop for crop, result in zip(crops, completer.complete(crops, points=1), strict=True) if not result.refusal
    ][:count]


def complete(count, weights="lidar", points=2048):
    completer = Completer.load(weights, "cpu", threads=1)
    return partial(completer.complete, _vehicles(completer, count), points=points)


def complete_dense():
    completer, rng = Completer.load(device="cpu"), np.random.default_rng(0)
    crop = rng.choice(max(_vehicles(completer, 32), key=len), 500_000) + rng.normal(0, 0.01, (500_000, 3))
    return partial(completer.complete, [crop.astype(np.float32)])


def track(objects):
    tracker, frames = Tracker(Completer.load(device="cpu")), enumerate(itertools.cycle(inputs.tracked_crops(objects)))

    def job():
        number, crops = next(frames)
        tracker.update(crops, number * PERIOD)

    return job


def sweep():
    pipeline, frames = Pipeline(Completer.load(device="cpu")), enumerate(itertools.cycle(inputs.sweeps(10)))

    def job():
        number, table = next(frames)
        scan = cut_sweep(pipeline.completer, Cloud(np.ascontiguousarray(table[:, :3])))
        pipeline.complete([replace(scan, context=FrameContext("", number * PERIOD))])[0].cloud()

    return job


def paper(name, *arguments):
    """Its module imports torch, which the other jobs do without."""
    import shapes

    return getattr(shapes, name)(*arguments)


def complete_files(folder, count):
    for number, crop in enumerate(inputs.shuffled_crops("vehicle")[:count]):
        write_cloud(Cloud(crop), folder / "crops" / f"{number}.pcd")
    return ["complete", folder / "crops", "--out", folder / "out", "--device", "cpu"]


def replay(folder, form):
    write_drive_bag(open_kitti(inputs.data_folder() / "kitti_raw"), folder / "bag", "benchmark")
    return ["replay", folder / "bag", f"--{form}", f"/{form}", "--out", folder / "out", "--device", "cpu"]


CALLS = {
    "Completer, 1 crop": partial(complete, 1),
    "Completer, 32 crops": partial(complete, 32),
    "Completer, 320 crops": partial(complete, 320),
    "Completer, 1 crop of 500,000 points": complete_dense,
    "Tracker, 32 crops": partial(track, 32),
    "Bare 120,000-point sweep to tracked objects": sweep,
    "parts model, 1 crop": partial(complete, 1, "parts"),
    "parts model, 1 crop to 300,000 points": partial(complete, 1, "parts", 300_000),
    "pcn model, 1 object": partial(paper, "completing", 1),
    "pcn model, 8 objects": partial(paper, "completing", 8),
    "pcn training step, 1 pair": partial(paper, "training", 1),
    "pcn training step, 8 pairs": partial(paper, "training", 8),
    "Scoring 32 PCN outputs": partial(paper, "scoring"),
}
COMMANDS = {
    "`spac --help`": lambda _: ["--help"],
    "`spac complete`, 1 file": partial(complete_files, count=1),
    "`spac complete`, 320 files": partial(complete_files, count=320),
    "`spac replay`, 3 s of crops": partial(replay, form="crops"),
    "`spac replay`, 3 s of bare sweeps": partial(replay, form="sweep"),
}
