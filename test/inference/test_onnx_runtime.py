"""The CPU's back end, against the networks' one definition in torch."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch

from spac_core import Box, Completer
from spac_core.inference import Device, Inference, loading
from spac_core.inference.onnx_runtime import programs, tracing
from spac_core.inference.onnx_runtime.programs import SHIPPED_PROGRAMS, program_name
from spac_core.inference.steps import make_step
from spac_core.inference.torch_runner import TorchRunner
from spac_core.models.lidar import LidarModel, LidarModelConfig
from spac_core.models.parts import PartsModel, PartsModelConfig
from spac_core.models.shape import ShapeModel, ShapeModelConfig
from spac_core.models.weights import load_weights, save_weights
from spac_core.models.weights_file import read_weights

BOX = Box.from_yaw((9, 3, -1), (4.4, 1.8, 1.5), 0.7)
SPAC_NET = {"input_points": 64, "interface_points": 16, "centres": 32, "neighbours": 4, "edge_neighbours": 4}
SPAC_NET |= {"encoder_widths": [8] * 4, "edge_widths": [8], "global_width": 16, "width": 16, "ssp_stages": 1}
SPOVT = {"input_points": 64, "subset_points": 32, "pass_points": 32, "anchor_points": 8, "width": 16, "heads": 2}
SPOVT |= {"encoder_layers": 1, "decoder_layers": 1, "refiner_layers": 1, "latent_width": 4, "labeller_widths": [8, 8]}
OWN_MODELS = {
    "0.1.0's network": lambda: LidarModel(LidarModelConfig(pose={"widths": [16]}, shape=SPAC_NET)),
    "the paper's": lambda: ShapeModel(ShapeModelConfig(shape=SPAC_NET)),
    "parts of a data set": lambda: PartsModel(PartsModelConfig(shape=SPOVT, frame={})),
}


def crops(count):
    return list(BOX.from_local(np.random.default_rng(0).uniform(-0.5, 0.5, (count, 300, 3)) * BOX.size))


def in_torch(weights):
    stored = read_weights(weights)
    runner = lambda step: TorchRunner(make_step(step, loading.stand_in(step, stored) or weights), "cpu")  # noqa: E731
    return Completer(Inference(runner, Device("cpu")))


def assert_same_objects(completer, weights, count=3, points=700):
    found, wanted = (
        c.complete(crops(count), boxes=[BOX] * count, points=points) for c in (completer, in_torch(weights))
    )
    for a, b in zip(found, wanted, strict=True):
        assert (len(a.points), a.label) == (300 + points, b.label)
        assert np.median(np.abs(a.points - b.points)[300:]) < 1e-4
        assert a.part is None or np.mean(a.part == b.part) > 0.98


def test_the_shipped_programs_are_those_of_the_shipped_weights():
    names = {program_name(step, read_weights(weights).config) for step, weights in tracing.SHIPPED_STEPS}
    assert {path.name for path in SHIPPED_PROGRAMS.iterdir()} == names


@pytest.mark.parametrize(("name", "weights"), tracing.SHIPPED_STEPS)
def test_a_shipped_program_gives_what_torch_gives(name, weights):
    """If a network was changed, run: python -m spac_core.inference.onnx_runtime.tracing"""
    step, runner = make_step(name, weights), loading.load_runner(name, read_weights(weights), Device("cpu"), 1)
    assert json.dumps(runner.about) == json.dumps(step.about)
    for size in (1, 7):
        for found, wanted in zip(
            runner(*step.example(size)), TorchRunner(step, "cpu")(*step.example(size)), strict=True
        ):
            assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
            assert np.isclose(found, wanted, rtol=1e-3, atol=1e-4).sum() >= 0.99 * found.size  # a tie may break


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", OWN_MODELS)
def test_weights_of_other_sizes_are_traced_once(kind, tmp_path, monkeypatch):
    torch.manual_seed(0)
    save_weights(OWN_MODELS[kind](), path := tmp_path / "own.safetensors")
    assert_same_objects(Completer.load(path, "cpu"), path)
    monkeypatch.setattr(tracing, "trace", None)
    assert_same_objects(Completer.load(path, "cpu"), path, count=1, points=20_000)


def test_fine_tuned_weights_run_in_the_shipped_programs(completer, tmp_path, monkeypatch):
    model = load_weights("lidar")
    model.proposals = load_weights("proposals")
    model.config = model.config.model_copy(update={"proposals": model.proposals.config})
    for weight in model.parameters():
        weight.data *= 0.97
    save_weights(model, path := tmp_path / "tuned.safetensors")
    monkeypatch.setattr(tracing, "trace", None)
    tuned = Completer.load(path, "cpu")
    tuned.warm_up()
    assert_same_objects(tuned, path)
    ours, shipped = (c.complete(crops(1), boxes=[BOX])[0].points for c in (tuned, completer))
    assert np.abs(ours - shipped).max() > 0.02


def test_a_damaged_cache_is_made_anew_and_weights_that_cannot_be_traced_run_in_torch(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    save_weights(OWN_MODELS["the paper's"](), path := tmp_path / "own.safetensors")
    cached = programs.cache_folder() / program_name("generate", read_weights(path).config)
    cached.parent.mkdir(parents=True)
    cached.write_bytes(b"PK half a file")
    with monkeypatch.context() as patch, pytest.warns(RuntimeWarning, match="run in torch"):
        patch.setattr(torch.onnx, "export", None)
        assert_same_objects(Completer.load(path, "cpu"), path)
    Completer.load(path, "cpu")
    assert programs.Program.read(cached).graphs


def test_more_points_than_one_run_holds_only_add_to_fewer():
    parts = Completer.load("parts", "cpu")
    few, many = (parts.complete(crops(1), boxes=[BOX], points=count)[0] for count in (1000, 20_000))
    np.testing.assert_allclose(many.points[:1300], few.points, atol=1e-4)
    np.testing.assert_array_equal(many.part[:1300], few.part)
    assert len(many.part) == 20_300
    assert len(np.unique(many.points, axis=0)) > 19_000


HOST = """
import os, sys, threadpoolctl, numpy, torch
torch.set_num_threads(3)
from spac_core import Completer
def state():
    pools = {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
    return {"torch": torch.get_num_threads(), **pools}
before, completer = state(), Completer.load(device="cpu")
completer.warm_up()
assert before.items() <= state().items(), (before, state())
threads = len(os.listdir("/proc/self/task"))
other = Completer.load(device="cpu")
other.warm_up()
assert len(os.listdir("/proc/self/task")) == threads
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
"""


@pytest.mark.skipif(sys.platform != "linux", reason="threads are counted in /proc")
def test_the_default_starts_no_thread_and_leaves_the_hosts_settings_alone(pytestconfig, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    subprocess.run([sys.executable, "-c", HOST], check=True, cwd=pytestconfig.rootpath)
