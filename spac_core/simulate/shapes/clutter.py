"""Things beside a road that must never be completed. Many are the size of a car or a person on purpose."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from spac_core.simulate.mesh import Material, Mesh, cuboid, ellipsoid, loft, merge, tube
from spac_core.simulate.shapes.people import two_wheeler


def clutter(rng: Generator) -> Mesh:
    """One thing, or a few close enough to fall into one cluster."""
    shares = np.array(list(_THINGS.values()))
    makers = rng.choice(len(shares), rng.choice([1, 2, 3], p=[0.62, 0.26, 0.12]), p=shares / shares.sum())
    first, *others = (list(_THINGS)[maker](rng) for maker in makers)
    anchors = first.corners[rng.integers(len(first.corners), size=len(others)), 0] * (1, 1, 0)
    shifts = anchors + rng.normal(0, 0.5, anchors.shape) * (1, 1, 0)
    yaws = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)], len(others))
    return merge([first, *(other.moved(shift, yaw) for other, shift, yaw in zip(others, shifts, yaws, strict=True))])


def _span(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _foliage(centre: ArrayLike, radii: ArrayLike, rng: Generator, clipped: bool = False) -> Mesh:
    """Loose leaves in an ellipsoid, or in a box if `clipped`."""
    half = np.asarray(radii)
    area = 8 * (half @ np.roll(half, 1))
    count = int(np.clip(area * 60, 150, 1500))
    spots = rng.normal(size=(count, 3))
    spots /= np.linalg.norm(spots, ord=8 if clipped else 2, axis=1, keepdims=True)
    spots *= 1 - rng.uniform(0.1, 0.9) * rng.random((count, 1)) ** 2
    lumps = np.sin(spots @ rng.normal(0, 2.5, (3, 3)) + rng.uniform(0, 6, 3)) * rng.uniform(0, 0.12 if clipped else 0.3)
    leaf = np.sqrt(area * _span(rng, 0.15, 1.2) / count / 2)
    return Mesh.of(((spots + lumps) * half + np.asarray(centre))[:, None] + rng.normal(0, leaf, (count, 3, 3)))


def _wall(rng: Generator) -> Mesh:
    length, height, depth = _span(rng, 0.6, 14), _span(rng, 0.4, 5), rng.uniform(0.1, 0.5)
    pieces = [cuboid((0, 0, 0), (length, depth, height))]
    if rng.random() < 0.4:
        pieces.append(cuboid((0, 0, 0), (depth, _span(rng, 0.5, 6), height * rng.choice([1, rng.uniform(0.5, 1.5)]))))
    if rng.random() < 0.35:
        proud, top, wide = rng.uniform(0.03, 0.4), height + rng.uniform(0, 0.5), rng.uniform(0.2, 0.7)
        pieces += [
            cuboid((x, -proud, 0), (x + wide, depth + proud, top)) for x in np.arange(0, length, rng.uniform(1.5, 4))
        ]
    return merge(pieces)


def _facade(rng: Generator) -> Mesh:
    u = rng.uniform
    length, height, sill, pier = _span(rng, 2, 15), u(2.2, 6), u(0.2, 1.5), u(0.3, 1.8)
    lintel, recess = min(sill + u(1, 2), height - 0.1), u(0.1, 0.6)
    pieces = [cuboid((0, 0, low), (length, recess, high)) for low, high in ((0, sill), (lintel, height))]
    pieces += [cuboid((x, 0, 0), (x + pier, recess, height)) for x in np.arange(0, length, pier + u(0.8, 2.5))]
    pieces.append(cuboid((0, recess, sill), (length, recess + 0.02, lintel), Material.GLASS))
    if rng.random() < 0.5:
        pieces.append(cuboid((0, 0, 0), (0.3, u(0.5, 6), height)))
    if rng.random() < 0.4:
        x, z = u(0, length), float(rng.choice([0, u(0.5, 2.8)]))
        pieces.append(cuboid((x - u(0.5, 2), -u(0.3, 1.5), z), (x + u(0.5, 2), 0, z + u(0.2, 3))))  # a bay or an awning
    return merge(pieces)


def _fence(rng: Generator) -> Mesh:
    u = rng.uniform
    length, height, rail, post = _span(rng, 1.2, 12), u(0.6, 2.1), _span(rng, 0.04, 0.35), u(0.03, 0.12)
    posts = [cuboid((x, 0, 0), (x + post, post, height)) for x in np.arange(0, length, _span(rng, 0.15, 3))]
    rails = [cuboid((0, 0, z - rail), (length, 0.05, z)) for z in np.linspace(height, 0.4, rng.integers(1, 4))]
    return merge(posts + rails)


def _hedge(rng: Generator) -> Mesh:
    half = np.array([_span(rng, 0.6, 5), rng.uniform(0.25, 1.1), rng.uniform(0.25, 1.2)])
    core = cuboid(-half * (0.9, 0.7, 0), half * (0.9, 0.7, 1.7))
    leaves = _foliage((0, 0, half[2]), half, rng, clipped=True)
    return merge([leaves, core]) if rng.random() < 0.5 else leaves


def _bush(rng: Generator) -> Mesh:
    radii = _span(rng, 0.25, 1.6) * rng.uniform(0.6, 1.5, 3)
    return _foliage((0, 0, 0.8 * radii[2]), radii, rng)


def _tree(rng: Generator) -> Mesh:
    u = rng.uniform
    fork, girth = np.array([u(-0.3, 0.3), u(-0.3, 0.3), u(1, 4)]), _span(rng, 0.04, 0.45)
    radii = _span(rng, 0.5, 3) * u(0.7, 1.3, 3)
    crown = fork + (0, 0, 0.8 * radii[2])
    boughs = [tube(fork, crown + radii * u(-0.7, 0.7, 3), girth / 2, 0.3, sides=5) for _ in range(3)]
    return merge([tube((0, 0, 0), fork, girth, 0.8), *boughs, _foliage(crown, radii, rng)])


def _pole(rng: Generator) -> Mesh:
    u = rng.uniform
    height, radius = _span(rng, 0.7, 7), _span(rng, 0.03, 0.3)
    pieces = [tube((0, 0, 0), (u(-0.05, 0.05), 0, height), radius, u(0.6, 1))]
    if rng.random() < 0.55:
        half, z = _span(rng, 0.15, 1.0), min(height, u(1.5, 3.5))
        pieces.append(cuboid((-_span(rng, 0.03, 0.35), -half, max(z - u(0.3, 1.3), 0.2)), (0.02, half, z)))
    if rng.random() < 0.2:
        pieces.append(pieces[0].moved((0, u(0.4, 1.6), 0)))
    return merge(pieces)


def _bollards(rng: Generator) -> Mesh:
    """Posts, hydrants and meters, alone or in a chained row."""
    u = rng.uniform
    height, radius, gap, count = u(0.7, 1.5), _span(rng, 0.035, 0.16), u(0.5, 1.8), int(rng.choice([1, 1, 1, 2, 3]))
    pieces = [tube((0, 0, 0), (0, 0, height), radius)]
    if rng.random() < 0.35:
        pieces.append(ellipsoid((0, 0, height), radius * u(1, 2, 3)))
    row = [merge(pieces).moved((i * gap, 0, 0)) for i in range(count)]
    chain = tube((0, 0, 0.7 * height), (gap * max(count - 1, 0.5), 0, u(0.4, 0.7) * height), 0.025, sides=4)
    return merge([*row, *[chain] * (rng.random() < 0.3)])


def _crate(rng: Generator) -> Mesh:
    """Bins, cabinets, skips, sheds and containers."""
    length = _span(rng, 0.35, 6)
    size = np.array(
        [length, min(length * rng.uniform(0.35, 1), 3), np.clip(length**0.4 * rng.uniform(0.5, 1.7), 0.4, 3)]
    )
    if length < 1.5 and rng.random() < 0.35:
        return tube((0, 0, 0), (0, 0, size[2]), length / 2, rng.uniform(0.2, 1.2), sides=12)
    square = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * size / 2
    flare = rng.uniform(0.75, 1) if rng.random() < 0.4 else 1.0
    crate = loft(np.stack([square * flare, square + (0, 0, size[2])]))
    count = rng.integers(1, 5) if length < 1.4 else 1
    return merge(crate.moved((i * (length + 0.1), rng.normal(0, 0.08), 0), rng.normal(0, 0.1)) for i in range(count))


def _furniture(rng: Generator) -> Mesh:
    """Benches, tables, shelters and steps."""
    u = rng.uniform
    length, depth, top = u(1, 4), u(0.4, 1.8), float(rng.choice([u(0.4, 0.9), u(2, 2.7)]))
    if rng.random() < 0.25:
        return merge(cuboid((0, 0.3 * i, 0), (length, 2.5, 0.17 * (i + 1))) for i in range(rng.integers(2, 8)))
    legs = [cuboid((x, y, 0), (x + 0.07, y + 0.07, top)) for x in (0, length) for y in (0, depth)]
    back = cuboid((0, 0, u(0.2, 0.6)), (length, 0.05, max(top, 0.9)), Material.GLASS if top > 1 else Material.MATT)
    return merge([*legs, cuboid((0, 0, top - 0.08), (length, depth, top)), *[back] * rng.integers(2)])


def _mound(rng: Generator) -> Mesh:
    """Rocks, heaps, banks and kerbs."""
    radii = np.array([_span(rng, 0.4, 5), _span(rng, 0.3, 2.5), _span(rng, 0.12, 1.5)])
    mound = ellipsoid((0, 0, 0), radii)
    bumps = (
        np.sin(mound.corners @ rng.normal(0, 2, (3, 3)) + rng.uniform(0, 6, 3)) * radii.min() * rng.uniform(0.05, 0.3)
    )
    return replace(mound, corners=np.maximum(mound.corners + bumps, (-np.inf, -np.inf, 0)))


def _parked_cycles(rng: Generator) -> Mesh:
    count, gap = rng.integers(1, 6), rng.uniform(0.45, 1)
    cycles = (two_wheeler(rng.random() < 0.2, rng)[0] for _ in range(count))
    return merge(cycle.moved((rng.normal(0, 0.15), gap * i, 0), rng.normal(0, 0.2)) for i, cycle in enumerate(cycles))


_THINGS: dict[Callable[[Generator], Mesh], float] = {
    _wall: 16,
    _facade: 12,
    _fence: 7,
    _hedge: 11,
    _bush: 11,
    _tree: 9,
    _pole: 12,
    _bollards: 8,
    _crate: 10,
    _furniture: 4,
    _mound: 5,
    _parked_cycles: 6,
}
