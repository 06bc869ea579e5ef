"""Real crops and sweeps from KITTI's raw drive 0005, under $SPAC_DATA."""

import os
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spac_core.geometry.boxes import yaw_rotation


def data_folder():
    if not os.environ.get("SPAC_DATA"):
        raise SystemExit("set SPAC_DATA to the folder of test data: see docs/development.md")
    return Path(os.environ["SPAC_DATA"])


def crop_columns(name):
    """The arrays of a set under crops/, with `points` and `surface` as lists of clouds."""
    with np.load(data_folder() / f"crops/{name}.npz") as archive:
        data = dict(archive)
    return data | {k: np.split(data[k].astype(np.float32), data[f"{k}_offsets"][1:-1]) for k in ("points", "surface")}


def shuffled_crops(label):
    crops, labels = itemgetter("points", "label")(crop_columns("kitti"))
    return [crops[index] for index in np.random.default_rng(0).permutation(np.flatnonzero(labels == label))]


def tracked_crops(objects, frames=20):
    """Successive frames of that many vehicles: the drive's tracks, repeated at other bearings."""
    crops, labels, names, moments = itemgetter("points", "label", "object", "frame")(crop_columns("kitti"))
    tracks = [np.flatnonzero((names == name) & (labels == "vehicle")) for name in np.unique(names)]
    tracks = [rows[np.argsort(moments[rows])] for rows in tracks if len(rows) >= frames]
    # The best seen stretch of each, since a crop that is passed through would flatter the time.
    windows = [sliding_window_view(rows, frames) for rows in tracks]
    tracks = [max(each, key=lambda rows: min(len(crops[row]) for row in rows)) for each in windows]
    turns = [yaw_rotation(2 * np.pi * number / objects).astype(np.float32) for number in range(objects)]
    return there_and_back(
        [[crops[tracks[i % len(tracks)][frame]] @ turn for i, turn in enumerate(turns)] for frame in range(frames)]
    )


def sweeps(count=None):
    """Successive (N, 4) sweeps of x, y, z and intensity."""
    paths = sorted(data_folder().glob("kitti_raw/**/*.bin"))[:count]
    return there_and_back([np.fromfile(path, np.float32).reshape(-1, 4) for path in paths])


def there_and_back(frames):
    """So that nothing jumps when they are played in a loop."""
    return frames + frames[-2:0:-1]
