import pytest
import torch

from spac_core.train.muon import Muon


@pytest.mark.parametrize("shape", [(32, 64), (64, 32)])
def test_a_wide_layer_steps_along_its_gradients_singular_vectors(shape):
    weight = torch.nn.Parameter(torch.zeros(shape))
    weight.grad = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(weight.grad, full_matrices=False)
    Muon([weight], lr=1).step()
    assert torch.cosine_similarity(-weight.flatten(), (left @ right).flatten(), dim=0) > 0.97
    assert weight.square().mean().sqrt().item() == pytest.approx(0.2, rel=0.25)


def test_biases_and_narrow_layers_step_as_under_adamw():
    results = []
    for optimiser in (Muon, torch.optim.AdamW):
        torch.manual_seed(0)
        layer = torch.nn.Linear(3, 32)
        layer(torch.randn(8, 3)).square().sum().backward()
        optimiser(layer.parameters(), lr=0.1).step()
        results.append(layer.state_dict())
    torch.testing.assert_close(*results)
