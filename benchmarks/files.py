"""Reading cloud files against NumPy's own readers, and `spac complete` from start to end.

python benchmarks/files.py
"""

import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from spac_process import run_spac

from spac_core.io.cloud import Cloud
from spac_core.io.formats import read_cloud, write_cloud
from spac_core.pipeline import cut_crops
from spac_core.simulate.drive import simulate_drive

POINTS = 500_000


def seconds(function, *arguments):
    return min(timeit.repeat(partial(function, *arguments), number=1, repeat=3))


def reading(folder):
    points = np.random.default_rng(0).uniform(-50, 50, (POINTS, 3)).astype(np.float32)
    for suffix in ("npy", "pcd", "ply"):
        write_cloud(Cloud(points), folder / f"cloud.{suffix}")
    np.savetxt(folder / "cloud.xyz", points, "%.3f")
    (folder / "commas.csv").write_text((folder / "cloud.xyz").read_text().replace(" ", ";").replace(".", ","))
    binary, text = seconds(np.load, folder / "cloud.npy"), seconds(np.loadtxt, folder / "cloud.xyz")
    print(f"{POINTS:,} points      ms  times np.load or np.loadtxt")
    for name in ("cloud.npy", "cloud.pcd", "cloud.ply", "cloud.xyz", "commas.csv"):
        taken = seconds(read_cloud, folder / name)
        print(f"{name:<14}{1000 * taken:8.0f}{taken / (text if name[-3:] in ('xyz', 'csv') else binary):8.1f}")


def completing(folder):
    crops = [frame.crops.take(crop.rows) for frame in simulate_drive(80) for crop in cut_crops(frame.crops).crops]
    for number, crop in enumerate(crops):
        write_cloud(crop, folder / "crops" / f"{number}.pcd")
    (folder / "corrupt.pcd").write_text("FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nPOINTS 4000000000\nDATA binary\n")
    print("spac complete  seconds  peak MB")
    for title, path in (("a corrupt file", "corrupt.pcd"), ("1 crop", "crops/0.pcd"), (f"{len(crops)} crops", "crops")):
        taken, memory = run_spac("complete", folder / path, "--out", folder / "out", check=path != "corrupt.pcd")
        print(f"{title:<14}{taken:8.2f}{memory:9.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        reading(Path(scratch))
        completing(Path(scratch))
