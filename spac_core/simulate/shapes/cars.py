"""Cars, vans and pickups, in the size ranges of those on sale."""

# ruff: noqa: E501 - the table of styles reads best unwrapped
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spac_core.simulate.mesh import Material, Mesh, Part, cuboid, ellipsoid, merge, tube
from spac_core.simulate.shapes.coachwork import Body, interior, mirrors, shell, wheels

Range = tuple[float, float]


class Style(NamedTuple):
    share: float
    length: Range
    width: Range
    height: Range
    hood: Range
    """Hood and deck are shares of the length."""
    deck: Range
    screen_lean: Range
    """Leans are run over rise."""
    rear_lean: Range
    roundness: Range


# fmt: off
STYLES = {
    #                  share length      width         height        hood          deck          screen      rear          round
    "city":      Style(0.05, (2.7, 3.8), (1.52, 1.68), (1.44, 1.60), (0.14, 0.21), (0.01, 0.03), (1.2, 1.8), (0.3, 0.8),   (0.6, 1.0)),
    "kei":       Style(0.02, (3.3, 4.2), (1.47, 1.70), (1.62, 1.92), (0.05, 0.18), (0.01, 0.02), (0.6, 1.2), (0.1, 0.3),   (0.2, 0.6)),
    "hatchback": Style(0.19, (3.8, 4.5), (1.67, 1.83), (1.41, 1.56), (0.20, 0.27), (0.02, 0.05), (1.6, 2.2), (0.7, 1.6),   (0.7, 1.0)),
    "saloon":    Style(0.225, (4.3, 5.1), (1.69, 1.90), (1.40, 1.52), (0.22, 0.30), (0.07, 0.17), (1.6, 2.3), (1.6, 2.8),   (0.6, 1.0)),
    "estate":    Style(0.07, (4.3, 5.0), (1.71, 1.88), (1.42, 1.56), (0.23, 0.29), (0.02, 0.04), (1.6, 2.1), (0.6, 1.4),   (0.6, 1.0)),
    "coupe":     Style(0.04, (3.9, 4.9), (1.72, 1.96), (1.20, 1.42), (0.26, 0.35), (0.06, 0.17), (1.8, 2.5), (2.0, 3.4),   (0.8, 1.0)),
    "suv":       Style(0.20, (4.1, 5.1), (1.75, 2.00), (1.56, 1.85), (0.22, 0.28), (0.02, 0.04), (1.3, 1.9), (0.5, 1.5),   (0.5, 0.95)),
    "off-road":  Style(0.03, (3.9, 5.5), (1.75, 2.05), (1.75, 1.98), (0.24, 0.30), (0.01, 0.02), (0.4, 1.3), (0.1, 0.5),   (0.15, 0.6)),
    "minivan":   Style(0.06, (4.1, 5.2), (1.74, 2.00), (1.60, 1.86), (0.15, 0.21), (0.01, 0.03), (1.4, 2.0), (0.2, 0.7),   (0.5, 0.9)),
    "van":       Style(0.04, (4.3, 5.5), (1.75, 2.02), (1.80, 2.10), (0.11, 0.19), (0.005, 0.015), (0.8, 1.3), (0.05, 0.25), (0.25, 0.6)),
    "tall van":  Style(0.025, (5.0, 7.0), (1.93, 2.08), (2.20, 2.80), (0.11, 0.17), (0.005, 0.01), (0.7, 1.1), (0.03, 0.12), (0.2, 0.5)),
    "pickup":    Style(0.035, (5.0, 6.2), (1.80, 2.05), (1.72, 2.00), (0.22, 0.26), (0.29, 0.40), (1.0, 1.5), (0.1, 0.4),  (0.25, 0.6)),
    "dropside":  Style(0.015, (4.7, 6.5), (1.75, 2.08), (1.92, 2.35), (0.08, 0.18), (0.38, 0.56), (0.7, 1.2), (0.03, 0.15), (0.15, 0.5)),
}
# fmt: on


