"""What a track keeps of its object's surface."""

from unittest.mock import patch

import numpy as np
import pytest
from scipy.spatial import KDTree

from spac_core import Completer, Tracker
from spac_core.inference import Inference
from spac_core.tracking.surface import MAX_RETURNS, RESHAPE_EVERY


@pytest.fixture(scope="module")
def car(cars):
    """The fullest crop, and which of its points are on the half of its length that has more."""
    crop, box = max(cars[0].values(), key=lambda pair: len(pair[0]))
    along = box.to_local(crop)[:, 0]
    return crop, along * np.sign(np.median(along)) > 0


def shaped_counts(tracker, frames):
    """How many objects went through the generator in each frame, and the last result."""
    counts = []
    with patch.object(Inference, "generate", autospec=True, side_effect=Inference.generate) as generate:
        for number, (crop, points) in enumerate(frames):
            (result,) = tracker.update([crop], number / 10, sensor_pose=np.eye(4), points=points)
            counts.append(sum(len(call.args[1]) for call in generate.call_args_list) - sum(counts))
    return counts, result


def test_an_unchanged_view_is_shaped_only_in_its_turn(completer, car):
    counts, kept = shaped_counts(Tracker(completer), [(car[0], 2048)] * (2 * RESHAPE_EVERY))
    (fresh,) = completer.complete([car[0]])
    assert sum(counts) == 2
    assert np.median(np.linalg.norm(kept.points - fresh.points, axis=1)[~kept.observed]) < 0.05
    assert np.mean(kept.interface[fresh.interface]) > 0.7


def test_a_new_view_or_another_count_of_points_is_shaped_at_once(completer, car):
    crop, near = car
    assert shaped_counts(Tracker(completer), [(crop[near], 2048), (crop, 2048)])[0] == [1, 1]
    counts, result = shaped_counts(Tracker(completer), [(crop, 2048), (crop, 100)])
    assert (counts, len(result.points)) == ([1, 1], len(crop) + 100)


@pytest.mark.parametrize("speed", [0, 5])
def test_returns_that_are_now_hidden_come_back_as_generated_points(completer, car, speed):
    (crop, near), tracker = car, Tracker(completer)
    for frame in range(10):
        pose = np.eye(4)
        pose[0, 3] = speed * frame / 10  # the car keeps pace with the sensor
        given = crop if frame < 9 else crop[near]
        (result,) = tracker.update([given], frame / 10, ids=[1], sensor_pose=pose)
    np.testing.assert_array_equal(result.points[result.observed], given)
    assert len(result.points) == len(given) + 2048
    hidden = crop[KDTree(given).query(crop)[0] > 0.3]
    (alone,) = completer.complete([given], boxes=[result.box])
    gaps, without = (KDTree(each.points).query(hidden)[0] for each in (result, alone))
    assert gaps.mean() < 0.9 * without.mean()


def test_what_is_kept_is_bounded(completer, car):
    tracker, rng = Tracker(completer), np.random.default_rng(0)
    for frame in range(40):
        tracker.update([car[0] + rng.normal(0, 0.06, car[0].shape)], frame / 10, ids=[1], sensor_pose=np.eye(4))
    (track,) = tracker._tracks
    assert 256 < len(track.surface._returns) <= MAX_RETURNS


def test_a_parts_model_labels_each_frames_own_points(car):
    tracker = Tracker(Completer.load("parts", "cpu"))
    counts, result = shaped_counts(tracker, [(car[0], 512), (car[0][::-1], 512)])
    assert (counts, len(result.part)) == ([1, 1], len(result.points))
