"""One sweep of a street, with what weather and a real sensor do to it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from spac_core.common.labels import UNKNOWN, VEHICLES
from spac_core.geometry.boxes import Box
from spac_core.simulate.draws import log_uniform
from spac_core.simulate.lidar import mixed_pixel_errors, returned
from spac_core.simulate.mesh import Material, Mesh, merge
from spac_core.simulate.raycast import Hits, Target
from spac_core.simulate.shapes import Shape
from spac_core.simulate.street.layout import Street
from spac_core.simulate.street.rig import Rig, Sensor

GROUND, CLUTTER, NOISE = -1, -2, -3
"""The owners of points that are on no road user."""


class RoadUser(NamedTuple):
    shape: Shape
    pose: np.ndarray
    """(4, 4) in the world."""
    number: int
    """Stays with it as it moves."""

    @property
    def box(self) -> Box:
        return self.shape.box.transformed(self.pose)


class MeshGroup:
    """Meshes in the world that rays can be cast at, each with its owner: a road user's index, GROUND or CLUTTER."""

    def __init__(self, meshes: Sequence[tuple[Mesh, int]]) -> None:
        self.target = Target(merge(mesh for mesh, _ in meshes))
        self.owners = np.array([owner for _, owner in meshes])
        self.mesh_of_face = np.repeat(np.arange(len(meshes)), [len(mesh.corners) for mesh, _ in meshes])


@dataclass(frozen=True)
class Conditions:
    """By default a dry day, and a sensor without vices."""

    grass: float = 0.05
    """Its height, in metres."""
    wetness: float = 0.0
    """The share of the road that mirrors rays, which then seem to end under it."""
    plumes: float = 0.0
    """The share of vehicles that trail spray or exhaust."""
    speckle: float = 0.0
    """The share of rays that end on a raindrop or on dust."""
    mixed_pixels: bool = False

    @classmethod
    def random(cls, rng: Generator) -> Conditions:
        wet, cold, dusty, blurred = rng.random(4) < (0.2, 0.2, 0.15, 0.4)
        u = rng.uniform
        speckle = dusty * log_uniform(rng, 1e-4, 5e-3)
        return cls(log_uniform(rng, 0.02, 0.5), wet * u(0.02, 0.6), cold * u(0.1, 0.8), speckle, bool(blurred))


class Returns(NamedTuple):
    points: np.ndarray
    """(N, 3) metres in the world."""
    owners: np.ndarray
    """(N,) a road user's index, GROUND, CLUTTER or NOISE."""
    facing: np.ndarray
    """(N,) the cosine of each ray's angle of incidence."""


def scenery(street: Street, rng: Generator) -> list[tuple[Mesh, int]]:
    """The ground and the clutter. Each piece is stretched a little, so that no two are alike."""
    terrain, meshes = street.terrain, [(street.terrain.mesh(), GROUND)]
    for item in street.plan.placed:
        if item.shape.label == UNKNOWN:
            stretched = replace(item.shape.mesh, corners=item.shape.mesh.corners * (1, 1, rng.uniform(0.85, 1.2)))
            mesh = stretched.moved((item.x, item.y, float(terrain.level(item.y)) - 0.03), item.yaw)
            lift = (
                terrain.pose(item.x, item.y, 0)[2, 3]
                - terrain.relief.to_world(np.array([item.x, item.y, terrain.level(item.y)]), uneven=False)[2]
            )
            corners = terrain.relief.to_world(mesh.corners, uneven=False) + (0, 0, lift)
            meshes.append((replace(mesh, corners=corners), CLUTTER))
    return meshes


def road_users(street: Street, seconds: float = 0.0, around: tuple[float, float] = (0, np.inf)) -> list[RoadUser]:
    """Where each is after so many seconds, of those within so many metres of a place along the street."""
    users = []
    for number, item in enumerate(street.plan.placed):
        x = item.x + item.speed * seconds
        if item.shape.label != UNKNOWN and abs(x - around[0]) < around[1]:
            wheelbase = 0.6 * item.shape.box.size[0] * (item.shape.label in VEHICLES)
            users.append(RoadUser(item.shape, street.terrain.pose(x, item.y, item.yaw, wheelbase), number))
    return users


def meshes_of(users: Sequence[RoadUser]) -> list[tuple[Mesh, int]]:
    return [(user.shape.mesh.transformed(user.pose), index) for index, user in enumerate(users)]


def scan_street(
    groups: Sequence[MeshGroup],
    users: Sequence[RoadUser],
    rig: Rig,
    pose: np.ndarray,
    conditions: Conditions,
    rng: Generator,
    max_rays: int = 1_000_000,
) -> Returns:
    """What a rig sees from its (4, 4) pose in the world."""
    if rig.body:
        groups = [*groups, MeshGroup([(rig.body.transformed(pose), CLUTTER)])]
    limit = max_rays // len(rig.sensors)
    parts = [_scan(groups, sensor, pose @ sensor.mount, conditions, rng, limit) for sensor in rig.sensors]
    parts += [_plume(user.box, pose[:3, 3], rng) for user in users if _trails_plume(user, conditions, rng)]
    return Returns(*map(np.concatenate, zip(*parts, strict=True)))


