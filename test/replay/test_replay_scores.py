"""Scores of hand-made completions, whose right values can be worked out."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from spac_core import Box, Completion
from spac_core.completion.crop import Crop
from spac_core.io.bag import BagReader
from spac_core.io.bag.drive import DriveFrame, write_drive_bag
from spac_core.io.cloud import Cloud
from spac_core.io.detections import Detection
from spac_core.io.kitti import open_kitti
from spac_core.io.pointcloud2 import decode
from spac_core.pipeline import ScanResult, cut_crops, cut_sweep
from spac_core.replay.finding import FindingScores
from spac_core.replay.foresight import ForesightScores
from spac_core.replay.labelled import LabelledScores
from spac_core.replay.occupancy import OccupancyScores
from spac_core.replay.scored_frame import ScoredFrame, Sighting
from spac_core.replay.statistics import EvenSample, Percentiles
from spac_core.replay.surfaces import SurfaceScores
from spac_core.replay.unlabelled import UnlabelledScores

SIZE = np.array([4.0, 2.0, 1.0])
GRID = np.stack(np.meshgrid(*(np.linspace(-0.5, 0.5, n) for n in (41, 11, 6))), -1).reshape(-1, 3) * SIZE


def car(x, y=0.0):
    return Box(np.array([x, y, 0]), SIZE)


def sighting(box, seen=GRID[:, 0] <= 0, made=GRID):
    """By default, a box of points whose back half was observed and which was completed exactly."""
    observed = box.from_local(GRID[seen])
    points = np.concatenate([observed, box.from_local(made)])
    mask = np.arange(len(points)) < len(observed)
    result = Completion(points, mask, mask, np.ones(len(points)), "vehicle", box, 1.0)
    crop = Crop(observed, np.arange(len(observed)))
    crop.completion = result
    return Sighting(crop, observed, np.eye(4))


def scored(number, sightings, labels=(), surfaces=(), sweep=None):
    cloud = np.concatenate([item.observed for item in sightings])
    labels = [Detection(box, "Car", id=str(index)) for index, box in enumerate(labels)]
    return ScoredFrame(number, number * 10**8, sightings, cloud, sweep, np.eye(4), labels, list(surfaces))


def test_box_scores_and_coverage_of_a_track_seen_from_both_ends():
    scores = LabelledScores(360)
    scores.add(scored(1, [sighting(car(15))], [car(15)]))
    scores.add(scored(2, [sighting(car(-25), seen=GRID[:, 0] >= 0)], [car(-25)]))
    summary = scores.summary()
    expected = {"iou": 1, "crop_iou": 0.5, "centre_cm": 0, "crop_centre_cm": 100, "coverage": 1, "crop_coverage": 0.55}
    assert {name: summary["all"][name] for name in expected} == pytest.approx(expected, abs=0.04)
    assert list(summary["by_range_m"]) == ["10-20", "20-30"]


def test_recall_and_phantoms_count_only_what_is_in_sight():
    found, misplaced, phantom, beside, far = car(10), car(20), car(10, 5), car(0, 20), car(40)
    scores = LabelledScores(80)
    scores.add(scored(1, list(map(sighting, (found, misplaced, phantom, beside, far))), [found, car(18.3)]))
    finding = scores.summary()["finding"]
    assert (finding["vehicles"], finding["recall"], finding["phantoms_by_class"]) == (2, 0.5, {"vehicle": 1})


def test_a_changed_id_and_a_wrong_velocity_are_counted():
    scores = FindingScores()
    for number in range(21):  # the sensor keeps pace with a car that does 5 m/s
        pose = np.eye(4)
        pose[0, 3] = number / 2
        found = Detection(car(10), "vehicle", id=str(number // 15), velocity=np.array([5.0, 0.3, 0]))
        scores.add([Detection(car(10), "Car", id="a")], [50], [found], number / 10, pose)
    summary = scores.summary()
    assert (summary["id_switches"], summary["velocity_error"]) == pytest.approx((1 / 20, 0.3))
    assert summary["recall_by_class"] == {"vehicle": 1}


@pytest.mark.parametrize("speed", [0.0, 1.0])
def test_foresight_tests_a_parked_cars_shape_by_what_is_seen_of_it_later(speed):
    scores, lifted = ForesightScores(), GRID + np.array([0, 0, 0.04])
    for number, (x, seen) in enumerate([(10, GRID[:, 0] <= 0), (-6, GRID[:, 0] >= -1)]):
        item, pose = sighting(car(x), seen, lifted), np.eye(4)
        item.source.completion = replace(item.source.completion, track=3, velocity=np.array([speed, 0, 0]))
        pose[0, 3] = 10 - x
        scores.add(replace(scored(10 * number, [item]), to_fixed=pose))
    if speed:
        assert scores.summary() is None
    else:
        figures = scores.summary()["all"]
        assert (figures["objects"], figures["foresight_hits"]) == (1, 1)
        assert figures["foresight_cm"] == pytest.approx(4, abs=0.01)
        assert figures["crop_foresight_cm"] == pytest.approx(120, abs=5)


def test_occupancy_counts_the_labels_cells_and_the_roads(completer):
    x, y = np.mgrid[2.025:22:0.05, -4.975:5:0.05].reshape(2, -1)
    road, item = np.column_stack([x, y, np.full(len(x), -0.5)]), sighting(car(10))
    scan, scores = cut_sweep(completer, Cloud(road), detections=[]), OccupancyScores(360)
    scores.add(replace(scored(1, [item], [car(11)]), results=[ScanResult(scan, [item.source])]))
    summary = scores.summary()
    assert (summary["all"]["footprint"], summary["all"]["crop_footprint"]) == pytest.approx((0.75, 0), abs=0.02)
    assert summary["free_road"]["road_claimed"] == pytest.approx(2 / (200 - 8), rel=0.15)


def test_surface_scores():
    scores = SurfaceScores()
    scores.add(scored(1, [sighting(car(10))], surfaces=[car(10).from_local(GRID)]))
    figures = scores.summary()["all"]
    assert (figures["cd_cm"], figures["f_score"]) == (0, 1)
    assert figures["crop_cd_cm"] == pytest.approx(50 * GRID[:, 0].clip(0).mean(), abs=0.01)


def test_consistency_follows_each_object_and_free_space_needs_rays():
    y, z = np.mgrid[-8:8:0.04, -4:4:0.04].reshape(2, -1)
    wall, scores = np.column_stack([np.full(len(y), 30), y, z]), UnlabelledScores()
    scores.add(scored(1, [sighting(car(20)), sighting(car(40))]))
    nearer, further = sighting(car(21), made=GRID + np.array([0, 0.05, 0])), sighting(car(39))
    scores.add(scored(2, [further, nearer], sweep=wall))
    assert (nearer.figures["consistency_cm"], further.figures["consistency_cm"]) == pytest.approx((5, 0))
    assert (nearer.figures["in_free_space"], further.figures["in_free_space"]) == (1, 0)


def test_summaries_stay_small_and_true():
    values, percentiles, sample = np.random.default_rng(0).lognormal(3, 1, 20_000), Percentiles(), EvenSample(10)
    for index, value in enumerate(values):
        percentiles.add(value)
        sample.offer(lambda index=index: index)
    assert list(percentiles.summary().values()) == pytest.approx(np.percentile(values, (50, 90, 99, 100)), rel=0.01)
    assert sample.items == list(range(0, 20_000, 2048))


@pytest.mark.slow
def test_kitti_crops_score_as_under_the_independent_scorer(replay, data_dir, tmp_path):
    scorer = data_dir.parent / "tools" / "crop_sets.py"
    if not scorer.exists():
        pytest.skip(f"{scorer} is missing")
    frames = list(open_kitti(data_dir / "kitti_raw"))[::3]
    write_drive_bag(frames, tmp_path / "kitti", "test")
    ours = replay(tmp_path / "kitti", crops="/crops")["against_labels"]["by_class"]["vehicle"]
    crops, boxes = [], []
    with BagReader(tmp_path / "out" / "completed") as bag:
        for frame, (_, _, message) in zip(frames, bag.messages(["/spac/completed"]), strict=True):
            cloud, labels = decode(message), {int(label.id): label for label in frame.labels}
            for crop in cut_crops(cloud).crops:
                if (label := labels[crop.instance]).label == "vehicle":
                    np.save(tmp_path / f"{len(crops):05d}.npy", cloud.points[crop.rows])
                    crops.append(frame.crops.points[frame.crops.fields["instance"] == crop.instance])
                    boxes.append([*label.box.centre, *label.box.size, label.box.yaw])
    ragged = {"points": np.concatenate(crops), "points_offsets": np.cumsum([0, *map(len, crops)])}
    no_surface = {"object": [0] * len(crops), "surface": np.empty((0, 3)), "surface_offsets": [0, 0]}
    np.savez(tmp_path / "set.npz", box=boxes, label=["vehicle"] * len(crops), **ragged, **no_surface)
    output = subprocess.check_output([sys.executable, scorer, "score", tmp_path / "set.npz", tmp_path])
    theirs = json.loads(output)["vehicle"]
    assert (ours["objects"], ours["iou"]) == (theirs["n"], pytest.approx(theirs["box_iou"], abs=0.005))


@pytest.mark.slow
def test_bare_sweeps_score_as_under_the_independent_scorer(replay, data_dir, tmp_path):
    scorer, count = data_dir.parent / "tools" / "sweep_sets.py", 11
    if not scorer.exists():
        pytest.skip(f"{scorer} is missing")
    data = dict(np.load(data_dir / "sweeps/argoverse.npz"))
    frames = []
    for number, steps in enumerate(np.split(data["steps"].T, data["offsets"][1:-1])[:count]):
        rows = zip(*(data[name][data["frame"] == number] for name in ("box", "label", "track")), strict=True)
        labels = [Detection(Box.from_yaw(b[:3], b[3:6], b[6]), str(name), id=str(track)) for b, name, track in rows]
        sweep = Cloud(np.cumsum(steps, axis=0, dtype=np.int16) / np.float32(100))
        stamp = round(1e9 * (1 + data["stamp"][number]))
        frames.append(DriveFrame(stamp, sweep, labels, pose=data["pose"][number], mount=np.eye(4)))
    ours = replay(frames, points=64, sweep="/sweep")["against_labels"]["finding"]

    lines = [json.loads(line)["objects"] for line in (tmp_path / "out/objects.jsonl").read_text().splitlines()]
    known = [[{key: value for key, value in item.items() if value is not None} for item in line] for line in lines]
    (tmp_path / "found.jsonl").write_text("\n".join(map(json.dumps, known)))
    kept = {name: data[name][data["frame"] < count] for name in ("frame", "box", "label", "track", "count")}
    np.savez(tmp_path / "set.npz", stamp=data["stamp"][:count], pose=data["pose"], labelled_fov=360, **kept)
    command = [sys.executable, scorer, "score", tmp_path / "set.npz", tmp_path / "found.jsonl"]
    theirs = json.loads(subprocess.check_output(command))
    pairs = {"recall": "vehicle_recall", "phantoms_per_frame": "phantoms", "footprint_iou": "vehicle_iou"}
    for name in (*pairs, "person_recall", "id_switches", "velocity_error"):
        assert ours[name] == pytest.approx(theirs[pairs.get(name, name)], abs=0.02), name
