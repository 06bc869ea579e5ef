import json
import shlex
import signal

import pytest
from typer.testing import CliRunner

from spac_core.cli import app
from spac_core.common.labels import VEHICLES
from spac_core.io.bag import BagWriter, make, make_header
from spac_core.io.formats import read_cloud
from spac_core.io.pointcloud2 import encode
from spac_core.replay.gallery import Gallery


def spac(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    pytest.importorskip("open3d")
    out = tmp_path_factory.mktemp("demo")
    assert spac("demo", "--out", out, "--frames", 3).exit_code == 0
    return out


def test_the_demo_leaves_a_bag_a_picture_and_a_report(demo):
    names = {"drive", "completed", "completions.png", "metrics.json", "objects.jsonl", "report.html"}
    assert {path.name for path in demo.iterdir()} == names
    metrics = json.loads((demo / "metrics.json").read_text())
    assert metrics["input"] == "bare sweeps"
    assert metrics["against_surfaces"]["all"]["objects"] > 10


def test_ctrl_c_leaves_the_frames_done(demo, tmp_path, monkeypatch):
    monkeypatch.setattr(Gallery, "add", lambda *_: signal.raise_signal(signal.SIGINT))
    result = spac("replay", demo / "drive", "--crops", "/crops", "--out", tmp_path)
    assert result.exit_code == 130
    assert "interrupted. These results are for the 1 frames done" in result.output
    assert len(read_cloud(tmp_path / "completed" / "completed.db3"))


def test_a_replay_that_completes_nothing_fails_with_the_cause(demo, tmp_path):
    with BagWriter(tmp_path / "bag", "test") as bag:
        bag.write("/points", 1, encode(read_cloud(demo / "drive" / "drive.db3"), make_header(1, "map"), make))
    result = spac("replay", tmp_path / "bag", "--out", tmp_path / "out")
    assert result.exit_code == 1
    assert "no transform" in result.output
    assert "does not exist" in spac("replay", tmp_path / "typo", "--out", tmp_path / "out").output


@pytest.mark.slow
def test_the_commands_that_convert_kitti_prints_work(data_dir, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = spac("convert-kitti", data_dir / "kitti_raw", "--out", "my drive").output.splitlines()
    commands = [shlex.split(line)[1:] for line in printed if line.startswith("  spac ")]
    assert len(commands) == 3
    for command in commands:
        assert spac(*command).exit_code == 0
        metrics = json.loads((tmp_path / "results" / "metrics.json").read_text())
        assert (metrics["frames"], metrics["problems"]) == (30, [])
        finding = metrics["against_labels"]["finding"]
        assert finding["recall"] >= 0.8
        assert sum(finding["phantoms_by_class"].get(label, 0) for label in VEHICLES) < finding["frames"]