def _cast(
    groups: Sequence[MeshGroup], origin: np.ndarray, rays: np.ndarray, through_glass: np.ndarray | bool = False
) -> tuple[Hits, np.ndarray]:
    """The nearest hits in any group, with the number of the mesh in place of the face; and their (R,) owners."""
    nearest, first = None, 0
    for group in groups:
        hits = group.target.cast(origin, rays, through_glass)
        hits, first = hits._replace(faces=first + group.mesh_of_face[hits.faces]), first + len(group.owners)
        if nearest:
            hits = Hits(*(np.where(hits.ranges < nearest.ranges, *pair) for pair in zip(hits, nearest, strict=True)))
        nearest = hits
    assert nearest is not None
    return nearest, np.concatenate([group.owners for group in groups])[nearest.faces]


def _scan(
    groups: Sequence[MeshGroup], sensor: Sensor, pose: np.ndarray, conditions: Conditions, rng: Generator, limit: int
) -> Returns:
    rays, errors = sensor.lidar.rays(rng, (-sensor.field_of_view / 2, sensor.field_of_view / 2), limit=limit)
    rays, origin = rays @ pose[:3, :3].T, pose[:3, 3]
    # A wide beam reports its axis, wherever within it the echo came from.
    actual = rays + (rng.random(rays.shape, np.float32) - 0.5) * (2 * sensor.lidar.divergence)
    hits, owners = _cast(groups, origin, actual, rng.random(len(rays)) < rng.uniform(0.5, 1))
    if conditions.mixed_pixels:
        errors += mixed_pixel_errors(hits.ranges.clip(max=1e3), rng)
    kept = np.flatnonzero(hits.ranges < sensor.ranges[1])
    hits = Hits(*(values[kept] for values in hits))
    rays, owners, ranges = rays[kept], owners[kept], hits.ranges + errors[kept]
    echoes = returned(hits, rng, hits.faces)

    leaves = np.flatnonzero(hits.materials == Material.LEAF)
    ranges[leaves] += rng.exponential(log_uniform(rng, 0.01, 0.15), len(leaves))
    grass = np.flatnonzero(hits.materials == Material.GRASS)
    patches = np.sin((rays[grass, :2] * ranges[grass, None]) @ rng.normal(0, 0.7, (2, 2))).prod(axis=1) ** 2
    blades = conditions.grass * (0.3 + 1.4 * patches) * rng.random(len(grass))
    ranges[grass] -= np.minimum(blades / np.abs(rays[grass, 2]).clip(0.02), 0.3 * ranges[grass])
    if conditions.wetness:
        road = np.flatnonzero(hits.materials == Material.ROAD)
        spots = origin + rays[road] * hits.ranges[road, None]
        puddles = np.sin(spots[:, :2] @ rng.normal(0, 0.6, (2, 3)) + rng.uniform(0, 7, 3)).mean(axis=1)
        wet = np.abs(puddles) < conditions.wetness / 2
        beyond = _cast(groups, spots[wet] + (0, 0, 0.05), rays[road[wet]] * (1, 1, -1))[0].ranges
        ranges[road[wet]], owners[road[wet]] = ranges[road[wet]] + beyond, NOISE
    # Paint mirrors a few rays too, which then end far behind it.
    ghosts = np.flatnonzero((hits.materials == Material.PAINT) & (rng.random(len(rays)) < 0.02 * conditions.wetness))
    ranges[ghosts], owners[ghosts] = ranges[ghosts] + rng.exponential(5, len(ghosts)), NOISE
    drops = np.flatnonzero(rng.random(len(rays)) < conditions.speckle)
    ranges[drops], owners[drops] = np.minimum(ranges[drops], rng.exponential(6, len(drops))), NOISE

    kept = np.flatnonzero(echoes & (ranges > sensor.ranges[0]) & (ranges < sensor.ranges[1]))
    return Returns(origin + rays[kept] * ranges[kept, None], owners[kept], hits.facing[kept])


def _trails_plume(user: RoadUser, conditions: Conditions, rng: Generator) -> bool:
    return bool(conditions.plumes) and user.shape.label in VEHICLES and rng.random() < conditions.plumes


def _plume(box: Box, viewer: np.ndarray, rng: Generator) -> Returns:
    """Spray or exhaust behind a vehicle."""
    count = int(min(log_uniform(rng, 30, 600) * (8 / max(np.linalg.norm(box.centre - viewer), 1)) ** 2, 600))
    spread = np.array([log_uniform(rng, 0.2, 1.2), log_uniform(rng, 0.15, 0.7), log_uniform(rng, 0.12, 0.45)])
    middle = (-box.size[0] / 2 - spread[0] * rng.uniform(0.8, 2.5), rng.normal(0, 0.4), rng.uniform(0.3, 0.9))
    points = box.from_local(rng.normal(middle, spread, (count, 3)) - (0, 0, box.size[2] / 2))
    return Returns(points, np.full(count, NOISE), np.zeros(count))
