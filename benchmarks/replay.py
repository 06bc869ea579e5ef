"""`spac replay` on a KITTI drive in each input form, and on simulated drives of two lengths.

python benchmarks/replay.py [KITTI_DRIVE]      by default $SPAC_DATA/kitti_raw; without one, only the simulated part
"""

import json
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from spac_process import run_spac

from spac_core import Box
from spac_core.io.bag.drive import write_drive_bag
from spac_core.io.kitti import LABELLED_FIELD_OF_VIEW, open_kitti
from spac_core.simulate.drive import write_drive


def replay(bag, *flags):
    out = bag.with_name("results")
    _, megabytes = run_spac("replay", bag, "--out", out, *flags)
    return json.loads((out / "metrics.json").read_text()), megabytes, (out / "report.html").stat().st_size / 1e6


def sloppy(box, rng):
    """Up to 30% too large or small, 0.5 m and 15 degrees off, and facing either way."""
    bearing, turn = rng.uniform(0, 2 * np.pi), np.radians(rng.uniform(-15, 15)) + np.pi * rng.integers(2)
    shift = rng.uniform(0, 0.5) * np.array([np.cos(bearing), np.sin(bearing), 0])
    return Box.from_yaw(box.centre + shift, box.size * rng.uniform(0.7, 1.3, 3), box.yaw + turn)


def kitti(drive, folder):
    frames, rng, bag = open_kitti(drive), np.random.default_rng(0), folder / "kitti"
    disturbed = (
        replace(frame, detections=[replace(label, box=sloppy(label.box, rng)) for label in frame.labels])
        for frame in frames
    )
    write_drive_bag(disturbed, bag, "benchmark")
    print("KITTI vehicles        IoU  crop alone  detections  recall  phantoms  latency ms  x real time")
    forms = {
        "crops": ["--crops", "/crops"],
        "sloppy detections": ["--sweep", "/sweep", "--detections", "/detections"],
        "bare sweeps": ["--sweep", "/sweep"],
    }
    for form, flags in forms.items():
        metrics, _, _ = replay(bag, "--labelled-fov", LABELLED_FIELD_OF_VIEW, *flags)
        scores, finding = metrics["against_labels"]["by_class"]["vehicle"], metrics["against_labels"]["finding"]
        print(
            f"{form:<19}{scores['iou']:6.3f}{scores['crop_iou']:12.3f}{scores.get('detection_iou', np.nan):12.3f}"
            f"{finding['recall']:8.2f}{finding['phantoms_per_frame']:10.2f}"
            f"{metrics['latency_ms']['p50']:12.0f}{metrics['speed']['ratio']:13.2f}"
        )


def lengths(folder):
    print("simulated crops  frames  objects  seconds  peak MB  report MB")
    for frames in (40, 400):
        write_drive(folder / "drive", frames)
        metrics, memory, report = replay(folder / "drive", "--crops", "/crops")
        objects, seconds = sum(metrics["objects_by_class"].values()), metrics["speed"]["replay_s"]
        print(f"{frames:23}{objects:9}{seconds:9.1f}{memory:9.0f}{report:11.1f}")


if __name__ == "__main__":
    drive = Path(sys.argv[1] if len(sys.argv) > 1 else Path(os.environ.get("SPAC_DATA", ""), "kitti_raw"))
    with tempfile.TemporaryDirectory() as scratch:
        if len(sys.argv) > 1 or drive.is_dir():
            kitti(drive, Path(scratch))
        lengths(Path(scratch))
