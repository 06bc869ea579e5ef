"""Buildings, and what bounds a road or a plot. Each runs along x, with its front towards -y."""

import numpy as np
from numpy.random import Generator

from spac_core.simulate.draws import log_uniform
from spac_core.simulate.mesh import Material, Mesh, cuboid, loft, merge


def wall(rng: Generator) -> Mesh:
    length, height, depth = log_uniform(rng, 0.6, 14), log_uniform(rng, 0.4, 5), rng.uniform(0.1, 0.5)
    pieces = [cuboid((0, 0, 0), (length, depth, height))]
    if rng.random() < 0.4:
        pieces.append(
            cuboid((0, 0, 0), (depth, log_uniform(rng, 0.5, 6), height * rng.choice([1, rng.uniform(0.5, 1.5)])))
        )
    if rng.random() < 0.35:
        proud, top, wide = rng.uniform(0.03, 0.4), height + rng.uniform(0, 0.5), rng.uniform(0.2, 0.7)
        pieces += [
            cuboid((x, -proud, 0), (x + wide, depth + proud, top)) for x in np.arange(0, length, rng.uniform(1.5, 4))
        ]
    return merge(pieces)


def facade(rng: Generator) -> Mesh:
    u = rng.uniform
    length, height, sill, pier = log_uniform(rng, 2, 15), u(2.2, 6), u(0.2, 1.5), u(0.3, 1.8)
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


def fence(rng: Generator) -> Mesh:
    u = rng.uniform
    length, height, rail, post = log_uniform(rng, 1.2, 12), u(0.6, 2.1), log_uniform(rng, 0.04, 0.35), u(0.03, 0.12)
    posts = [cuboid((x, 0, 0), (x + post, post, height)) for x in np.arange(0, length, log_uniform(rng, 0.15, 3))]
    rails = [cuboid((0, 0, z - rail), (length, 0.05, z)) for z in np.linspace(height, 0.4, rng.integers(1, 4))]
    return merge(posts + rails)


def house(rng: Generator) -> Mesh:
    """A building with storeys, windows, doors and whatever juts from its front."""
    u = rng.uniform
    length, depth, height = u(5, 22), u(5, 12), log_uniform(rng, 2.4, 12)
    sill, pier, recess = u(0.1, 1.4), u(0.3, 2.5), log_uniform(rng, 0.08, 1.0)
    lintel, room = min(sill + u(1, 2.2), height - 0.1), recess + u(0.05, 4) * (rng.random() < 0.6)
    pieces = [cuboid((0, room + 0.05, 0), (length, depth + room, height))]
    pieces += [cuboid((0, 0, low), (length, room + 0.05, high)) for low, high in ((0, sill), (lintel, height))]
    piers = np.append(np.arange(0, length - pier, pier + u(0.8, 3.5)), length - pier)
    pieces += [cuboid((x, -u(0, 0.02), 0), (x + pier, recess + 0.05, height)) for x in piers]
    pieces.append(cuboid((0, recess, sill), (length, recess + 0.01, lintel), Material.GLASS))
    for x in u(0, length, rng.integers(4)):  # steps, porches, bays, awnings and drainpipes
        half, z = log_uniform(rng, 0.05, 2), float(rng.choice([0, 0, u(0.5, 3)]))
        pieces.append(cuboid((x - half, -log_uniform(rng, 0.1, 1.5), z), (x + half, 0, z + log_uniform(rng, 0.2, 3))))
    return merge(pieces)


def garden_wall(rng: Generator) -> Mesh:
    """A low wall with pillars, and railings or boards between them."""
    u = rng.uniform
    length, base, top, pillar = log_uniform(rng, 2, 14), u(0.1, 0.9), u(1, 2), u(0.1, 0.55)
    pitch = log_uniform(rng, 0.1, 0.3)
    pieces = [cuboid((0, 0, 0), (length, 0.25, base))]
    pillars = np.linspace(0, length, 2 + int(length / u(2, 5)))
    pieces += [cuboid((x, 0, 0), (x + pillar, pillar, top + 0.15)) for x in pillars]
    slat = np.array([[(0, 0, 0), (1, 0, 0), (1, 0, 1)], [(0, 0, 0), (1, 0, 1), (0, 0, 1)]]) * (
        pitch * u(0.1, 0.9),
        0,
        top,
    )
    slats = slat + np.arange(0, length, pitch)[:, None, None, None] * (1, 0, 0) + (0, 0.12, 0)
    return merge([*pieces, Mesh.of(slats)])


def guard_rail(rng: Generator) -> Mesh:
    u = rng.uniform
    length, top = log_uniform(rng, 3, 20), u(0.6, 1.1)
    posts = [cuboid((x, 0.08, 0), (x + 0.1, 0.18, top)) for x in np.arange(0, length, u(1.3, 4))]
    return merge([cuboid((0, 0, top - u(0.2, 0.45)), (length, 0.08, top), Material.PAINT), *posts])


def barrier(rng: Generator) -> Mesh:
    """Concrete or plastic blocks with a wide foot, alone or in a line."""
    u = rng.uniform
    length, height, foot, top = log_uniform(rng, 1, 6), u(0.5, 1.3), u(0.2, 0.42), u(0.06, 0.16)
    side = [(foot, 0), (foot, 0.1 * height), (top + u(0, 0.1), u(0.25, 0.5) * height), (top, height)]
    outline = side + [(-y, z) for y, z in reversed(side)]
    block = loft(np.array([[(x, y, z) for y, z in outline] for x in (0, length)]))
    count, gap = rng.choice([1, 1, 2, 3]), log_uniform(rng, 0.02, 0.8)
    return merge(block.moved((i * (length + gap), 0, 0)) for i in range(count))
