"""Project the time of KITTI's MMD, 2,401 outputs against 5,927 cars, from a part of it: python benchmarks/mmd.py

The cars are ShapeNetPart's under SPAC_DATA, filled in to 16,384 points. The outputs are other cars, with noise.
"""

import argparse
import math
import os
import time
from functools import partial
from operator import matmul
from pathlib import Path

import numpy as np
import torch
from scipy import sparse
from scipy.spatial import KDTree

from spac_core.evaluate.bounds import SOURCE_POINTS_AT_ONCE, TARGETS_AT_ONCE, Grid, lower_bounds
from spac_core.evaluate.matching import best_match
from spac_core.evaluate.metrics import cd_l2

OUTPUTS, REFERENCES, POINTS = 2401, 5927, 16_384


def seconds(job):
    """Of processor time."""
    start = time.process_time()
    job()
    return time.process_time() - start


def cars(count, rng):
    with np.load(Path(os.environ["SPAC_DATA"], "shapenetpart/02958343.npz")) as archive:
        shapes = np.split(archive["millis"].T / 1000, archive["offsets"][1:-1])
    for points in shapes[:count]:
        near = KDTree(points).query(points, 6)[1][rng.integers(len(points), size=POINTS)]
        yield np.einsum("ij,ijk->ik", rng.dirichlet([0.3] * 6, POINTS), points[near]).astype(np.float32)


def bounding_seconds(clouds):
    """Both ways, on one thread: weights for each source, a field for each target in each group, and their products."""
    some, grid, rows, fields = clouds[:TARGETS_AT_ONCE], Grid(clouds), [], []
    weights = seconds(lambda: rows.extend(grid.weights(cloud)[0] for cloud in some)) / len(some)
    field = seconds(lambda: fields.extend(map(grid.field, some))) / len(some)
    pair = seconds(partial(matmul, sparse.vstack(rows, "csr"), np.stack(fields, axis=1))) / len(some) ** 2
    return sum(
        sources * weights
        + targets * math.ceil(sources * POINTS / SOURCE_POINTS_AT_ONCE) * field
        + sources * targets * pair
        for sources, targets in ((OUTPUTS, REFERENCES), (REFERENCES, OUTPUTS))
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--outputs", type=int, default=24)
    parser.add_argument("--references", type=int, default=1400)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    torch.set_num_threads(1)
    library = list(cars(options.references + options.outputs, rng))
    outputs = [library.pop() + rng.normal(0, 0.005, (POINTS, 3)).astype(np.float32) for _ in range(options.outputs)]

    bounds = list(zip(outputs, lower_bounds(outputs, library), lower_bounds(library, outputs).T, strict=True))
    matches = []
    best_match(outputs[0], library, *bounds[0][1:])
    search = seconds(lambda: matches.extend(best_match(output, library, *ways) for output, *ways in bounds))
    # Its share of the library that a search must look at falls as the library grows, so this errs on the slow side.
    scale = OUTPUTS * REFERENCES / len(outputs) / len(library)
    exact = []
    brute = seconds(lambda: exact.extend(cd_l2(outputs[0], car) for car in library)) * len(outputs) * scale
    print(f"first output: pruned {matches[0].distance:.6f}, brute force {min(exact):.6f}")
    bounding = bounding_seconds(library)
    print(f"processor time: bounds {bounding / 60:.0f} min, search at most {search * scale / 60:.0f} min")
    print(f"every pair, with the same nearest-point kernel: {brute / 3600:.0f} h")


if __name__ == "__main__":
    main()
