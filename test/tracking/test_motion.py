"""Velocities and errors, against paths that are known."""

import numpy as np
import pytest

from spac_core import Tracker
from spac_core.geometry.boxes import yaw_rotation
from spac_core.tracking.motion import Motion


def followed(path, noise=0.03):
    """The filter's velocities and their errors, along (N, 3) places 0.1 s apart."""
    places = path + np.random.default_rng(0).normal(0, noise, path.shape)
    motion, states = Motion(places[0], noise**2), []
    for place in places[1:]:
        motion.update(place, noise**2, 0.1, 0.0)
        states.append((*motion.velocity, motion.var_velocity**0.5))
    return np.array(states)[:, :3], np.array(states)[:, 3]


def test_a_still_object_shows_no_speed_though_its_box_leaps():
    path = np.tile([5e5, 4e6, 30.0], (60, 1))
    path[30:, 0] += 0.2
    speeds = np.linalg.norm(followed(path)[0][5:], axis=1)
    assert np.mean(speeds < 0.1) > 0.9


@pytest.mark.parametrize("speed", [0.8, 1.4, 30.0])
def test_a_steady_speed_is_found_within_its_error(speed):
    truth = speed * np.array([0.6, -0.8, 0])
    velocities, errors = followed(np.arange(40)[:, None] / 10 * truth)
    assert (np.abs(velocities - truth)[10:] < 3 * errors[10:, None]).all()
    assert errors[10:].mean() < 0.4


@pytest.mark.parametrize(("start", "acceleration"), [(12, -6), (0, 3)], ids=["braking", "pulling away"])
def test_a_manoeuvre_is_followed_within_a_third_of_a_second(start, acceleration):
    speeds = start + acceleration * (np.arange(50) / 10 - 2).clip(0, 2)
    velocities, _ = followed(np.cumsum(speeds / 10)[:, None] * (1, 0, 0))
    assert np.abs(velocities[5:, 0] - speeds[6:]).max() < abs(acceleration) / 3 + 0.3


def test_velocity_is_over_the_ground_and_in_the_crops_axes(completer, cars):
    crop, tracker, pose = max((crop for crop, _ in cars[0].values()), key=len), Tracker(completer), np.eye(4)
    pose[:3, :3], results = yaw_rotation(np.pi / 2), []
    for number in range(8):  # it keeps pace with the sensor
        pose[1, 3] = 0.7 * number
        results += tracker.update([crop], number / 10, sensor_pose=pose, points=1)
    assert results[0].velocity is results[0].velocity_error is None
    np.testing.assert_allclose(results[-1].velocity, (7, 0, 0), atol=0.2)
    assert 0 < results[-1].velocity_error < results[1].velocity_error


def test_ids_outlast_a_second_out_of_sight(completer, drive, cars):
    tracker, ids = Tracker(completer), []
    for number in (0, 1, 2, 11):
        frame, crops = drive[number], [crop for crop, _ in cars[number].values()]
        results = tracker.update(crops, number / 10, sensor_pose=frame.pose @ frame.mount, points=1)
        ids.append({key: result.track for key, result in zip(cars[number], results, strict=True) if not result.refusal})
    again = [key for key in ids[-1] if all(key in earlier for earlier in ids)]
    assert len(again) >= 4
    assert [ids[-1][key] for key in again] == [ids[0][key] for key in again]


def test_most_true_centres_lie_in_the_95_percent_ellipse(completer, cars):
    crops, boxes = zip(*(seen for frame in cars[::2] for seen in frame.values()), strict=True)
    squares = [
        (gap := (box.centre - result.box.centre)[:2]) @ np.linalg.solve(result.covariance[:2, :2], gap)
        for result, box in zip(completer.complete(crops, points=1), boxes, strict=True)
        if not result.refusal
    ]
    assert np.mean(np.array(squares) < 5.99) > 0.85
    assert np.median(squares) > 0.15  # and it is not far too wide
