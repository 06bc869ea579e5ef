"""No command replaces what is not its own earlier result, and none leaves a mess when it is stopped."""

import json
import resource
import signal
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from spac_core.cli import app
from spac_core.io.bag import BagWriter
from spac_core.io.bag.drive import write_drive_bag
from spac_core.io.cloud import Cloud
from spac_core.io.formats import read_cloud, write_cloud
from spac_core.replay.gallery import Gallery
from spac_core.simulate.drive import simulate_drive


def spac(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def frames():
    pytest.importorskip("open3d")
    return list(simulate_drive(2, layout="32 beams"))


@pytest.fixture(scope="module")
def inputs(frames, tmp_path_factory):
    folder, crops = tmp_path_factory.mktemp("inputs"), frames[0].crops
    cars = [crops.points[crops.fields["instance"] == int(k.id)] for k in frames[0].labels if k.label == "vehicle"]
    np.savetxt(folder / "car.csv", max(cars, key=len), delimiter=",")
    write_cloud(crops, folder / "crops.pcd")
    write_cloud(frames[0].sweep, folder / "sweep.pcd")
    write_drive_bag(frames, folder / "bag", "drive")
    return folder


COMMANDS = {
    **{f"car.{kind}": f"complete IN/car.csv --out OUT --format {kind}" for kind in ("pcd", "ply", "npy")},
    "preview.png": "complete IN/car.csv --out OUT --preview",
    **dict.fromkeys(("report.html", "metrics.json"), "replay IN/bag --crops /crops --out OUT"),
    **{f"mesh.{kind}": f"mesh IN/car.csv --points 512 --out OUT/mesh.{kind}" for kind in ("ply", "obj", "stl")},
    **dict.fromkeys(("step_0.npy", "strip.png"), "edit IN/car.csv IN/car.csv --steps 2 --format npy --out OUT"),
}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_users_file_is_kept_but_an_earlier_result_is_replaced(inputs, tmp_path, name):
    words = [word.replace("IN", str(inputs)).replace("OUT", str(tmp_path)) for word in COMMANDS[name].split()]
    theirs = tmp_path / name
    if theirs.suffix in (".pcd", ".ply", ".npy"):
        write_cloud(Cloud(np.ones((5, 3)), {"intensity": np.full(5, 0.5)}), theirs)
    else:
        theirs.write_text('{"note": "mine"}')
    before, refused = theirs.read_bytes(), spac(*words)
    assert (refused.exit_code, theirs.read_bytes()) == (1, before)
    assert "not an earlier result" in refused.output
    theirs.unlink()
    assert [spac(*words).exit_code for _ in range(2)] == [0, 0]


def test_an_export_replaces_no_other_graph(tmp_path):
    (tmp_path / "model.onnx").write_bytes(b"\x08\x07theirs")
    assert "not an earlier result" in spac("export", "--out", tmp_path / "model.onnx").output


@pytest.mark.parametrize("kind", ["pcd", "ply", "npy"])
@pytest.mark.parametrize("name", ["crops", "sweep"])
def test_a_result_that_is_read_again_gives_the_same_objects(inputs, tmp_path, kind, name):
    source, flags = inputs / f"{name}.pcd", ["--format", kind, *["--sweep"] * (name == "sweep")]
    for out in (tmp_path / "first", tmp_path / "second"):
        assert spac("complete", source, "--out", out, *flags).exit_code == 0
        source = out / f"{name}.{kind}"
    first, second = (read_cloud(tmp_path / out / source.name) for out in ("first", "second"))
    seen, again = (cloud.take(np.flatnonzero(cloud.fields["observed"])) for cloud in (first, second))
    np.testing.assert_array_equal(seen.points, again.points)
    np.testing.assert_array_equal(seen.fields["instance"], again.fields["instance"])
    assert list(first.fields) == list(second.fields)
    assert len(second) - len(again) == pytest.approx(len(first) - len(seen), rel=0.25 * (name == "sweep"))


def test_sigterm_leaves_the_frames_done(inputs, tmp_path, monkeypatch):
    monkeypatch.setattr(Gallery, "add", lambda *_: signal.raise_signal(signal.SIGTERM))
    assert spac("replay", inputs / "bag", "--crops", "/crops", "--out", tmp_path).exit_code == 128 + signal.SIGTERM
    assert json.loads((tmp_path / "metrics.json").read_text())["frames"] == 1


def test_what_a_killed_writer_left_is_removed_but_a_live_one_is_respected(tmp_path):
    code = "import os, sys, pathlib, spac_core.io.bag as b; b.BagWriter(pathlib.Path(sys.argv[1]), 't').__enter__()"
    subprocess.run([sys.executable, "-c", f"{code}; os._exit(0)", tmp_path / "bag"], check=True)
    assert [path.name for path in tmp_path.iterdir()] == [".partial-bag"]
    with BagWriter(tmp_path / "bag", "t"), pytest.raises(FileExistsError, match="another command"):
        BagWriter(tmp_path / "bag", "t").__enter__()
    assert [path.name for path in tmp_path.iterdir()] == ["bag"]


@pytest.mark.parametrize("command", ["replay IN/bag --crops /crops", "complete IN/crops.pcd"])
def test_a_disk_without_room_is_named_and_nothing_is_left(inputs, tmp_path, command):
    words = [*(word.replace("IN", str(inputs)) for word in command.split()), "--out"]
    assert spac(*words, tmp_path / "roomy").exit_code == 0  # which also fills the kernels' cache
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        result = spac(*words, tmp_path / "full")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (result.exit_code, list((tmp_path / "full").iterdir())) == (1, [])
    assert "cannot write" in result.output
