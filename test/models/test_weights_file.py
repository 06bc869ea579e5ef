import json

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from scipy.spatial.distance import cdist
from typer.testing import CliRunner

from spac_core import Box, Completer
from spac_core.cli import app
from spac_core.inference import loading
from spac_core.inference.steps import make_step
from spac_core.inference.torch_runner import TorchRunner
from spac_core.models.shape import ShapeFrame, ShapeModel, ShapeModelConfig, TypicalBox
from spac_core.models.spac_net import Prediction, SpacNet, SpacNetConfig
from spac_core.models.weights import load_weights, save_weights
from spac_core.models.weights_file import SHIPPED, training_record

NETWORK = SpacNetConfig(input_points=64, interface_points=16, centres=32, global_width=16, width=16, ssp_stages=1)
BOX = Box.from_quaternion((12, -5, 1), (4, 2, 1.5), (0.1, 0.05, 0.6, 0.8))


def saved(path, **settings):
    torch.manual_seed(0)
    save_weights(ShapeModel(ShapeModelConfig(shape=NETWORK, **settings)), path / "weights.safetensors", {"seed": 3})
    return path / "weights.safetensors"


def crop(box):
    return box.from_local(np.random.default_rng(0).uniform(0, 0.5, (64, 3)) * box.size)


def test_weights_come_back_exactly_with_their_config(tmp_path):
    path = saved(tmp_path, frame=ShapeFrame(front="-z"))
    model = load_weights(path)
    torch.manual_seed(0)
    torch.testing.assert_close(model.state_dict(), ShapeModel(model.config).state_dict(), rtol=0, atol=0)
    assert (model.config.shape, model.config.frame.front, training_record(path)) == (NETWORK, "-z", {"seed": 3})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda tensors, about: about.pop("spac_format"), "some other model"),
        (lambda tensors, about: about.update(spac_format="2"), "newer release"),
        (lambda tensors, about: about.update(config="{}"), "does not match"),
        (lambda tensors, about: tensors.pop("shape.codes"), "does not match"),
        (lambda tensors, about: tensors["shape.codes"].fill_(torch.nan), "NaN"),
    ],
)
def test_spoilt_weights_are_refused(spoil, message, tmp_path):
    path = saved(tmp_path)
    with safe_open(path, "pt") as file:
        tensors, about = {name: values.clone() for name, values in load_file(path).items()}, file.metadata()
    spoil(tensors, about)
    save_file(tensors, tmp_path / "spoilt", about)
    with pytest.raises(ValueError, match=message):
        load_weights(tmp_path / "spoilt")


def test_other_files_are_refused(tmp_path):
    torch.save({"a": torch.ones(1)}, tmp_path / "pickle.pth")
    (tmp_path / "cut").write_bytes(saved(tmp_path).read_bytes()[:-9])
    for name in ("pickle.pth", "cut"):
        with pytest.raises(ValueError, match="damaged or not a safetensors file"):
            load_weights(tmp_path / name)
    with pytest.raises(FileNotFoundError, match="lidar"):
        load_weights("lidr")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, lambda front, left, top: (front, top, -left)),
        ({"frame": ShapeFrame(scale="sphere", front="-z")}, lambda front, left, top: (-2 * left, 2 * top, -2 * front)),
        (
            {"frame": ShapeFrame(up="+z"), "typical_box": TypicalBox(centre=(0, 0, 0.1), diagonal=3)},
            lambda front, left, top: (3 * front, 3 * left, 3 * top + 0.1),
        ),
    ],
)
def test_the_completer_handles_a_benchmarks_frame_and_scale(settings, expected, tmp_path, monkeypatch):
    """A network that returns its input shows what it was given, and that the way back is the inverse."""
    given = []

    def echo(_, partial, *__, **___):
        given.append(partial[0].numpy())
        return Prediction(partial, partial, partial[..., 0])

    monkeypatch.setattr(SpacNet, "forward", echo)
    monkeypatch.setattr(loading, "load_runner", lambda step, file, *_: TorchRunner(make_step(step, file.path), "cpu"))
    completer = Completer.load(saved(tmp_path, **settings), "cpu")
    (result,) = completer.complete([crop(BOX)], boxes=[BOX], points=64)
    in_frame = np.column_stack(expected(*(BOX.to_local(crop(BOX)) / np.linalg.norm(BOX.size)).T))
    assert cdist(given[-1], in_frame).min(axis=0).max() < 1e-5
    assert cdist(result.points[~result.observed], crop(BOX)).min(axis=0).max() < 1e-4


def test_a_model_that_knows_no_vehicles_says_that_it_needs_a_box(tmp_path):
    completer = Completer.load(saved(tmp_path), "cpu")
    assert len(completer.complete([crop(BOX)], boxes=[BOX], points=100)[0].points) == 164
    with pytest.raises(ValueError, match="only in a box"):
        completer.complete([crop(BOX)])


def test_spac_complete_takes_benchmark_weights(tmp_path):
    pytest.importorskip("open3d")
    from spac_core.pipeline import cut_crops
    from spac_core.simulate.drive import simulate_drive

    frame = next(simulate_drive(1))
    cars = [int(label.id) for label in frame.labels if label.label == "vehicle"]
    rows = max((crop.rows for crop in cut_crops(frame.crops).crops if crop.instance in cars), key=len)
    np.save(tmp_path / "car.npy", frame.crops.points[rows])
    weights = saved(tmp_path, knows_vehicles=True)
    arguments = "complete", tmp_path / "car.npy", "--out", tmp_path / "out", "--weights", weights, "--format", "npy"
    assert CliRunner().invoke(app, list(map(str, arguments))).exit_code == 0
    assert len(np.load(tmp_path / "out/car.npy")) == len(rows) + 2048


def test_weights_that_lack_a_class_serve_those_that_they_have(tmp_path, completer):
    """As every stored file will, once a class is added."""
    model = load_weights("lidar")
    with safe_open(SHIPPED / "lidar.safetensors", "pt") as file:
        tensors, about = load_file(SHIPPED / "lidar.safetensors"), file.metadata()
    for name, values in tensors.items():  # without the class cyclist, which is the fourth
        if name.startswith("pose") and ".head.4." in name:
            tensors[name] = torch.cat([values[:3], values[4:]])
        elif name in ("shape.detector.context.weight", "shape.whole.0.weight"):  # whose inputs end with the context
            tensors[name] = torch.cat([values[:, :-10], values[:, -9:]], dim=1)
    config = model.config.model_dump(mode="json")
    config["pose"]["labels"] = ["vehicle", "large_vehicle", "pedestrian", "unknown"]
    save_file(tensors, tmp_path / "fewer", about | {"config": json.dumps(config)})
    (fewer,), (all_four,) = (
        each.complete([crop(BOX)], boxes=[BOX]) for each in (Completer.load(tmp_path / "fewer", "cpu"), completer)
    )
    assert fewer.label == all_four.label
    assert np.quantile(np.abs(fewer.points - all_four.points), 0.99) < 0.05  # clearing may move a few apart

    config["pose"]["labels"][2] = "horse"
    save_file(tensors, tmp_path / "newer", about | {"config": json.dumps(config)})
    with pytest.raises(ValueError, match="no class 'horse': upgrade"):
        load_weights(tmp_path / "newer")
