"""The network, with random weights."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from torch.distributions import Normal, kl_divergence

from spac_core.models.spovt import Spovt, SpovtConfig
from spac_core.models.spovt.labeller import EdgeConvolution, _most_alike
from spac_core.models.spovt.loss import divergence, mean_over_parts, part_distances
from spac_core.train.config_file import load_config


@pytest.fixture
def network():
    torch.manual_seed(0)
    return Spovt(load_config("spovt-small").model.shape, parts=4).eval().requires_grad_(False)


def encode(network, clouds):
    return network.encode(clouds, clouds[:, 0, :0])


def clouds(count, points=512):
    return torch.rand(count, points, 3, generator=torch.Generator().manual_seed(1)) * 2 - 1


def test_the_papers_size_runs():
    config = load_config("spovt").model.shape
    assert config == SpovtConfig()
    network = Spovt(config.model_copy(update={"input_points": 256}), parts=4).eval().requires_grad_(False)
    depths = [len(module.layers) for module in (network.encoder, network.decoder, network.refiner)]
    assert depths == [5, 7, 4]
    code = encode(network, clouds(1, 256))
    assert code.prototypes.shape == (1, 4, 512)
    assert network.sample(code, 256).points.isfinite().all()


@pytest.mark.parametrize("count", [0, 1, 255, 5001])
def test_any_number_of_points_is_the_start_of_a_larger_number(network, count):
    code = encode(network, clouds(2))
    few, many = network.sample(code, count), network.sample(code, 6000)
    assert few.points.shape == (2, count, 3)
    torch.testing.assert_close(few.points, many.points[:, :count], atol=1e-4, rtol=0)
    assert torch.equal(few.parts, many.parts[:, :count])
    assert len(many.points[0].unique(dim=0)) > 5900


def test_an_object_does_not_depend_on_its_batch(network, device):
    together = network.sample(encode(network, clouds(3)), 1000)
    alone = network.to(device).sample(encode(network, clouds(3)[2:].to(device)), 1000)
    assert (together.points[2] - alone.points[0].cpu()).norm(dim=1).median() < 1e-3


def test_points_are_shared_out_as_predicted_and_latents_are_standard_normal(network):
    shares = torch.tensor([0.1, 0.0, 0.9, 0.0])
    parts, latents = network.draw(shares.expand(50, -1), torch.rand(50, 5))
    for row in parts:
        np.testing.assert_allclose(np.bincount(row, minlength=4) / len(row), shares, atol=1 / len(row))
    assert set(parts.flatten().tolist()) == {0, 2}
    assert abs(latents.mean()) < 0.01
    assert abs(latents.std() - 1) < 0.02


def test_a_part_that_the_input_lacks_still_has_a_prototype_that_follows_the_input(network):
    points = clouds(2, 128) * torch.tensor([1, 0.3])[:, None, None]
    code = network.encoder(points, torch.zeros(2, 128, dtype=torch.int64), points[:, 0, :0])
    assert code.prototypes.isfinite().all()
    assert (code.prototypes[0, 3] - code.prototypes[1, 3]).abs().max() > 0.01


def test_the_encoders_last_layer_keeps_parts_apart(network):
    parts, masks = torch.arange(128)[None] % 3, []
    network.encoder.within_parts.register_forward_pre_hook(lambda _, __, named: masks.append(named), with_kwargs=True)
    network.encoder(clouds(1, 128), parts, torch.empty(1, 0))
    allowed, tokens = masks[0]["allowed"], torch.randn(1, 132, 64)
    owners = torch.cat([torch.arange(4), parts[0]])
    changed = tokens + torch.randn_like(tokens) * (owners == 1)[:, None]
    before, after = (network.encoder.within_parts(each, allowed=allowed) for each in (tokens, changed))
    assert torch.equal((before - after)[0].abs().amax(dim=1) > 1e-6, owners == 1)


def test_edge_convolution_is_dgcnns():
    torch.manual_seed(0)
    layer, features = EdgeConvolution(5, 7), torch.randn(2, 30, 5)
    neighbours = _most_alike(features, 4)
    for cloud, found, result in zip(features, neighbours, layer(features, neighbours), strict=True):
        nearest = cdist(cloud, cloud).argsort(axis=1)[:, :4]
        assert np.array_equal(np.sort(found), np.sort(nearest))
        edges = layer.centre(cloud)[:, None] + layer.edge(cloud[nearest] - cloud[:, None])
        torch.testing.assert_close(result, layer.norm(edges.amax(dim=1)).relu(), atol=1e-5, rtol=0)


def test_distances_within_parts():
    queries, points = clouds(2, 60).split([20, 40], dim=1)
    query_parts, parts = torch.arange(20).expand(2, -1) % 4, torch.arange(40).expand(2, -1) % 3
    found = part_distances(queries, query_parts, points, parts, torch.full((2, 20), -1.0))
    expected = torch.cdist(queries, points).masked_fill(query_parts[..., None] != parts[:, None], np.inf).amin(dim=2)
    torch.testing.assert_close(found, expected.nan_to_num(posinf=-1), atol=1e-4, rtol=0)


def test_each_part_weighs_the_same_in_the_kl_term():
    mean, log_spread = torch.randn(2, 1, 5, 3).unbind()
    expected = kl_divergence(Normal(mean, log_spread.exp()), Normal(0, 1)).sum(dim=-1)[0]
    found = mean_over_parts(divergence(mean, log_spread), torch.tensor([[0, 0, 0, 0, 2]]), 4)
    torch.testing.assert_close(found, (expected[:4].mean() + expected[4]) / 2)
