"""Street furniture, and what people leave standing about."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from spac_core.simulate.draws import log_uniform
from spac_core.simulate.mesh import Material, Mesh, cuboid, ellipsoid, loft, merge, tube
from spac_core.simulate.shapes.coachwork import wheels
from spac_core.simulate.shapes.people import two_wheeler


def pole(rng: Generator) -> Mesh:
    u = rng.uniform
    height, radius = log_uniform(rng, 0.7, 7), log_uniform(rng, 0.03, 0.3)
    pieces = [tube((0, 0, 0), (u(-0.05, 0.05), 0, height), radius, u(0.6, 1))]
    if rng.random() < 0.55:
        half, z = log_uniform(rng, 0.15, 1.0), min(height, u(1.5, 3.5))
        pieces.append(cuboid((-log_uniform(rng, 0.03, 0.35), -half, max(z - u(0.3, 1.3), 0.2)), (0.02, half, z)))
    if rng.random() < 0.2:
        pieces.append(pieces[0].moved((0, u(0.4, 1.6), 0)))
    return merge(pieces)


def bollards(rng: Generator) -> Mesh:
    """Posts, hydrants and meters, alone or in a chained row."""
    u = rng.uniform
    height, radius, gap, count = (
        u(0.7, 1.5),
        log_uniform(rng, 0.035, 0.16),
        u(0.5, 1.8),
        int(rng.choice([1, 1, 1, 2, 3])),
    )
    pieces = [tube((0, 0, 0), (0, 0, height), radius)]
    if rng.random() < 0.35:
        pieces.append(ellipsoid((0, 0, height), radius * u(1, 2, 3)))
    row = [merge(pieces).moved((i * gap, 0, 0)) for i in range(count)]
    chain = tube((0, 0, 0.7 * height), (gap * max(count - 1, 0.5), 0, u(0.4, 0.7) * height), 0.025, sides=4)
    return merge([*row, *[chain] * (rng.random() < 0.3)])


def crate(rng: Generator) -> Mesh:
    """Bins, cabinets, skips, sheds and containers."""
    length = log_uniform(rng, 0.35, 6)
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


def bench(rng: Generator) -> Mesh:
    """Benches, tables, shelters and steps."""
    u = rng.uniform
    length, depth, top = u(1, 4), u(0.4, 1.8), float(rng.choice([u(0.4, 0.9), u(2, 2.7)]))
    if rng.random() < 0.25:
        return merge(cuboid((0, 0.3 * i, 0), (length, 2.5, 0.17 * (i + 1))) for i in range(rng.integers(2, 8)))
    legs = [cuboid((x, y, 0), (x + 0.07, y + 0.07, top)) for x in (0, length) for y in (0, depth)]
    back = cuboid((0, 0, u(0.2, 0.6)), (length, 0.05, max(top, 0.9)), Material.GLASS if top > 1 else Material.MATT)
    return merge([*legs, cuboid((0, 0, top - 0.08), (length, depth, top)), *[back] * rng.integers(2)])


def parked_cycles(rng: Generator) -> Mesh:
    count, gap = rng.integers(1, 6), rng.uniform(0.45, 1)
    cycles = (two_wheeler(rng.random() < 0.2, rng)[0] for _ in range(count))
    return merge(cycle.moved((rng.normal(0, 0.15), gap * i, 0), rng.normal(0, 0.2)) for i, cycle in enumerate(cycles))


def cone(rng: Generator) -> Mesh:
    """Traffic cones, drums and beacons."""
    u = rng.uniform
    height, radius = u(0.45, 1.2), u(0.1, 0.3)
    foot = cuboid((-radius - 0.04, -radius - 0.04, 0), (radius + 0.04, radius + 0.04, u(0.03, 0.12)))
    if rng.random() < 0.2:
        return merge([foot, cuboid((-0.03, -0.14, 0.1), (0.03, 0.14, height + 0.3))])
    return merge([foot, tube((0, 0, 0), (0, 0, height), radius, u(0.1, 0.3) if rng.random() < 0.75 else 0.8, sides=10)])


def wheelie_bins(rng: Generator) -> Mesh:
    u = rng.uniform
    half = np.array([u(0.22, 0.35), u(0.25, 0.4), 0]) * (2 if rng.random() < 0.25 else 1)
    height = u(0.9, 1.1) + half[0] * u(0, 0.6)
    square = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * half
    levels = ((0.8, u(0.02, 0.2)), (1, height - u(0.05, 0.3)), (u(0.6, 1), height))
    one = loft(np.stack([square * scale + (0, 0, z) for scale, z in levels]))
    places = np.arange(rng.integers(1, 5)) * (2 * half[0] + u(0.03, 0.4))
    return merge(one.moved((x, rng.normal(0, 0.08), 0), rng.normal(0, 0.15)) for x in places)


def chair(rng: Generator) -> Mesh:
    """On four legs or on a pedestal."""
    u = rng.uniform
    half, seat, top = u(0.2, 0.3), u(0.4, 0.55), u(0.75, 1.3)
    pieces = [
        cuboid((-half, -half, seat - u(0.03, 0.1)), (half, half, seat)),
        cuboid((-half - u(0.02, 0.08), -half, seat + u(0, 0.2)), (-half, half, top)),
    ]
    corners = [np.array([x, y, 0]) for x in (-half, half) for y in (-half, half)]
    if rng.random() < 0.5:
        return merge(pieces + [tube(corner, corner + (0, 0, seat), 0.02, sides=4) for corner in corners])
    feet = [tube(corner + (0, 0, 0.04), (0, 0, 0.1), 0.025, sides=4) for corner in corners]
    return merge([*pieces, *feet, tube((0, 0, 0.1), (0, 0, seat), 0.03)])


def cafe_table(rng: Generator) -> Mesh:
    u = rng.uniform
    radius = u(0.3, 0.6)
    pieces = [tube((0, 0, 0.7), (0, 0, 0.75), radius), tube((0, 0, 0), (0, 0, 0.7), 0.04)]
    seat = chair(rng).moved((-radius - 0.2, 0, 0))
    pieces += [seat.moved((0, 0, 0), yaw) for yaw in u(0, 2 * np.pi, rng.integers(1, 5))]
    if rng.random() < 0.4:  # a parasol, open or furled
        shade = tube((0, 0, 2.1), (0, 0, 2.6), u(1, 1.8), 0.05) if rng.random() < 0.6 else None
        pieces += [tube((0, 0, 0), (0, 0, 2.5), 0.03), shade or tube((0, 0, 1), (0, 0, 2.5), 0.18, 0.3)]
    return merge(pieces)


def signboard(rng: Generator) -> Mesh:
    """Boards, letter boxes, meters and ticket machines, on legs or on the ground."""
    u = rng.uniform
    half, depth, top = log_uniform(rng, 0.12, 1.6), log_uniform(rng, 0.03, 0.5), u(0.9, 2.6)
    bottom = top * u(0, 0.75)
    legs = [0.0] if half < 0.4 and rng.random() < 0.7 else [-0.85 * half, 0.85 * half]
    pieces = [tube((x, depth / 2, 0), (x, depth / 2, bottom + 0.1), u(0.02, 0.07), sides=5) for x in legs]
    return merge([*pieces, cuboid((-half, 0, bottom), (half, depth, top))])


def road_sign(rng: Generator) -> Mesh:
    """Discs, triangles and panels on a post. On a traffic island they stand as low as a person."""
    u = rng.uniform
    top = u(1, 2.1) if rng.random() < 0.65 else u(2.1, 3.5)
    pieces, z = [tube((0, 0, 0), (0, 0, top), u(0.025, 0.07), sides=5)], top
    for _ in range(rng.integers(1, 4)):
        half, depth = u(0.12, 0.45), u(0.02, 0.15)  # a retroreflector blooms, so it looks thicker than it is
        if rng.random() < 0.55:
            plate, tall = tube((0, 0, -half), (0, depth, -half), half, sides=int(rng.choice([3, 4, 10, 10]))), 2 * half
        else:
            tall = log_uniform(rng, 0.2, 1.1)
            plate = cuboid((-half * u(0.6, 1.5), 0, -tall), (half, depth, 0))
        if z - tall > 0.1:
            pieces.append(plate.moved((0, 0, z), np.pi / 2 * (rng.random() < 0.15)))
        z -= tall + u(0, 0.1)
    sign = merge(pieces)
    return merge([sign, sign.moved((u(0.4, 1.5), 0, 0))]) if rng.random() < 0.15 else sign


def pillar(rng: Generator) -> Mesh:
    """Gateposts, gravestones, pumps and pillar boxes: a stack of blocks and drums, about as large as a person."""
    u = rng.uniform
    half, pieces = np.array([log_uniform(rng, 0.1, 0.5), log_uniform(rng, 0.06, 0.35)]), []
    levels = np.append(0, np.sort(u(0.2, 1, rng.integers(1, 4))))
    for low, high in pairwise(levels / levels[-1] * u(0.8, 2.2)):
        x, y = half * u(0.5, 1.2)
        forms = (
            cuboid((-x, -y, low), (x, y, high)),
            tube((0, 0, low), (0, 0, high), y, u(0.5, 1.2)),
            ellipsoid((0, 0, (low + high) / 2), (x, y, 0.6 * (high - low))),
        )
        pieces.append(forms[rng.choice(3, p=[0.5, 0.3, 0.2])])
    return merge(pieces)


def trailer(rng: Generator) -> Mesh:
    """A car's trailer, open or with a box. The model has no class for it, so it must not take it for a car."""
    u = rng.uniform
    length, half, floor, radius = u(1.5, 4.5), u(0.6, 1.05), u(0.4, 0.7), u(0.24, 0.34)
    top = floor + (u(0.25, 0.6) if rng.random() < 0.4 else u(0.9, 1.8))
    axles = tuple(length * u(0.35, 0.5) + 0.7 * i for i in range(1 + (length > 3.2)))
    drawbar = tube((length, 0, floor), (length + u(0.8, 1.4), 0, floor - 0.05), 0.04, sides=4)
    tyres = wheels(axles, radius, 2 * half + rng.choice([0, 0.4]), 0.18)
    return merge([cuboid((0, -half, floor), (length, half, top), Material.PAINT), tyres, drawbar])


def junk(rng: Generator) -> Mesh:
    """A pile of random solids, which stands for all that has no maker of its own."""
    u = rng.uniform
    reach = np.array([log_uniform(rng, 0.15, 2.2), log_uniform(rng, 0.15, 1.0), log_uniform(rng, 0.5, 2.2)])
    pieces = []
    for _ in range(rng.integers(2, 9)):
        centre, half = u((-1, -1, 0.1), 1) * reach, reach * 0.08 * 10 ** rng.random(3) * (1, 1, 0.7)
        kind = rng.integers(4)
        if kind == 0:
            pieces.append(ellipsoid(centre, half))
        elif kind == 1:
            pieces.append(tube(u(-1, 1, 3) * reach * (1, 1, 0), centre, log_uniform(rng, 0.02, 0.25), sides=6))
        else:
            low = (centre - half) * (1, 1, kind == 2)
            pieces.append(cuboid(low, centre + half).moved((0, 0, 0), rng.normal(0, 0.3)))
    pile = merge(pieces)
    return replace(pile, corners=np.maximum(pile.corners, (-np.inf, -np.inf, 0)))
