"""The sparse convolutions against dense ones, and the grouping of votes against the objects that cast them."""

import numpy as np
import pytest
import torch
from torch.nn.functional import conv2d

from spac_core.models.proposals import Level
from spac_core.models.proposals.sparse import Block, Down, Up
from spac_core.segmentation.grouping import group_votes
from spac_core.segmentation.pillars import CELL, Obstacles, Pillars
from spac_core.segmentation.rays import lowest_rays


def scattered(seed):
    """The finest level of some random pillars, and their cells in a grid of 16 by 16."""
    points = np.random.default_rng(seed).uniform((0, 0, 0, 0.3), (16 * CELL, 16 * CELL, 1, 2), (90, 4)).astype("f4")
    pillars = Pillars.of(Obstacles(points, lowest_rays(points[:, :3].copy(), points[:, 3].copy()), 0.1), depth=1)
    return Level(*map(torch.from_numpy, pillars.levels[0])), tuple((pillars.places[1:] // CELL).astype(int).T)


def dense(values, cells):
    grid = torch.zeros(16, 16, values.shape[1], dtype=values.dtype)
    grid[cells] = values[1:]
    return grid.permute(2, 0, 1)[None]


@pytest.mark.parametrize("seed", range(3))
def test_a_block_is_a_dense_convolution_at_the_occupied_cells(seed):
    (level, cells), block = scattered(seed), Block(8)
    values = torch.randn(len(level.slots), 8)
    kernel = block.convolve.weight.view(8, 3, 3, 4).permute(0, 3, 1, 2)
    convolved = conv2d(dense(block.squeeze(block.norm(values)), cells), kernel, block.convolve.bias, padding=1)
    expected = values[1:] + block.expand(convolved[0].permute(1, 2, 0)[cells].relu())
    torch.testing.assert_close(block(values, level)[1:], expected)


def test_gradients_match_finite_differences():
    level, _ = scattered(0)
    block, down, up = Block(4).double(), Down(4, 6).double(), Up(6, 4).double()
    values = torch.randn(len(level.slots), 4, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: up(down(block(x, level), level), level)[1:], values)


@pytest.mark.parametrize("seed", range(5))
def test_votes_part_what_touches_and_join_what_is_split(seed):
    rng = np.random.default_rng(seed)
    centres, sizes = np.array([(10, 0), (10, 0.6), (0, 8)]), np.array([(0.6, 0.6, 1.7)] * 2 + [(12, 2.5, 3.5)])
    owners = np.repeat([0, 1, 2], [8, 8, 60])
    spots = rng.uniform(-0.5, 0.5, (len(owners), 2))
    spots[owners == 2, 0] = rng.choice([-0.45, 0.45], 60)  # a lorry whose middle is hidden
    places = centres[owners] + spots * sizes[owners, :2]
    errors = 0.05 * sizes[owners, 0]
    offsets = centres[owners] - places + rng.normal(0, 0.04 * sizes[owners, :2])
    axes = np.tile([1.0, 0.0], (len(owners), 1))
    boxes, groups = group_votes(places, np.full(len(owners), 0.9), offsets, np.log(sizes[owners]), axes, errors)
    np.testing.assert_array_equal(groups[:, None] == groups, owners[:, None] == owners)
    np.testing.assert_allclose(boxes[groups[[0, 8, 16]], :2], centres, atol=0.2)
