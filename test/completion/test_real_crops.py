"""The shipped models on real cars and real scans: floors a little under the figures in docs/model.md."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from spac_core import Box, Completer
from spac_core.geometry.overlap import box_iou, tight_box


def sample(data_dir, name, label, step=5):
    """Some crops, each with its labelled box and its object's surface in that box's frame."""
    with np.load(data_dir / f"crops/{name}.npz") as archive:
        data = dict(archive)
    crops, surfaces = (np.split(data[k].astype(np.float32), data[f"{k}_offsets"][1:-1]) for k in ("points", "surface"))
    rows = np.flatnonzero(data["label"] == label)[::step]
    return [crops[row] for row in rows], data["box"][rows].astype(float), [surfaces[k] for k in data["object"][rows]]


@pytest.mark.parametrize(
    ("name", "label", "iou"),
    [("apollo", "vehicle", 0.8), ("kitti", "vehicle", 0.75), ("lyft", "vehicle", 0.72), ("kitti", "cyclist", 0.55)],
)
def test_completions_fill_their_labelled_boxes(completer, data_dir, name, label, iou):
    crops, boxes, _ = sample(data_dir, name, label)
    found = [tight_box(result.points.astype(float)) for result in completer.complete(crops)]
    assert np.mean([box_iou(a, Box.from_yaw(b[:3], b[3:6], b[6])) for a, b in zip(found, boxes, strict=True)]) > iou


@pytest.mark.parametrize(("weights", "metres"), [("lidar", 0.07), ("parts", 0.09)])
def test_completions_lie_on_real_cars_surfaces(data_dir, weights, metres):
    crops, boxes, surfaces = sample(data_dir, "apollo", "vehicle")
    distances = []
    for result, box, surface in zip(Completer.load(weights, "cpu").complete(crops), boxes, surfaces, strict=True):
        points = Box.from_yaw(box[:3], box[3:6], box[6]).to_local(result.points)
        distances += [KDTree(points).query(surface)[0].mean(), KDTree(surface).query(points)[0].mean()]
    assert np.mean(distances) < metres


def test_real_clutter_is_passed_through(completer, data_dir):
    crops, _, _ = sample(data_dir, "kitti", "clutter", step=1)
    assert np.mean([result.label != "unknown" for result in completer.complete(crops)]) <= 0.025