def car(rng: np.random.Generator) -> Mesh:
    name = str(rng.choice(list(STYLES), p=[style.share for style in STYLES.values()]))
    body = _body(name, rng)
    tyres = wheels(body.axles, body.wheel_radius, body.width, rng.uniform(0.18, 0.27))
    mesh = merge([shell(body, rng), tyres, interior(body, rng), mirrors(body, rng), *_extras(name, body, rng)])
    return _restyled(mesh, rng)


def _restyled(mesh: Mesh, rng: np.random.Generator) -> Mesh:
    """Bent by a few centimetres, smoothly and symmetrically, so that no rule of the coachwork holds exactly."""
    folded = np.where((False, True, False), np.abs(mesh.corners), mesh.corners)
    waves = np.sin(folded @ rng.normal(0, (1.2, 2, 3), (6, 3)).T + rng.uniform(0, 2 * np.pi, 6))
    shift = waves @ rng.normal(0, (0.022, 0.008, 0.012), (6, 3))
    shift[..., 1] *= mesh.corners[..., 1]
    shift[..., 2] *= np.minimum(folded[..., 2], 1)
    return replace(mesh, corners=mesh.corners + shift)


def _body(name: str, rng: np.random.Generator) -> Body:
    style, u = STYLES[name], rng.uniform
    bigness = u()  # longer cars are also wider and taller
    length, width, height = (
        low + (high - low) * (together * bigness + (1 - together) * u())
        for (low, high), together in ((style.length, 1.0), (style.width, 0.65), (style.height, 0.4))
    )
    belt = min(height * u(0.61, 0.69), u(1.15, 1.38))
    radius = float(np.clip(0.13 + 0.025 * length + 0.05 * height + u(-0.02, 0.03), 0.26, 0.41))
    hood, glazing = length * u(*style.hood), height - belt
    panelled = name in ("van", "tall van") and rng.random() < 0.6
    return Body(
        length=length,
        width=width,
        height=height,
        clearance=u(0.14, 0.21) + (u(0.02, 0.14) if height > 1.58 else 0),
        belt=belt,
        hood=hood,
        deck=length * u(*style.deck),
        screen_run=glazing * u(*style.screen_lean) * 0.8,
        rear_run=glazing * u(*style.rear_lean) * 0.7,
        roundness=u(*style.roundness),
        axles=(length * u(0.19, 0.24) - (0.15 if length < 4.3 else 0), length - min(length * u(0.17, 0.22), 1.05)),
        wheel_radius=radius,
        glazed_from=length - hood - u(1.4, 1.8) if panelled else 0.0,
        open_bed=name in ("pickup", "dropside") and rng.random() < 0.7,
    )


def _extras(name: str, body: Body, rng: np.random.Generator) -> list[Mesh]:
    (rear, front), top, trim = body.roof, body.height, Material.TRIM
    middle, rail = (rear + front) / 2, 0.3 * body.width
    chances = [
        (
            0.25,
            [
                cuboid((rear + 0.1, y - 0.02, top - 0.08), (front - 0.2, y + 0.02, top + 0.02), trim)
                for y in (-rail, rail)
            ],
        ),
        (0.015, [ellipsoid((middle, 0, top + 0.2), (0.9, 0.4, 0.17), trim)]),
        (0.03, [cuboid((middle, -0.25, top - 0.02), (middle + 0.15, 0.25, top + 0.14), trim)]),
        (
            0.4 * (body.deck < 0.25),
            [cuboid((max(rear - 0.2, 0.05), -rail, top - 0.14), (rear + 0.1, rail, top - 0.09), Material.PAINT)],
        ),
        (
            0.4 * body.open_bed,
            [cuboid((0.05, -1.5 * rail, body.belt - 0.3), (body.deck, 1.5 * rail, rng.uniform(body.belt, top)))],
        ),
        (0.4 * (name == "off-road"), [tube((-0.16, 0, 1), (0.1, 0, 1), 0.36, 1, Material.RUBBER, Part.WHEEL, 12)]),
    ]
    return [mesh for chance, meshes in chances if rng.random() < chance for mesh in meshes]
