import itertools

import numpy as np
import pytest

from spac_core import Box
from spac_core.geometry.overlap import box_iou
from spac_core.simulate.street.layout import random_street
from spac_core.simulate.street.plan import Plan, Stock
from spac_core.simulate.street.sweeps import random_sweeps

pytest.importorskip("open3d")


@pytest.mark.parametrize("seed", range(3))
def test_a_place_is_free_unless_its_rectangle_overlaps_another(seed):
    rng = np.random.default_rng(seed)
    for _ in range(100):
        plan, (one, other) = Plan((0, 1), Stock(rng), rng), rng.uniform((-2, -2, 0, 0.1, 0.1), (2, 2, 7, 2, 1), (2, 5))
        plan.reserve(*one[:3], one[3:])
        boxes = (Box.from_yaw((*row[:2], 0), (*2 * row[3:], 1), row[2]) for row in (one, other))
        assert plan.is_free(*other[:3], other[3:]) == (box_iou(*boxes) == 0)


@pytest.mark.parametrize("setting", ["town", "car park"])
def test_no_two_vehicles_share_a_place(setting):
    rng = np.random.default_rng(0)
    placed = random_street((-30, 30), Stock(rng), rng, setting).plan.placed
    boxes = [Box.from_yaw((k.x, k.y, 0), k.shape.box.size, k.yaw) for k in placed if "vehicle" in k.shape.label]
    assert len(boxes) > 5
    assert max(itertools.starmap(box_iou, itertools.combinations(boxes, 2))) < 0.01


def test_each_point_lies_on_the_road_user_that_owns_it_and_a_seed_gives_one_street():
    first, again = (list(random_sweeps(Stock(rng := np.random.default_rng(4)), 3, rng)) for _ in range(2))
    inside = [
        user.box.contains(sweep.points[sweep.owners == index], margin=0.4)
        for sweep in first
        for index, user in enumerate(sweep.users)
    ]
    assert len(np.concatenate(inside)) > 500
    assert np.concatenate(inside).mean() > 0.99
    np.testing.assert_array_equal(first[-1].points, again[-1].points)
