"""One crop of one shape, with what a real sensor and a real segmenter do to it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from spac_core.geometry.boxes import Box, yaw_rotation
from spac_core.simulate.lidar import Lidar, mixed_pixel_errors, returned
from spac_core.simulate.raycast import Target
from spac_core.simulate.shapes import Shape

_MAX_RAYS = 2500


@dataclass(frozen=True, eq=False)
class Subject:
    """A shape that is ready to be scanned."""

    shape: Shape
    target: Target

    @classmethod
    def of(cls, shape: Shape) -> "Subject":
        return cls(shape, Target(shape.mesh))


@dataclass(frozen=True, eq=False)
class SimulatedCrop:
    """Metres, in the sensor's frame."""

    points: np.ndarray
    """(N, 3); a shape that is hidden or out of view gives none."""
    box: Box


def scan(subject: Subject, neighbours: Sequence[Subject], rng: Generator) -> SimulatedCrop:
    """Scan from a random place with a random LiDAR. One of the `neighbours` may stand in the way."""
    box, lidar = subject.shape.box, Lidar.random(rng)
    sensor = _viewpoint(subject.shape, rng)
    # Slopes and a leaning mount tilt the sensor against the shape's ground.
    lean = rng.normal(0, np.radians(4 if rng.random() < 0.15 else 1.2), 2)
    axes = Rotation.from_rotvec([*lean, 0]).as_matrix()
    blockers = (
        [_park(neighbours[int(rng.integers(len(neighbours)))], box, sensor, rng)]
        if neighbours and rng.random() < 0.3
        else []
    )

    first, *others = (_returns(subject, blockers, lidar, origin, axes, rng) for origin in _origins(sensor, rng))
    points = np.concatenate([first, *(other + rng.normal(0, (0.05, 0.03, 0.02)) for other in others)])  # misaligned
    points = points[_segmented(points, subject.shape, rng)]
    if len(points) > 3:
        points = _with_strays(points[_unhidden(points, sensor, rng)], sensor, rng)
    return SimulatedCrop((points - sensor) @ axes, Box((box.centre - sensor) @ axes, box.size, axes.T))


def _viewpoint(shape: Shape, rng: Generator) -> np.ndarray:
    u = rng.uniform
    in_traffic = shape.label != "unknown" and rng.random() < 0.3
    bearing = rng.choice([0, np.pi]) + rng.normal(0, 0.2) if in_traffic else u(0, 2 * np.pi)
    direction = np.array([np.cos(bearing), np.sin(bearing)])
    outline = 1 / np.max(np.abs(direction) / (shape.box.size[:2] / 2))
    distance = outline + (u(0.7, 6) if rng.random() < 0.1 else 4 + 76 * rng.beta(1.1, 2.6))
    height = u(1.5, 2.3) if rng.random() < 0.6 else 0.3 * 20 ** u()
    return np.array([*direction * distance, max(0.3, height + distance * rng.normal(0, 0.012))])


def _origins(sensor: np.ndarray, rng: Generator) -> list[np.ndarray]:
    """Most crops come from one sweep; some merge several sensors, or several moments."""
    draw = rng.random()
    if draw < 0.86:
        return [sensor]
    if draw < 0.9:
        return [sensor, np.maximum(sensor + rng.normal(0, (0.8, 0.8, 0.5)), (-np.inf, -np.inf, 0.3))]
    turns = rng.normal(0, rng.choice([0.1, 0.5, 2.0]), 2)
    return [sensor, *(yaw_rotation(turn) @ sensor * (*[rng.uniform(1, 1.6)] * 2, 1) for turn in turns)]


def _park(neighbour: Subject, box: Box, sensor: np.ndarray, rng: Generator) -> tuple[Subject, Box]:
    """Place a neighbour on the sensor's side: in the same queue, in the next bay, or somewhere between."""
    clear = (box.size + neighbour.shape.box.size)[:2] / 2
    towards, yaw = np.sign(sensor[:2]), rng.choice([0, np.pi]) + rng.normal(0, 0.05)
    places = [
        towards * (clear[0] + rng.uniform(0.3, 3), rng.normal(0, 0.3)),
        towards * (rng.normal(0, 0.6), clear[1] + rng.uniform(0.4, 1.5)),
        sensor[:2] * rng.uniform(0.3, 0.8) + rng.normal(0, 1.5, 2),
    ]
    place = places[rng.integers(3)]
    if (np.abs(place) < clear).all():
        place = places[0]
    return neighbour, Box.from_yaw([*place, 0], neighbour.shape.box.size, yaw)


