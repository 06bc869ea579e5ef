"""People, on foot and on two wheels."""

import numpy as np

from spac_core.simulate.mesh import Material, Mesh, cuboid, ellipsoid, hoop, merge, tube


def _towards(angle: float) -> np.ndarray:
    """The unit vector `angle` radians forward of straight down."""
    return np.array([np.sin(angle), 0, -np.cos(angle)])


def _limb(root: np.ndarray, joint: np.ndarray, tip: np.ndarray, radius: float) -> Mesh:
    return merge([tube(root, joint, radius, 0.75), tube(joint, tip, 0.75 * radius, 0.7)])


def _trunk(
    hip: np.ndarray, lean: float, stature: float, build: float, rng: np.random.Generator
) -> tuple[Mesh, np.ndarray]:
    """Torso, head and perhaps a rucksack; and the point between the shoulders."""
    spine = -_towards(-lean) * 0.3 * stature
    neck = hip + spine
    pieces = [
        ellipsoid(hip + share * spine, np.array([0.07, 0.1, 0.1]) * stature * (build, build, 1))
        for share in (0.1, 0.45, 0.75)
    ]
    pieces.append(ellipsoid(neck + np.array([0.02, 0, 0.1]) * stature, (0.1, 0.085, 0.075 * stature)))
    if rng.random() < 0.25:
        pieces.append(ellipsoid(hip + 0.6 * spine - (0.19, 0, -0.1 * lean), (0.12, 0.16, 0.23)))
    return merge(pieces), neck


def pedestrian(rng: np.random.Generator) -> Mesh:
    u = rng.uniform
    stature = u(1.0, 1.5) if rng.random() < 0.07 else float(rng.normal(1.71, 0.09))
    seated = rng.random() < 0.06
    build, stride = u(0.9, 1.5), u(-0.5, 0.5) if rng.random() < 0.7 and not seated else u(-0.08, 0.08)
    thigh = u(1.3, 1.8) if seated else 0.05
    hip = np.array([0, 0, 0.52 * stature])
    trunk, neck = _trunk(hip, u(-0.05, 0.5 if seated else 0.2), stature, build, rng)
    pieces = [trunk]
    for side in (-1, 1):
        root = hip + (0, side * 0.052 * stature, 0)
        knee = root + 0.25 * stature * _towards(side * stride + thigh)
        ankle = knee + 0.25 * stature * _towards(side * stride - u(0, 0.1 + abs(stride))) + (0, side * u(0, 0.08), 0)
        shoulder, swing = neck + (0, side * 0.11 * stature * build**0.5, -0.03), -side * stride * u(0.3, 1)
        elbow = shoulder + 0.17 * stature * _towards(swing) + (0, side * u(0.01, 0.08), 0)
        hand = elbow + 0.2 * stature * _towards(swing + (u(0.8, 2.2) if rng.random() < 0.25 else u(0, 0.5)))
        pieces += [
            _limb(root, knee, ankle, 0.052 * stature * build),
            _limb(shoulder, elbow, hand, 0.032 * stature * build),
        ]
        pieces.append(cuboid(ankle - (0.07, 0.05, 0.04), ankle + (0.18, 0.05, 0.04)))
        if rng.random() < 0.12:
            pieces.append(cuboid(hand - (0.18, 0.06, 0.35), hand + (0.18, 0.06, 0)))
    if rng.random() < 0.2:
        pieces.append(tube(hip + (0, 0, 0.2), hip - (0, 0, u(0.2, 0.5)), 0.16 * build, 1.25))  # a coat or a skirt
    if rng.random() < 0.03:
        pieces.append(tube(neck + (0.1, 0, 0.3), neck + (0.1, 0, 0.5), 0.5, 0.1, Material.TRIM))  # an umbrella
    person = merge(pieces)
    return person.moved((0, 0, -person.corners[..., 2].min()))


def two_wheeler(motor: bool, rng: np.random.Generator) -> tuple[Mesh, np.ndarray, np.ndarray]:
    """A bicycle or a motorcycle, with the (3,) positions of its saddle and of its handlebar's middle."""
    u = rng.uniform
    radius, reach = (u(0.24, 0.32), u(0.62, 0.75)) if motor else (u(0.31, 0.36), u(0.5, 0.58))
    back, front, crank = np.array([-reach, 0, radius]), np.array([reach, 0, radius]), np.array([-0.1, 0, 0.29])
    saddle, bar = (
        np.array([-0.27, 0, u(0.75, 0.85) if motor else u(0.85, 1.02)]),
        np.array([u(0.25, 0.42), 0, u(0.95, 1.15)]),
    )
    grip = np.array([0, u(0.22, 0.36), 0])
    struts = [
        (back, saddle),
        (back, crank),
        (crank, saddle),
        (crank, bar),
        (saddle, bar),
        (front, bar),
        (bar - grip, bar + grip),
    ]
    pieces = [tube(start, end, 0.022, sides=4) for start, end in struts]
    pieces += [hoop(hub, radius, 0.07 if motor else 0.028) for hub in (back, front)]
    if motor:
        pieces.append(ellipsoid((-0.15, 0, 0.55), (0.75, u(0.17, 0.27), 0.28), Material.PAINT))
        pieces.append(ellipsoid((0.48, 0, 0.78), (0.2, 0.22, u(0.15, 0.4)), Material.PAINT))
    if rng.random() < 0.25:
        pieces.append(cuboid(back + (-0.2, -0.2, 0.15), back + (0.15, 0.2, u(0.45, 0.7))))
    return merge(pieces), saddle, bar


def cyclist(rng: np.random.Generator) -> Mesh:
    motor, stature = rng.random() < 0.25, float(rng.normal(1.72, 0.08))
    machine, saddle, bar = two_wheeler(motor, rng)
    hip, pedal = saddle + (0, 0, 0.07), rng.uniform(0, 2 * np.pi)
    trunk, neck = _trunk(hip, rng.uniform(0.1, 0.9), stature, rng.uniform(0.9, 1.3), rng)
    pieces = [machine, trunk]
    for side in (-1, 1):
        out = np.array([0, side * (1.4 if motor else 1), 0])
        foot = np.array([-0.1, 0, 0.33]) + 0.15 * out + (0 if motor else side * 0.17) * _towards(pedal)
        bend = np.sqrt(max((0.26 * stature) ** 2 - np.sum((hip - foot) ** 2) / 4, 0.003))
        knee = (hip + foot) / 2 + bend * _towards(1.85) + 0.09 * out
        elbow = (neck + bar) / 2 + 0.22 * out - (0.03, 0, 0.07)
        pieces += [_limb(hip + 0.09 * out, knee, foot, 0.09), _limb(neck + 0.16 * out, elbow, bar + 0.24 * out, 0.055)]
    return merge(pieces)
