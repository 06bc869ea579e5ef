from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from spac_core import Tracker
from spac_core.completion.publishing import published
from spac_core.io.cloud import Cloud
from spac_core.pipeline import BATCH, FrameContext, Pipeline, complete_frame, cut_crops, cut_sweep
from spac_core.pipeline.processing import MAX_STREAMS
from spac_core.simulate.drive import PERIOD, simulate_drive


@pytest.fixture(scope="module")
def drive():
    pytest.importorskip("open3d")
    return list(simulate_drive(3))


def at(scan, number, stream="lidar", pose=None):
    return replace(scan, context=FrameContext(stream, number * PERIOD, pose))


def generated(answer):
    return np.concatenate([item.completion.points for item in answer.objects])


def test_frames_get_what_a_tracker_gives_with_the_sensors_pose(completer, drive):
    pipeline, tracker = Pipeline(completer), Tracker(completer)
    for number, frame in enumerate(drive):
        scan, pose = cut_crops(frame.crops), frame.pose @ frame.mount
        scan = replace(scan, crops=scan.crops[:BATCH])  # more are reordered, and rounding depends on the order
        (answer,) = pipeline.complete([at(scan, number, pose=pose)])
        crops = [frame.crops.points[crop.rows] for crop in scan.crops]
        expected = tracker.update(crops, number * PERIOD, sensor_pose=pose)
        np.testing.assert_allclose(generated(answer), np.concatenate([r.points for r in expected]), atol=1e-3)
    assert not np.array_equal(generated(answer), generated(complete_frame(completer, [scan])[0]))


def test_a_bare_sweeps_vehicles_keep_their_ids(completer, drive):
    pipeline, ids = Pipeline(completer), []
    for number, frame in enumerate(drive):
        (answer,) = pipeline.complete([at(cut_sweep(completer, frame.sweep), number, pose=frame.pose @ frame.mount)])
        found = list(map(published, answer.completed()))
        assert len({item.id for item in found}) == len(found)
        ids.append({t.id: f.id for t in frame.labels for f in found if t.box.contains(f.box.centre[None])[0]})
    assert len(ids[0].items() & ids[-1].items()) >= 4


def test_streams_are_tracked_apart_and_only_so_many_are_kept(completer, drive):
    scan = cut_crops(Cloud(drive[0].crops.points[max((c.rows for c in cut_crops(drive[0].crops).crops), key=len)]))
    pipeline = Pipeline(completer)
    first = generated(pipeline.complete([at(scan, 0)])[0])
    for stream in [*range(MAX_STREAMS), "lidar"]:
        np.testing.assert_array_equal(generated(pipeline.complete([at(scan, 1, stream)])[0]), first)


@pytest.mark.parametrize(("by", "trusted"), [("auto", [None, "7"]), ("ids", ["7", "7"]), ("position", [None, None])])
def test_only_ids_that_name_a_track_reach_the_tracker(completer, drive, by, trusted):
    def keys(scans):
        results = Pipeline(completer).complete([replace(s, context=FrameContext("", 0, None, by)) for s in scans], 1)
        return [crop.track_key for result in results for crop in result.objects]

    frame, points, cut = drive[0], np.ones((1, 3)), partial(cut_sweep, completer, drive[0].sweep)
    named = [cut_crops(Cloud(points, {"instance": np.array([7])})), cut(detections=[replace(frame.labels[0], id="7")])]
    assert keys(named) == trusted
    assert set(keys([cut_crops(Cloud(points)), cut(detections=[replace(frame.labels[0], id="")]), cut()])) == {None}


def test_streams_never_share_a_track_id(completer, drive):
    scan, pipeline = cut_crops(drive[0].crops), Pipeline(completer)
    front, rear = (
        {crop.completion.track for crop in pipeline.complete([at(scan, 0, stream)])[0].completed()}
        for stream in ("front", "rear")
    )
    assert len(front) == len(rear) > 0 == len(front & rear)
