"""Labelled crops in the order they were seen, from $SPAC_DATA or the simulator, and how results are scored on them."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from inputs import data_folder

from spac_core import Box
from spac_core.geometry.overlap import box_iou, tight_box
from spac_core.scene.sweep import inside_label

PERIODS = {"kitti": 0.1, "lyft": 0.4}


class Seen(NamedTuple):
    id: int
    label: str
    points: np.ndarray
    box: Box


class Frame(NamedTuple):
    stamp: float
    objects: list[Seen]
    pose: np.ndarray | None = None


def crop_set(name):
    """The frames of a set under crops/, without its clutter."""
    with np.load(data_folder() / f"crops/{name}.npz") as data:
        crops = np.split(data["points"].astype(np.float32), data["points_offsets"][1:-1])
        frames = defaultdict(list)
        for crop, number, key, label, box in zip(
            crops, data["frame"], data["object"], data["label"], data["box"].astype(float), strict=True
        ):
            if label != "clutter":
                frames[number].append(Seen(int(key), str(label), crop, Box.from_yaw(box[:3], box[3:6], box[6])))
    return [Frame(number * PERIODS.get(name, 1.0), frames[number]) for number in sorted(frames)]


def cut_by_labels(frame, min_points=20):
    """A frame of a recorded or simulated drive, with its labelled objects cut out of the sweep."""
    from spac_core.io.detections import known_label

    points = frame.sweep.points
    crops = [Seen(int(k.id), known_label(k.label), points[inside_label(points, k.box)], k.box) for k in frame.labels]
    return Frame(
        frame.stamp / 1e9, [crop for crop in crops if len(crop.points) >= min_points], frame.pose @ frame.mount
    )


def vehicle_figures(pairs):
    """Mean centre error and IoU of the tightest box around each vehicle's result, from (Seen, Completion) pairs."""
    boxes = [(tight_box(result.points.astype(float)), seen.box) for seen, result in pairs if seen.label == "vehicle"]
    centre = np.mean([100 * np.hypot(*(box.centre - truth.centre)[:2]) for box, truth in boxes])
    return f"centre {centre:5.1f} cm  IoU {np.mean([box_iou(*pair) for pair in boxes]):.3f}"
