"""Whole labelled sweeps, from $SPAC_DATA or the simulator, and how the road users found in them are scored."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from drives import TEST_SEED
from inputs import data_folder
from scipy.optimize import linear_sum_assignment

from spac_core import Box
from spac_core.common.labels import ROAD_USERS, VEHICLES
from spac_core.geometry.overlap import box_iou
from spac_core.simulate.street.plan import Stock
from spac_core.simulate.street.sweeps import random_sweeps


class Label(NamedTuple):
    name: str
    box: Box
    points: int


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
    labels = list(map(Label, data["label"].tolist(), boxes, data["count"].tolist()))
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


class Scores:
    def __init__(self):
        self.values = defaultdict(list)

    def add(self, street, objects):
        fits = np.array([[_fit(result, label) for result in objects] for label in street.labels])
        fits = fits.reshape(len(street.labels), len(objects))
        pairs = {row: k for row, k in zip(*linear_sum_assignment(fits, maximize=True), strict=True) if fits[row, k]}
        for row, label in enumerate(street.labels):
            if label.name in ROAD_USERS and label.points >= 20 and _in_view(street, label.box, 40):
                self.values["vehicles" if label.name in VEHICLES else "people"].append(row in pairs)
                if label.name in VEHICLES and label.points >= 100 and _in_view(street, label.box, 20):
                    self.values["near vehicles"].append(row in pairs)
                if label.name in VEHICLES and row in pairs:
                    self.values["vehicle IoU"].append(fits[row, pairs[row]])
        unmatched = [result for k, result in enumerate(objects) if k not in pairs.values()]
        phantoms = [r for r in unmatched if _in_view(street, r.box, 30) and not any(_on(r, k) for k in street.labels)]
        self.values["phantoms"].append(len(phantoms))

    def __str__(self):
        names = ("vehicles", "near vehicles", "people", "phantoms", "vehicle IoU")
        return "  ".join(f"{n} {np.mean(self.values[n]):.3f} ({len(self.values[n])})" for n in names if self.values[n])


def _in_view(street, box, reach):
    x, y, _ = box.centre
    return np.hypot(x, y) < reach and abs(np.degrees(np.arctan2(y, x))) <= street.field_of_view / 2


def _footprint(box, margin=0.0):
    return Box.from_yaw((*box.centre[:2], 0), (*box.size[:2] + 2 * margin, 1), box.yaw)


def _fit(result, label):
    """Above zero if the result is that road user: its footprint IoU, or for a person its nearness."""
    distance = np.hypot(*(result.box.centre - label.box.centre)[:2])
    if distance > 10 or label.name not in ROAD_USERS or (result.label in VEHICLES) != (label.name in VEHICLES):
        return 0.0
    if label.name not in VEHICLES:
        return float(distance <= 0.6) * (1 - distance)
    iou = box_iou(_footprint(result.box), _footprint(label.box))
    return iou * (iou >= 0.5)


def _on(result, label):
    """Whether a fifth of the result's footprint lies within 0.3 m of a label of its kind, or of no kind we know."""
    if label.name in ROAD_USERS and (result.label in VEHICLES) != (label.name in VEHICLES):
        return False
    own, other = _footprint(result.box), _footprint(label.box, 0.3)
    iou = box_iou(own, other)
    return iou / (1 + iou) * (own.size.prod() + other.size.prod()) > 0.2 * own.size.prod()