def _returns(
    subject: Subject,
    blockers: list[tuple[Subject, Box]],
    lidar: Lidar,
    origin: np.ndarray,
    axes: np.ndarray,
    rng: Generator,
) -> np.ndarray:
    """(N, 3) returns from the shape, its blockers and the ground around it, in the shape's frame."""
    box = subject.shape.box
    frame = axes @ yaw_rotation(np.arctan2(-origin[1], -origin[0]))
    corners = (Box(box.centre, box.size + 0.6).corners() - origin) @ frame
    azimuths = np.arctan2(corners[:, 1], corners[:, 0])
    distances = np.hypot(corners[:, 0], corners[:, 1])
    nearest = max(np.linalg.norm((np.abs(origin[:2]) - box.size[:2] / 2).clip(0)), 0.1)
    elevations = np.arctan2(corners[:, 2], [distances, np.full(8, nearest)])
    rays, errors = lidar.rays(rng, (azimuths.min(), azimuths.max()), (elevations.min(), elevations.max()), _MAX_RAYS)
    if not len(rays):
        return rays
    rays = rays @ frame.T

    # A wide beam reports its axis, wherever within it the echo came from.
    actual = rays + rng.uniform(-lidar.divergence, lidar.divergence, rays.shape)
    through_glass = rng.random(len(rays)) < (rng.uniform(0.6, 1) if rng.random() < 0.7 else 0)
    hits = subject.target.cast(origin, actual, through_glass)
    ground = origin[2] / np.maximum(-rays[:, 2], 1e-6)
    ranges, echoes = np.minimum(hits.ranges, ground), returned(hits, rng) | (ground < hits.ranges)
    for blocker, place in blockers:
        blocked = blocker.target.cast(place.to_local(origin), actual @ place.rotation, through_glass).ranges
        ranges = np.minimum(ranges, blocked)

    if rng.random() < 0.3:
        errors = errors + mixed_pixel_errors(ranges, rng)

    points = origin + rays[echoes] * (ranges + errors)[echoes, None]
    # The shape moves while the sensor sweeps across it.
    seconds = (rays[echoes] @ frame[:, 1]) / (2 * np.pi * 10)
    points[:, 0] += seconds * rng.normal(0, 8)
    return np.asarray(points)


def _segmented(points: np.ndarray, shape: Shape, rng: Generator) -> np.ndarray:
    """(N,) the points that a detector's box or a clustering keeps, once most of the ground is gone."""
    u, box = rng.uniform, shape.box
    low, high = box.centre - box.size / 2 - u(0.03, 0.3), box.centre + box.size / 2 + u(0.03, 0.3)
    if rng.random() < 0.15:  # a loose or tight box
        low, high = low + rng.normal(0, 0.07, 3) * box.size, high + rng.normal(0, 0.07, 3) * box.size
    if shape.label == "unknown" and rng.random() < 0.5:  # clustering breaks large things into pieces of any size
        solid = points[((points > low) & (points < high)).all(axis=1) & (points[:, 2] > 0.3)]
        seed, reach = rng.choice(solid) if len(solid) else box.centre, 0.2 * 16 ** rng.random(3)
        low, high = np.maximum(low, seed - reach - (0, 0, rng.choice([0, 9]))), np.minimum(high, seed + reach)
    floor = u(-0.1, 0.05) if rng.random() < 0.12 else u(0.08, 0.35)
    above_ground = points[:, 2] > floor + points[:, :2] @ rng.normal(0, 0.015, 2)
    return np.asarray(((points > low) & (points < high)).all(axis=1) & above_ground)


def _unhidden(points: np.ndarray, sensor: np.ndarray, rng: Generator) -> np.ndarray:
    """(N,) the points not behind a corner, a low wall, a post or a bush, nor cut off by the field of view."""
    u, offsets = rng.uniform, points - sensor
    distances = np.hypot(offsets[:, 0], offsets[:, 1])
    image = np.stack([offsets[:, :2] @ (sensor[1], -sensor[0]), offsets[:, 2]]) / distances
    across, up = (image - image.min(axis=1, keepdims=True)) / (np.ptp(image, axis=1)[:, None] + 1e-9)
    across = across if rng.random() < 0.5 else 1 - across
    hidden = [
        (0.2, across < u(0.1, 0.7)),
        (0.12, up < u(0.1, 0.65) + rng.normal(0, 0.2) * (across - 0.5)),
        (0.03, up > u(0.5, 0.9)),
        (0.1, np.abs(across - u()) < u(0.02, 0.2)),
        (0.1, np.hypot(across - u(), up - u(0, 0.7)) < u(0.15, 0.5)),
    ]
    keep = np.ones(len(points), dtype=bool)
    for chance, mask in hidden:
        if rng.random() < chance:
            keep &= ~mask
    return keep


def _with_strays(points: np.ndarray, sensor: np.ndarray, rng: Generator) -> np.ndarray:
    """Add echoes that trail behind edges, exhaust and spray, or a piece of something that stands close by."""
    draw = rng.random()
    if draw > 0.25 or not len(points):
        return points
    count = 1 + rng.binomial(min(len(points), 600), 0.02)
    seeds = points[rng.integers(len(points), size=count)]
    if draw < 0.12:
        rays = seeds - sensor
        strays = seeds + rays / np.linalg.norm(rays, axis=1, keepdims=True) * rng.exponential(0.25, (count, 1))
    elif draw < 0.2:
        strays = seeds + rng.normal(0, rng.choice([0.15, 0.3, 1.0]), seeds.shape)
    else:
        strays = seeds[0] + rng.normal(0, (0.4, 0.4, 0.1)) + rng.normal(0, (0.08, 0.08, 0.35), (2 * count, 3))
    return np.concatenate([points, strays])
