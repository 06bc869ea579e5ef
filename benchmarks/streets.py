"""Whole labelled sweeps, from $SPAC_DATA or the simulator, and how the road users found in them are scored."""

from typing import NamedTuple

import numpy as np
from drives import TEST_SEED
from inputs import data_folder

from spac_core import Box
from spac_core.completion.publishing import detection_of
from spac_core.geometry.overlap import inside_label
from spac_core.io.detections import Detection
from spac_core.replay.finding import FindingScores
from spac_core.simulate.drive import simulate_drive
from spac_core.simulate.street.plan import Stock
from spac_core.simulate.street.sweeps import random_sweeps


class Label(NamedTuple):
    name: str
    box: Box
    points: int
    id: str = ""


class Street(NamedTuple):
    points: np.ndarray
    labels: list[Label]
    stamp: float
    pose: np.ndarray | None = None
    field_of_view: float = 360
    """Degrees ahead in which everything is labelled."""


def real_streets(name):
    """A set under sweeps/. Each point is stored as its step from the one before, in centimetres."""
    with np.load(data_folder() / f"sweeps/{name}.npz") as archive:
        data = dict(archive)
    boxes = [Box.from_yaw(row[:3], row[3:6], row[6]) for row in data["box"].astype(float)]
    ids = ["" if track < 0 else str(track) for track in data["track"]]
    labels = list(map(Label, data["label"].tolist(), boxes, data["count"].tolist(), ids))
    for index, steps in enumerate(np.split(data["steps"].T, data["offsets"][1:-1])):
        points = np.add.accumulate(steps, dtype=np.int16).astype(np.float32) / 100
        own = [labels[row] for row in np.flatnonzero(data["frame"] == index)]
        pose = data["pose"][index] if "pose" in data else None
        yield Street(points, own, float(data["stamp"][index]), pose, float(data["labelled_fov"]))


def simulated_sweeps(streets, seed=TEST_SEED):
    """Two sweeps of each street, with shapes that no training run sees."""
    rng = np.random.default_rng((seed, 100))
    stock = Stock(rng)
    return (sweep for _ in range(streets) for sweep in random_sweeps(stock, 2, rng))


def simulated_streets(streets):
    for index, sweep in enumerate(simulated_sweeps(streets)):
        counts = np.bincount(sweep.owners[sweep.owners >= 0], minlength=len(sweep.users))
        labels = [Label(user.shape.label, user.box, count) for user, count in zip(sweep.users, counts, strict=True)]
        yield Street(sweep.points, labels, 10.0 * index)


def driven_streets(frames, seed, layout):
    """The successive sweeps of a simulated drive."""
    for frame in simulate_drive(frames, seed, layout):
        points = frame.sweep.points
        labels = [Label(k.label, k.box, len(inside_label(points, k.box)), k.id) for k in frame.labels]
        yield Street(points, labels, frame.stamp / 1e9, frame.pose @ frame.mount)


class Scores:
    """By the scorer of `spac replay`."""

    def __init__(self):
        self._finding = None

    def add(self, street, objects):
        self._finding = self._finding or FindingScores(street.field_of_view)
        labels = [Detection(label.box, label.name, id=label.id) for label in street.labels]
        pose, counts = np.eye(4) if street.pose is None else street.pose, [label.points for label in street.labels]
        self._finding.add(labels, counts, list(map(detection_of, objects)), street.stamp, pose)

    def figures(self, *names):
        summary = self._finding.summary()
        return "  ".join(f"{n} {summary[n]:.4f} ({summary['counts'][n]})" for n in names if n in summary["counts"])

    def __str__(self):
        return self.figures("recall", "near_recall", "person_recall", "phantoms_per_frame", "footprint_iou")
