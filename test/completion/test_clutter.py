"""What must not be taken for a road user, and the threshold that decides."""

import numpy as np
import pytest

from spac_core import Completer, CropWarning, Refusal
from spac_core.simulate.scans import Subject, scan
from spac_core.simulate.shapes import Shape, buildings, furniture, random_shape

pytest.importorskip("open3d")


def crops_of(make, count, least_points):
    rng = np.random.default_rng(5)
    scans = (scan(Subject.of(make(rng)), [], rng).points for _ in range(60 * count))
    return [crop for crop, _ in zip((c for c in scans if len(c) >= least_points), range(count), strict=False)]


@pytest.mark.parametrize("thing", [furniture.cone, buildings.barrier, furniture.chair, furniture.trailer])
def test_street_furniture_is_passed_through(completer, thing):
    crops = crops_of(lambda rng: Shape.of(thing(rng), "unknown"), 40, 30)
    assert np.mean([result.refusal is Refusal.NOT_RECOGNISED for result in completer.complete(crops)]) >= 0.9


def test_nothing_is_completed_under_the_least_confidence(completer):
    crops = crops_of(lambda rng: random_shape("pedestrian", rng), 30, 10)
    lenient = [result.confidence for result in Completer.load(device="cpu", min_confidence=0.1).complete(crops)]
    for strict in (completer, Completer.load(device="cpu", min_confidence=0.65)):
        kept = [result.refusal is None for result in strict.complete(crops)]
        assert kept == [confidence >= strict.min_confidence for confidence in lenient]
    assert 0 < sum(kept) < len(kept)


@pytest.mark.parametrize(
    ("turn", "up"),
    [(lambda crop: crop * (1, -1, -1), "0 0 -1"), (lambda crop: crop[:, [0, 2, 1]] * (1, 1, -1), "0 1 0")],
)
def test_a_car_that_is_not_upright_is_passed_through_and_up_is_named(completer, turn, up):
    cars = crops_of(lambda rng: random_shape("vehicle", rng), 8, 700)
    with pytest.warns(CropWarning, match=f"only if up is {up}"):
        results = [completer.complete([turn(car)])[0] for car in cars]
    assert all(result.refusal for result in results)
    assert sum(f"up is {up}" in result.message for result in results) >= 6


@pytest.mark.parametrize("name", ["cone", "jersey_barrier", "office_chair", "trailer", "upside_down_car", "y_up_car"])
def test_the_known_hard_crops_are_passed_through(completer, data_dir, name):
    (result,) = completer.complete([np.load(data_dir / f"faults/crops/{name}.npy")], warn=False)
    assert result.refusal is not None
    assert ("up is" in result.message) == name.endswith("car")
