"""The parts model's speed, its meshes and its edits: python benchmarks/parts.py [speed] [meshes] [edits]

Uses the apollo crops under SPAC_DATA. One unit is a 1024 x 1024 float32 matrix product in the same run.
"""

import resource
import sys
from functools import partial

import numpy as np
import torch
from baselines import median_seconds, unit_seconds
from drives import real_crops
from scipy.spatial import KDTree

from spac_core import Completer
from spac_core.editing import Editor
from spac_core.meshing import mesh_completion

DENSE = 1000
"""Points in a crop."""


def dense_cars():
    """The densest crop of each car that has a dense one, and its true surface."""
    densest = {seen.id: seen for seen in sorted(real_crops("apollo"), key=lambda seen: len(seen.points))}
    return [(seen.points, seen.box.from_local(seen.surface)) for seen in densest.values() if len(seen.points) >= DENSE]


def speed(cars):
    completer, crops, unit = Completer.load("parts", "cpu"), [crop for crop, _ in cars], unit_seconds()
    print(f"{torch.get_num_threads()} threads, 1 unit = {1e3 * unit:.1f} ms")
    for objects, points in ((1, 2048), (16, 2048), (1, 16_384), (1, 300_000)):
        job = partial(completer.complete, crops[:objects], points=points)
        taken, memory = median_seconds(job, 3) / objects, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{objects:3} x {points:7,} points: {taken / unit:7.2f} units each, peak memory {memory:.0f} MB")
    for points, limit in ((2048, 1024), (2048, 300_000), (16_384, 300_000)):
        job = partial(mesh_completion, completer.complete(crops[:1], points=points)[0], max_points=limit)
        print(f"mesh of at most {limit:7,} of {points:6,} generated points: {median_seconds(job) / unit:.1f} units")


def meshes(cars):
    import open3d

    for weights in ("parts", "lidar"):
        completer, shares = Completer.load(weights, "cpu"), []
        for crop, truth in cars:
            surface, scene = (
                mesh_completion(completer.complete([crop], points=16_384)[0]),
                open3d.t.geometry.RaycastingScene(),
            )
            scene.add_triangles(surface.vertices.astype(np.float32), surface.triangles.astype(np.uint32))
            shares.append(np.mean(scene.compute_distance(truth.astype(np.float32)).numpy() < 0.15))
        print(
            f"{weights}: true surface within 15 cm of the mesh, over {len(shares)} cars: mean {np.mean(shares):.3f},",
            end=" ",
        )
        print(f"median {np.median(shares):.3f}, least {min(shares):.3f}")


def edits(cars):
    editor = Editor(device="cpu")
    encoded = [editor.encode(crop) for crop, _ in cars[:10]]
    for part, name in enumerate(editor.part_names):
        moves = []
        for source, target in zip(encoded[::2], encoded[1::2], strict=True):
            before, after = (editor.blend(source, target, amount, name, 8192) for amount in (0, 1))
            groups = ((before.part == part, after.part == part), (before.part != part, after.part != part))
            moved = [KDTree(before.points[old]).query(after.points[new])[0].mean() for old, new in groups]
            moves.append(np.array(moved) / source.box.size[0])
        print("{}: it moves by {:.2%} of the car's length, and the others by {:.2%}".format(name, *np.mean(moves, 0)))


if __name__ == "__main__":
    chosen = dense_cars()
    for measure in (speed, meshes, edits):
        if measure.__name__ in sys.argv or len(sys.argv) == 1:
            measure(chosen)
