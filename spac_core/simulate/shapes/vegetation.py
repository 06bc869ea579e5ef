"""Plants and heaps of earth."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from spac_core.simulate.draws import log_uniform
from spac_core.simulate.mesh import Material, Mesh, cuboid, ellipsoid, merge, tube


def foliage(centre: ArrayLike, radii: ArrayLike, rng: Generator, clipped: bool = False) -> Mesh:
    """Loose leaves in an ellipsoid, or in a box if `clipped`."""
    half = np.asarray(radii)
    area = 8 * (half @ np.roll(half, 1))
    count = int(np.clip(area * 60, 150, 1500))
    spots = rng.normal(size=(count, 3))
    spots /= np.linalg.norm(spots, ord=8 if clipped else 2, axis=1, keepdims=True)
    spots *= 1 - rng.uniform(0.1, 0.9) * rng.random((count, 1)) ** 2
    lumps = np.sin(spots @ rng.normal(0, 2.5, (3, 3)) + rng.uniform(0, 6, 3)) * rng.uniform(0, 0.12 if clipped else 0.3)
    leaf = np.sqrt(area * log_uniform(rng, 0.15, 1.2) / count / 2)
    return Mesh.of(
        ((spots + lumps) * half + np.asarray(centre))[:, None] + rng.normal(0, leaf, (count, 3, 3)), Material.LEAF
    )


def hedge(rng: Generator) -> Mesh:
    half = np.array([log_uniform(rng, 0.6, 5), rng.uniform(0.25, 1.1), rng.uniform(0.25, 1.2)])
    core = cuboid(-half * (0.9, 0.7, 0), half * (0.9, 0.7, 1.7), Material.LEAF)
    leaves = foliage((0, 0, half[2]), half, rng, clipped=True)
    return merge([leaves, core]) if rng.random() < 0.5 else leaves


def bush(rng: Generator) -> Mesh:
    radii = log_uniform(rng, 0.25, 1.6) * rng.uniform(0.6, 1.5, 3)
    return foliage((0, 0, 0.8 * radii[2]), radii, rng)


def tree(rng: Generator) -> Mesh:
    u = rng.uniform
    fork, girth = np.array([u(-0.3, 0.3), u(-0.3, 0.3), u(1, 4)]), log_uniform(rng, 0.04, 0.45)
    radii = log_uniform(rng, 0.5, 3) * u(0.7, 1.3, 3)
    crown = fork + (0, 0, 0.8 * radii[2])
    boughs = [tube(fork, crown + radii * u(-0.7, 0.7, 3), girth / 2, 0.3, sides=5) for _ in range(3)]
    return merge([tube((0, 0, 0), fork, girth, 0.8), *boughs, foliage(crown, radii, rng)])


def mound(rng: Generator) -> Mesh:
    """Rocks, heaps, banks and kerbs."""
    radii = np.array([log_uniform(rng, 0.4, 5), log_uniform(rng, 0.3, 2.5), log_uniform(rng, 0.12, 1.5)])
    mound = ellipsoid((0, 0, 0), radii)
    bumps = (
        np.sin(mound.corners @ rng.normal(0, 2, (3, 3)) + rng.uniform(0, 6, 3)) * radii.min() * rng.uniform(0.05, 0.3)
    )
    return replace(mound, corners=np.maximum(mound.corners + bumps, (-np.inf, -np.inf, 0)))


def shrub(rng: Generator) -> Mesh:
    """Conifers, saplings and potted plants, mostly as tall as a person."""
    u = rng.uniform
    height, radius, stem = log_uniform(rng, 0.7, 3.5), log_uniform(rng, 0.15, 0.7), u(0, 0.5) * (rng.random() < 0.5)
    half = height * (1 - stem) / 2
    leaves = foliage((0, 0, height - half), (radius, radius * u(0.7, 1.3), half), rng)
    taper = 1 - u(0, 0.85) * (leaves.corners[..., 2:] / height).clip(0, 1) * (1, 1, 0)
    pieces = [replace(leaves, corners=leaves.corners * taper), tube((0, 0, 0), (0, 0, height - half), u(0.02, 0.08))]
    if rng.random() < 0.3:
        pieces.append(tube((0, 0, 0), (0, 0, u(0.3, 0.8)), u(0.15, 0.45), u(1, 1.3)))
    return merge(pieces)


def topiary(rng: Generator) -> Mesh:
    """Dense, rounded bushes, often as large as a car."""
    radii = np.array([rng.uniform(0.5, 2.6), rng.uniform(0.5, 1.3), rng.uniform(0.4, 1.3)])
    centre = (0, 0, rng.uniform(0.3, 0.9) * radii[2])
    return merge([ellipsoid(centre, 0.9 * radii, Material.LEAF), foliage(centre, radii, rng, rng.random() < 0.5)])


def weeds(rng: Generator) -> Mesh:
    """A patch of tall grass, reeds or brushwood."""
    half, height = np.array([log_uniform(rng, 0.3, 4), log_uniform(rng, 0.3, 1.5), 0]), log_uniform(rng, 0.35, 2)
    count = int(np.clip(half[0] * half[1] * 150, 40, 600))
    roots = rng.normal(0, 0.5, (count, 3)) * half
    tips = roots + rng.normal((0, 0, 0.7), 0.2, (count, 3)) * height
    blade = rng.normal(0, log_uniform(rng, 0.015, 0.08), (count, 3)) * (1, 1, 0)
    return Mesh.of(np.stack([roots - blade, roots + blade, tips], axis=1), Material.LEAF)
