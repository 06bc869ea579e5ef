import json
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from spac_core.cli import app
from spac_core.io.cloud import Cloud
from spac_core.io.formats import read_cloud, write_cloud
from spac_core.pipeline import cut_crops
from spac_core.simulate.drive import simulate_drive


def spac(*arguments):
    return CliRunner().invoke(app, ["complete", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def frame():
    pytest.importorskip("open3d")
    return next(simulate_drive(1))


@pytest.fixture(scope="module")
def car(frame):
    cars = [int(label.id) for label in frame.labels if label.label == "vehicle"]
    rows = max((crop.rows for crop in cut_crops(frame.crops).crops if crop.instance in cars), key=len)
    return Cloud(frame.crops.points[rows], {"intensity": frame.crops.fields["intensity"][rows]})


def test_a_folder_with_a_bad_file_and_two_of_one_stem(tmp_path, car, completer):
    for name in ("car.pcd", "car.ply"):
        write_cloud(car, tmp_path / "in" / name)
    (tmp_path / "in" / "bad [red].pcd").write_text("nonsense")
    result = spac(tmp_path / "in", "--out", tmp_path / "out", "--format", "pcd", "--preview")
    assert result.exit_code == 1
    assert "bad [red].pcd: no PCD header" in result.output
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "car.pcd",
        "car_2.pcd",
        "objects.jsonl",
        "preview.png",
    ]
    cloud = read_cloud(tmp_path / "out" / "car_2.pcd")
    assert len(cloud) == len(car) + 2048
    np.testing.assert_allclose(cloud.points, completer.complete([car.points])[0].points, atol=2e-3)
    np.testing.assert_array_equal(cloud.fields["intensity"][cloud.fields["observed"] == 1], car.fields["intensity"])


def test_map_coordinates_need_the_sensor_from_the_file_or_a_flag(tmp_path, car):
    origin = np.array([456000.0, 5428000.0, 115.0])
    for name in ("a.pcd", "a.npy"):
        write_cloud(Cloud(car.points + origin, viewpoint=origin), tmp_path / name)
    lost = spac(tmp_path / "a.npy", "--out", tmp_path / "out")
    assert (lost.exit_code, len(np.load(tmp_path / "out" / "a.npy"))) == (1, len(car))
    assert "map coordinates" in lost.output
    assert spac(tmp_path / "a.npy", "--out", tmp_path / "out", "--sensor-origin", *origin).exit_code == 0
    assert spac(tmp_path / "a.pcd", "--out", tmp_path / "out").exit_code == 0
    flagged, viewed = (read_cloud(tmp_path / "out" / name).points for name in ("a.npy", "a.pcd"))
    np.testing.assert_array_equal(flagged, viewed)
    np.testing.assert_array_equal(viewed[: len(car)], car.points + origin)


def test_an_input_is_never_overwritten(tmp_path, car):
    write_cloud(car, tmp_path / "in" / "car.pcd")
    (tmp_path / "link").symlink_to(tmp_path / "in")
    result = spac(tmp_path / "in", "--out", tmp_path / "link")
    assert (result.exit_code, len(read_cloud(tmp_path / "in" / "car.pcd"))) == (1, len(car))
    assert "would overwrite" in result.output


def test_a_sweep_is_completed_only_when_it_is_called_one(tmp_path, frame):
    write_cloud(frame.sweep, tmp_path / "sweep.npy")
    assert "whole sweep" in spac(tmp_path / "sweep.npy", "--out", tmp_path / "out").output
    result = spac(tmp_path / "sweep.npy", "--out", tmp_path / "out", "--sweep")
    assert result.exit_code == 0
    assert " vehicle" in result.output


def lines_in(folder):
    return [json.loads(line) for line in (folder / "objects.jsonl").read_text().splitlines()]


def test_a_folder_of_kitti_sweeps_becomes_scenes_objects_and_a_data_set(tmp_path, frame):
    table, out = np.column_stack([frame.sweep.points, frame.sweep.fields["intensity"]]), tmp_path / "out"
    table[::9, :3] = 0
    table.tofile(tmp_path / "000007.bin")
    command = (tmp_path / "000007.bin", "--out", out, "--sweep", "--scene", "--openpcdet", "--points", 50)
    assert spac(*command, "--classes", "vehicle", "--max-range", 30).exit_code == 0
    scene, (line,) = np.fromfile(out / "000007.bin", np.float32).reshape(-1, 4), lines_in(out)
    assert scene[: len(table)].tobytes() == table.tobytes()
    assert len(scene) - len(table) == 50 * [item["label"] for item in line["objects"]].count("vehicle") > 0
    assert np.isin(scene[len(table) :, 3], table[:, 3]).all()
    assert (line["spac_objects"], line["output"]) == (1, "000007.bin")

    labels = out / "openpcdet/labels/000007.txt"
    boxes, truth = np.loadtxt(labels, usecols=range(7)), np.array([label.box.centre for label in frame.labels])
    np.testing.assert_allclose(boxes, [item["box"] for item in line["objects"]], atol=1e-3)
    assert np.median(np.linalg.norm(boxes[:, None, :3] - truth, axis=2).min(axis=1)) < 0.3
    assert np.hypot(*boxes[:, :2].T).max() < 36
    np.testing.assert_array_equal(np.load(out / "openpcdet/points/000007.npy"), table[table[:, :3].any(axis=1)])

    assert spac(*command, "--max-range", 10).exit_code == 0  # its own results are replaced
    for changed in (labels, out / "000007.bin"):
        changed.write_text("corrected")
        assert "is not an earlier result" in spac(*command, "--max-range", 10).output
        assert changed.read_text() == "corrected"


def test_objects_gather_over_several_commands_and_never_replace_a_users_file(tmp_path, car):
    for name in ("a.pcd", "b.pcd", "a.pcd"):
        write_cloud(car, tmp_path / name)
        assert spac(tmp_path / name, "--out", tmp_path / "out", "--points", 1).exit_code == 0
    found = [(line["output"], line["objects"][0]["label"]) for line in lines_in(tmp_path / "out")]
    assert found == [("a.pcd", "vehicle"), ("b.pcd", "vehicle")]
    (tmp_path / "out" / "objects.jsonl").write_text('{"mine": 1}')
    assert "is not an earlier result" in spac(tmp_path / "a.pcd", "--out", tmp_path / "out").output
    for flags, cause in ((["--format", "bin"], "add --scene"), (["--classes", "car"], "the classes are vehicle")):
        assert cause in spac(tmp_path / "a.pcd", "--out", tmp_path / "other", *flags).output


def test_every_way_of_saving_a_car_gives_one_completion(tmp_path, data_dir):
    assert spac(*(data_dir / "formats").glob("car_*"), "--out", tmp_path, "--format", "pcd").exit_code == 0
    first, *others = (cloud.points - cloud.viewpoint for cloud in map(read_cloud, tmp_path.glob("*.pcd")))
    assert (len(first), len(others)) == (302 + 2048, 7)
    for other in others:
        np.testing.assert_allclose(other, first, atol=1e-3)


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], "numpy"),
        (["complete", "bad.pcd", "--out", "o"], "scipy"),
        (
            ["complete", "a.xyz", "--out", "o"],
            "open3d torch scipy.spatial spac_core.common.settings matplotlib rosbags",
        ),
    ],
)
def test_nothing_slow_is_imported_before_it_is_needed(tmp_path, pytestconfig, arguments, unwanted):
    (tmp_path / "bad.pcd").write_text("nonsense")
    (tmp_path / "a.xyz").write_text("1 2 3")
    arguments = [str(tmp_path / word) if word in ("bad.pcd", "a.xyz", "o") else word for word in arguments]
    command = [sys.executable, "-X", "importtime", "-m", "spac_core.cli", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, cwd=pytestconfig.rootpath, check=False).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & set(unwanted.split())
