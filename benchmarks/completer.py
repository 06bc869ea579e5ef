"""Time `Completer.complete`, everything included, in units: python benchmarks/completer.py [--device cuda]

Uses the real crops under SPAC_DATA. One unit is a 1024 x 1024 float32 matrix product on the CPU, in the same run.
"""

import argparse
import os
import resource
import statistics
import time
from pathlib import Path

import numpy as np
import torch

from spac_core import Completer


def seconds(job, repeats=21):
    job()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def real_crops(label):
    with np.load(Path(os.environ["SPAC_DATA"], "crops/kitti.npz")) as archive:
        crops = np.split(archive["points"].astype(np.float32), archive["points_offsets"][1:-1])
        return [
            crops[index] for index in np.random.default_rng(0).permutation(np.flatnonzero(archive["label"] == label))
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    completer = Completer.load(device=parser.parse_args().device)
    cars = real_crops("vehicle")
    # Only crops that get completed count: one that is passed through would flatter the time.
    cars = [crop for crop, result in zip(cars, completer.complete(cars), strict=True) if result.refusal is None]
    rng = np.random.default_rng(0)
    dense = (rng.choice(max(cars, key=len), 500_000) + rng.normal(0, 0.01, (500_000, 3))).astype(np.float32)
    jobs = {
        "1 vehicle": cars[:1],
        "32 vehicles": cars[:32],
        "320 vehicles": cars[:320],
        "100 crops of clutter": real_crops("clutter")[:100],
        "1 vehicle of 500,000 points": [dense],
    }
    matrix = torch.randn(1024, 1024)
    unit = seconds(lambda: matrix @ matrix, 51)
    print(f"{completer.device}, {torch.get_num_threads()} threads, 1 unit = {1e3 * unit:.1f} ms")
    for name, crops in jobs.items():
        taken = seconds(lambda crops=crops: completer.complete(crops))
        print(f"{name:30}{1e3 * taken:8.1f} ms{taken / unit:8.2f} units")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
