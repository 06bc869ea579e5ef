"""`Tracker` with the shipped weights, on a simulated drive."""

from collections import defaultdict

import numpy as np
import pytest

from spac_core import Completer, Tracker
from spac_core.geometry.boxes import yaw_rotation
from spac_core.simulate.scans import Subject, scan
from spac_core.simulate.shapes import random_shape
from spac_core.tracking import tracker


def follow(update, drive, cars):
    """Each car's results and true boxes, in order."""
    history = defaultdict(list)
    for number, (frame, seen) in enumerate(zip(drive, cars, strict=True)):
        results = update([crop for crop, _ in seen.values()], number / 10, list(seen), frame.pose @ frame.mount)
        for (key, (crop, box)), result in zip(seen.items(), results, strict=True):
            np.testing.assert_array_equal(result.points[result.observed], crop)
            if not result.refusal:
                history[key].append((result, box))
    return list(history.values())


def length_steps(history):
    return np.concatenate([np.abs(np.diff([result.box.size[0] for result, _ in car])) for car in history]).mean()


def centre_error(history):
    return np.mean([np.hypot(*(result.box.centre - box.centre)[:2]) for car in history for result, box in car])


@pytest.fixture(scope="module")
def best(cars):
    return max((crop for crop, _ in cars[0].values()), key=len)


@pytest.mark.parametrize(("with_ids", "with_pose"), [(True, True), (False, True), (False, False)])
def test_tracks_hold_and_are_steadier_and_nearer_than_single_looks(completer, drive, cars, with_ids, with_pose):
    following = Tracker(completer)

    def update(crops, stamp, ids, pose):
        return following.update(crops, stamp, ids if with_ids else None, pose if with_pose else None)

    alone, tracked = follow(lambda crops, *_: completer.complete(crops), drive, cars), follow(update, drive, cars)
    assert length_steps(tracked) < 0.6 * length_steps(alone)
    assert centre_error(tracked) < centre_error(alone)
    assert [len({result.track for result, _ in car}) for car in tracked] == [1] * len(tracked)
    assert len({car[0][0].track for car in tracked}) >= len(tracked) - (not with_ids)  # a glimpse may pass its id on
    turns = np.concatenate([np.cos(np.diff([result.box.yaw for result, _ in car])) < 0 for car in tracked])
    assert turns.mean() < 0.03


def test_a_first_look_is_what_the_completer_gives(completer, best):
    (tracked,), (alone,) = Tracker(completer).update([best], 5.0), completer.complete([best])
    np.testing.assert_array_equal(tracked.points, alone.points)


def test_a_glimpse_is_completed_with_what_was_seen_before(completer, best):
    following, (whole,) = Tracker(completer), completer.complete([best])
    for stamp in (0.0, 0.1, 0.2):
        following.update([best], stamp, ["car"])
    along = whole.box.to_local(best)[:, 0]
    glimpse = best[along > np.quantile(along, 0.7)]
    (result,) = following.update([glimpse], 0.3, ["car"])
    assert result.observed.sum() == len(glimpse)
    np.testing.assert_allclose(result.box.size, whole.box.size, atol=0.12)
    np.testing.assert_allclose(result.box.centre, whole.box.centre, atol=0.15)


@pytest.mark.parametrize("stamp", [10 + tracker.MAX_GAP + 0.1, 10 - tracker.MAX_LATENESS - 0.1])
def test_a_long_gap_or_a_jump_back_starts_afresh(completer, best, stamp):
    following = Tracker(completer)
    (before,), (after,) = (following.update([best], moment, [1]) for moment in (10, stamp))
    assert after.track != before.track
    assert len(following) == 1
    np.testing.assert_array_equal(after.points, before.points)


def test_ids_that_are_swapped_do_not_swap_the_objects(completer, best):
    following, crops = Tracker(completer), [best, best @ yaw_rotation(np.pi)]
    crops = [crop + np.sign(crop.mean(axis=0)) * (8, 0, 0) for crop in crops]
    first, second = following.update(crops, 0.0, [1, 2]), following.update(crops, 0.1, [2, 1])
    assert [result.track for result in second] == [result.track for result in first] != [None, None]


def test_memory_is_bounded(completer, best, monkeypatch):
    monkeypatch.setattr(tracker, "MAX_TRACKS", 5)
    following = Tracker(completer)
    for number in range(8):
        following.update([best], number / 10, [number], points=1)
    assert len(following) == 5


@pytest.mark.parametrize("gap", [range(4, 5), range(1, 11), range(6)], ids=["one frame", "a second", "at the start"])
def test_ids_survive_a_gap_in_the_odometry(completer, drive, cars, gap):
    following, far = Tracker(completer), np.eye(4)
    far[:3, :3], far[:3, 3] = yaw_rotation(2.0), (800, -300, 5)

    def update(crops, stamp, _, pose):
        return following.update(crops, stamp, None, None if round(10 * stamp) in gap else far @ pose, points=1)

    tracked = follow(update, drive, cars)
    assert [len({result.track for result, _ in car}) for car in tracked] == [1] * len(tracked)


def test_an_id_that_passes_to_another_object_starts_a_new_track(completer, best):
    following = Tracker(completer)
    (car,) = [following.update([best], stamp, ["one"])[0] for stamp in (0.0, 0.1, 0.2)][-1:]
    rng = np.random.default_rng(0)
    subject = Subject.of(random_shape("pedestrian", rng))
    crop = next(crop for _ in range(200) if len((crop := scan(subject, [], rng)).points) > 150)
    shift = best.mean(axis=0) - crop.points.mean(axis=0)
    (person,) = following.update([crop.points + shift], 0.3, ["one"], sensor_origin=shift)
    assert (car.label, person.label) == ("vehicle", "pedestrian")
    assert person.track != car.track
    assert person.box.size[0] < 1.2


def test_a_rejected_crop_does_not_climb_over_the_threshold_on_its_own_estimates(completer, best):
    glimpse = best[:: len(best) // 25]
    strict = Completer.load(device="cpu", min_confidence=0)
    strict.min_confidence = strict.complete([glimpse])[0].confidence + 0.01
    following = Tracker(strict)
    assert all(following.update([glimpse], number / 10)[0].refusal for number in range(20))
    assert len(following) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"stamp": np.nan}, "stamp must be"),
        ({"ids": [1, 2]}, "ids must hold one"),
        ({"sensor_pose": np.eye(3)}, "4 x 4"),
        ({"sensor_pose": 2 * np.eye(4)}, "a rotation"),
    ],
)
def test_wrong_arguments_are_named(completer, best, arguments, message):
    with pytest.raises(ValueError, match=message):
        Tracker(completer).update(**{"crops": [best], "stamp": 0.0} | arguments)
