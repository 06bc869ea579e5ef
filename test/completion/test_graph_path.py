"""What CUDA graphs need of the networks, and the check that guards them, as far as a CPU can show."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch

from spac_core import Completer
from spac_core.geometry import kernels
from spac_core.inference import graphs, load_inference
from spac_core.inference.networks import Networks
from spac_core.inference.prior import PRIOR_WIDTH
from spac_core.models.weights import load_weights
from spac_core.pipeline import cut_crops
from spac_core.simulate.drive import simulate_drive


@pytest.fixture(scope="module")
def crops():
    pytest.importorskip("open3d")
    cloud = next(simulate_drive(1)).crops
    wall = np.random.default_rng(0).random((800, 3)) * (0.02, 9, 4) + (8, -4, -1.7)
    return [wall, *(cloud.points[crop.rows] for crop in cut_crops(cloud).crops[:4])]


class Faithful:
    """Runs what a graph would have captured."""

    def __init__(self, networks, example, size, points):
        self.run = lambda batch: graphs.run_plainly(networks, batch, points, fixed=True)
        self.example = example

    def __call__(self, batch):
        return self.run(batch)


class Frozen(Faithful):
    def __call__(self, batch):
        return self.run(np.tile(self.example, (len(batch), 1)))


class Uncapturable:
    def __init__(self, *_):
        raise RuntimeError("operation not permitted when stream is capturing")


def graphed(weights, graph, monkeypatch):
    monkeypatch.setattr(graphs, "Graph", graph)
    inference = load_inference(weights, "cpu")
    inference.use_graphs = True
    return inference


def assert_same(found, wanted):
    assert [result.label for result in found] == [result.label for result in wanted] != ["unknown"] * len(found)
    for a, b in zip(found, wanted, strict=True):
        assert np.median(np.abs(a.points - b.points)[-100:]) < 1e-3


@pytest.mark.parametrize("weights", ["lidar", "parts"])
def test_fixed_sizes_give_the_same_objects(weights, crops, monkeypatch):
    inference = graphed(weights, Faithful, monkeypatch)
    assert_same(Completer(inference).complete(crops), Completer.load(weights, "cpu").complete(crops))
    assert inference.use_graphs


@pytest.mark.parametrize("graph", [Frozen, Uncapturable])
@pytest.mark.parametrize("count", [1, 4])
def test_a_graph_that_fails_its_check_never_serves(graph, count, completer, crops, monkeypatch):
    inference = graphed("lidar", graph, monkeypatch)
    with pytest.warns(RuntimeWarning, match="without CUDA graphs"):
        assert_same(Completer(inference).complete(crops[-count:]), completer.complete(crops[-count:]))
    assert not inference.use_graphs


@pytest.mark.parametrize("weights", ["lidar", "parts"])
def test_no_value_is_read_and_no_tensor_is_left_on_the_host(weights, monkeypatch):
    """Tensors on the meta device have no values, and refuse to mix with the CPU's."""
    meta = torch.device("meta")
    monkeypatch.setattr(
        kernels, "run", lambda _, cloud, *rest, shape, dtype: cloud.new_empty(len(cloud), *shape, dtype=dtype)
    )
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # it does not know this device
    networks = Networks(load_weights("lidar").pose.to(meta), load_weights(weights).to(meta), meta)
    with torch.inference_mode():
        _, objects = networks(
            torch.empty(8, 3 * networks.input_points + 4 + PRIOR_WIDTH, device=meta), 2048, fixed=True
        )
    assert (objects.points.shape, objects.points.device) == ((8, 2048, 3), meta)
