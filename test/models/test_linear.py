import numpy as np
import pytest
import torch

from spac_core.models import linear
from spac_core.models.linear import Linear, round_batch


@pytest.fixture(autouse=True)
def _as_with_avx512(monkeypatch):
    monkeypatch.setattr(linear, "_HAS_AVX512", True)


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("shape", [(3001, 64), (7, 331, 64), (5, 64, 8, 64)])
@pytest.mark.parametrize("strided", [False, True])
def test_a_convolved_layer_gives_the_matrix_product(shape, bias, strided):
    torch.manual_seed(0)
    layer = Linear(64, 97, bias=bias)
    values = torch.randn(shape[::-1]).permute(*reversed(range(len(shape)))) if strided else torch.randn(shape)
    with torch.inference_mode(), torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        result = layer(values)
    assert "aten::conv2d" in {event.name for event in profile.events()}
    expected = values.double().numpy() @ layer.weight.detach().double().numpy().T
    np.testing.assert_allclose(result, expected + (layer.bias.detach().numpy() if bias else 0), atol=1e-5)


def test_round_batches_are_few_and_waste_little():
    sizes = {count: round_batch(count) for count in range(129)}
    assert all(count <= size <= 1.25 * count and sizes[size] == size for count, size in sizes.items())
    assert len(set(sizes.values())) <= 25
