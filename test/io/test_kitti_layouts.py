"""One small scene in each of KITTI's layouts: a car 10 m ahead and 3 m to the left, turned 0.3 rad to the left."""

import numpy as np
import pytest

from spac_core import Box
from spac_core.io.kitti import open_kitti

CAR = Box.from_yaw((10, 3, -1), (4, 2, 1.5), 0.3)
ROW = f"Car 0 0 0 0 0 0 0 1.5 2 4 -3 1.75 9.5 {-0.3 - np.pi / 2}\n"
IGNORED = "DontCare -1 -1 -10 0 0 0 0 -1 -1 -1 -1000 -1000 -1000 -10\n"
TO_CAMERA, IDENTITY = "0 -1 0 0 0 0 -1 0 1 0 0 -0.5", "1 0 0 0 1 0 0 0 1"
TO_VELODYNE = "1 0 0 -1 0 1 0 0 0 0 1 0"
POSE = "<item><tx>10</tx><ty>3</ty><tz>-1.75</tz><rz>0.3</rz></item>"
OXTS = [f"{49 + number * 1e-5} 8 100 0 0 {np.pi / 2}\n" for number in range(3)]

LAYOUTS = {
    "raw": {
        "day/drive/velodyne_points/data/0000000000.bin": None,
        "day/drive/velodyne_points/data/0000000002.bin": None,
        "day/drive/velodyne_points/timestamps.txt": "1970-01-01 00:00:00.100000000\n\n1970-01-01 00:00:00.300000000\n",
        "day/drive/oxts/data/0000000000.txt": OXTS[0],
        "day/drive/oxts/data/0000000002.txt": OXTS[2],
        "day/calib_imu_to_velo.txt": f"calib_time: 25-May-2012 16:47:16\nR: {IDENTITY}\nT: -1 0 0\n",
        "day/drive/tracklet_labels.xml": "<a><tracklets><item><objectType>Van</objectType><h>1.5</h><w>2</w><l>4</l>"
        f"<first_frame>2</first_frame><poses>{POSE}</poses></item></tracklets></a>",
    },
    "tracking": {
        "training/velodyne/0007/000000.bin": None,
        "training/velodyne/0007/000002.bin": None,
        "training/label_02/0007.txt": f"0 -1 {IGNORED}2 0 {ROW}",
        "training/calib/0007.txt": f"R_rect {IDENTITY}\nTr_velo_cam {TO_CAMERA}\nTr_imu_velo {TO_VELODYNE}\n",
        "training/oxts/0007.txt": "".join(OXTS),
    },
    "object": {
        "velodyne/000000.bin": None,
        "velodyne/000002.bin": None,
        "label_2/000002.txt": ROW + IGNORED,
        "calib/000002.txt": f"R0_rect: {IDENTITY}\nTr_velo_to_cam: {TO_CAMERA}\n\n",
    },
}


def write(folder, files):
    body = CAR.from_local(np.random.default_rng(0).uniform(-0.3, 0.3, (50, 3)) * CAR.size)
    points = np.concatenate([body, [(10, 3, -1.7), (30, 0, 0)]])
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode() if text else np.insert(points, 3, 0.5, axis=1).astype("f4").tobytes())


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_scene(tmp_path, layout):
    write(tmp_path, LAYOUTS[layout])
    first, last = open_kitti(tmp_path)
    assert (first.labels, len(first.crops), len(last.sweep), len(last.crops)) == ([], 0, 52, 50)
    assert [(label.label, label.id) for label in last.labels] == [("vehicle", "0")]
    np.testing.assert_allclose(last.labels[0].box.corners(), CAR.corners(), atol=1e-9)
    if layout != "object":
        assert (first.stamp, last.stamp) == (10**8, 3 * 10**8)
        # Two steps of 1e-5 degrees north, facing north, with the Velodyne a metre ahead of the IMU.
        np.testing.assert_allclose((last.pose @ last.mount)[:3, 3], (0, 2.226 + 1, 0), atol=1e-3)


def test_the_choices_are_listed(tmp_path):
    with pytest.raises(ValueError, match="neither velodyne_points"):
        open_kitti(tmp_path)
    write(tmp_path, LAYOUTS["tracking"] | {"training/velodyne/0008/000000.bin": None})
    with pytest.raises(ValueError, match="--sequence: 0007 0008"):
        open_kitti(tmp_path)
    assert len(open_kitti(tmp_path, "7")) == 2
