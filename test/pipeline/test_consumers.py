"""The outputs for detectors, planners and trackers, and the settings that say what to leave alone."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree

from spac_core import Box, Refusal
from spac_core.common.labels import ROAD_USERS
from spac_core.io.bag import make, make_header
from spac_core.io.cloud import Cloud
from spac_core.io.detections import Detection
from spac_core.io.markers import encode_markers
from spac_core.io.pointcloud2 import decode, encode, extend
from spac_core.pipeline import BATCH, FrameContext, Pipeline, complete_frame, cut_crops, cut_sweep
from spac_core.pipeline.obstacles import obstacle_cloud
from spac_core.pipeline.scene import scene_cloud, scene_message
from spac_core.pipeline.scope import Scope, box_of_bounds
from spac_core.pipeline.settings import PipelineSettings
from spac_core.pipeline.tracks import track_cloud
from spac_core.simulate.drive import simulate_drive

HEADER = make_header(1, "lidar")


@pytest.fixture(scope="module")
def drive():
    pytest.importorskip("open3d")
    return list(simulate_drive(2))


@pytest.fixture(scope="module")
def gappy(drive):
    """A sweep with missing returns of both kinds."""
    points = drive[0].sweep.points.copy()
    points[::7], points[3::11] = 0, np.nan
    return replace(drive[0].sweep, points=points)


@pytest.fixture(scope="module")
def result(completer, gappy):
    return complete_frame(completer, [cut_sweep(completer, decode(encode(gappy, HEADER, make)))], 200)[0]


def test_a_scene_is_the_input_and_then_points_with_their_nearest_returns_intensity(result, gappy):
    scene, count = decode(scene_message(result, make), keep_missing=True), len(gappy)
    np.testing.assert_array_equal(scene.points[:count], gappy.points)
    np.testing.assert_array_equal(scene.fields["observed"], np.arange(len(scene)) < count)
    assert len(scene) == count + 200 * len(result.objects) > count
    for crop in result.objects:
        own = scene.where(scene.fields["instance"] == crop.instance)
        np.testing.assert_array_equal(own.points, crop.completion.points)
        assert {ROAD_USERS[number - 1] for number in own.fields["label"]} == {crop.completion.label}
        nearest = KDTree(crop.points).query(own.points)[1]
        assert np.mean(own.fields["intensity"] == own.fields["intensity"][nearest]) > 0.99
    assert not scene.fields["label"][scene.fields["instance"] == -1].any()
    for name, values in scene_cloud(result, gappy).columns().items():
        np.testing.assert_array_equal(values, scene.columns()[name])


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(1, 3), st.integers(1, 4), st.integers(13, 21), st.integers(0, 5), st.booleans(), st.integers(0, 3))
def test_any_layout_is_extended_with_its_bytes_kept(height, width, step, padding, big, more):
    rng, count = np.random.default_rng(step), height * width
    rows = rng.integers(256, size=(height, width * step + padding), dtype=np.uint8)
    layout = {"z": (1, 7), "x": (5, 7), "y": (9, 7), "label": (0, 2)}
    fields = [make("sensor_msgs/msg/PointField", name=n, offset=o, datatype=t, count=1) for n, (o, t) in layout.items()]
    shape = {"height": height, "width": width, "point_step": step, "row_step": rows.shape[1], "is_bigendian": big}
    message = make("sensor_msgs/msg/PointCloud2", header=HEADER, fields=fields, data=rows.ravel(), **shape)
    points, donors = rng.random((more, 3), np.float32), rng.integers(count, size=more)
    labels = np.arange(count + more, dtype=np.int32)
    longer = extend(message, points, donors, {"label": labels}, make)
    records = rows[:, : width * step].reshape(count, step)
    np.testing.assert_array_equal(longer.data.reshape(count + more, -1)[:count, :step], records)
    back = decode(longer, keep_missing=True)
    np.testing.assert_array_equal(back.points[count:], points)
    np.testing.assert_array_equal(back.fields["label"], labels)
    np.testing.assert_array_equal(back.fields["input_label"][count:], records[donors, 0])


def test_every_output_of_an_empty_cloud_is_empty(completer):
    cloud = decode(encode(Cloud(np.empty((0, 3), np.float32)), HEADER, make))
    for result in complete_frame(completer, [cut_sweep(completer, cloud), cut_crops(cloud)]):
        assert scene_message(result, make).width == len(obstacle_cloud(result)) == len(track_cloud(result)) == 0


@pytest.mark.parametrize("turn", [0.0, 0.3, np.pi / 4])
def test_a_footprint_has_no_hole_in_a_5_cm_grid_however_that_is_turned(result, turn):
    grid, obstacles = Box.from_yaw((0.013, 0.02, 0), (1, 1, 1), turn), obstacle_cloud(result)
    marked = np.floor(grid.to_local(obstacles.points.astype(float))[:, :2] / 0.05) @ (10**5, 1)
    inside = np.random.default_rng(0).uniform(-0.5, 0.5, (2000, 3)) * (1, 1, 0)
    for box in (item.box for item in result.detections()):
        cells = np.floor(grid.to_local(box.from_local(inside * (box.size - 0.2)))[:, :2] / 0.05) @ (10**5, 1)
        assert np.isin(cells, marked).all()


def test_a_segmented_sweeps_ground_is_no_obstacle(completer, drive):
    sweep, crops = drive[0].sweep, drive[0].crops
    instances = np.concatenate([np.full(len(sweep), -1, np.int32), crops.fields["instance"]])
    scan = cut_crops(Cloud(np.concatenate([sweep.points, crops.points]), {"instance": instances}))
    obstacles = obstacle_cloud(complete_frame(completer, [scan], 1)[0])
    raised = np.count_nonzero(~completer.cut_sweep(sweep.points, detections=[]).ground)
    assert obstacles.fields["observed"].sum() - len(crops) == pytest.approx(raised, rel=0.1)


def test_a_huge_detection_is_not_filled_in(completer, drive):
    huge = Detection(Box(np.array([5e5, 0, 0]), np.full(3, 1e5)), "car")
    (result,) = complete_frame(completer, [cut_sweep(completer, drive[0].sweep, detections=[huge])])
    assert obstacle_cloud(result).fields["observed"].all()


def test_tracks_give_the_true_velocities_and_markers_point_along_them(completer, drive):
    pipeline, tables = Pipeline(completer), []
    for number, frame in enumerate(drive):
        scan = replace(cut_crops(frame.crops), context=FrameContext("", number / 10))
        (result,) = pipeline.complete([scan], 1)
        tables.append(track_cloud(result))
    first, table = tables[0].fields, tables[1].fields
    assert np.isnan(first["vx"]).all()
    assert (table["sigma_along"] > 0).all()
    before, after = ({label.id: label.box.centre for label in frame.labels} for frame in drive)
    known = np.flatnonzero(np.isin(table["id"], first["id"]))
    truth = [(after[name] - before[name]) * 10 for name in (result.objects[i].id for i in table["index"][known])]
    velocities = np.column_stack([table[name][known] for name in ("vx", "vy", "vz")])
    assert np.median(np.linalg.norm(velocities - truth, axis=1)) < 1 < len(known)

    moving = result.detections()[table["index"][known[0]]]
    (arrow,) = (item for item in encode_markers([moving], HEADER, make).markers if item.ns == "velocities")
    tip = moving.box.rotation @ [getattr(arrow.points[1], axis) for axis in "xyz"]
    np.testing.assert_allclose(tip, velocities[0], atol=1e-4)


def test_a_road_user_that_ran_out_of_time_keeps_its_class_and_its_footprint(completer, drive):
    scan = cut_sweep(completer, drive[0].sweep)
    near = cut_crops(Cloud(np.ones((BATCH, 3), np.float32), {"instance": np.arange(BATCH)}))
    _, late = Pipeline(completer).complete([near, scan], 1, seconds=0)
    table, truth = track_cloud(late), KDTree([label.box.centre for label in drive[0].labels])
    assert len(table) == late.refusals()[Refusal.OVERLOAD] > 3
    assert not table.fields["completed"].any()
    assert np.median(truth.query(table.points)[0]) < 0.5
    assert not obstacle_cloud(late).fields["observed"].all()


def test_the_body_the_far_and_other_classes_are_left_alone(completer, drive, result):
    def within(scope):
        return complete_frame(completer, [cut_sweep(completer, drive[0].sweep, scope=scope)], 10)[0]

    car = max((crop for crop in result.objects if crop.completion.label == "vehicle"), key=lambda crop: len(crop.rows))
    body = replace(car.completion.box, size=car.completion.box.size + 0.6)
    limited = within(Scope(body, 25.0))
    assert 0 < len(limited.objects) < len(result.objects) - 1
    assert all(np.linalg.norm(crop.points, axis=1).min() <= 25 for crop in limited.objects)
    assert not body.contains(track_cloud(limited).points).any()
    obstacles = obstacle_cloud(limited).points
    assert not body.contains(obstacles).any()
    assert 24 < np.linalg.norm(obstacles, axis=1).max() < 25.001
    assert body.contains(limited.cloud().points).sum() >= len(car.rows)  # no return is dropped

    added = {
        (c.completion.label, len(c.completion.points) - len(c.rows))
        for c in within(Scope(classes=["pedestrian"])).objects
    }
    assert {("vehicle", 0), ("pedestrian", 10)} <= added
    assert ("vehicle", 10) not in added


@pytest.mark.parametrize(
    ("given", "cause"),
    [({"classes": ["car"]}, "no class 'car'"), ({"body_box": [1.0, 2.0]}, "six"), ({"body_box": [1.0] * 6}, "least")],
)
def test_bad_settings_are_refused_with_the_cause(given, cause):
    with pytest.raises(ValueError, match=cause):
        PipelineSettings(**given)
    assert box_of_bounds(PipelineSettings().body_box) is None
