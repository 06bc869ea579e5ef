import contextlib
import csv
import struct
from pathlib import Path

import lzf
import numpy as np
import pytest

from spac_core.io.cloud import Cloud
from spac_core.io.formats import read_cloud, write_cloud
from spac_core.io.formats.naming import name_outputs

POINTS = np.array([[1.5, -2.25, 3.125], [4.5, 5.5, -6.75]], np.float32)
PCD = "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH 2\nHEIGHT 1\nDATA {}\n"
PLY = (
    "ply\nformat {} 1.0\ncomment element x\nelement vertex 2\nproperty float x\nproperty float y\nproperty float32 z\n"
)
FACES = "element face 1\nproperty list uchar int vertex_indices\nend_header\n"
ROWS = "1.5 -2.25 3.125\n4.5 5.5 -6.75\n"
PACKED = lzf.compress(POINTS.T.tobytes(), 100)

SAME = {
    "ascii.pcd": PCD.format("ascii") + ROWS,
    "binary.pcd": PCD.format("binary").encode() + POINTS.tobytes() + bytes(4000),
    "packed.pcd": PCD.format("binary_compressed").encode() + struct.pack("<II", len(PACKED), 24) + PACKED,
    "mesh.ply": (PLY.format("ascii") + FACES + ROWS + "3 0 1 0\n").replace("\n", "\r\n"),
    "old_mac.pcd": (PCD.format("ascii") + ROWS).replace("\n", "\r"),
    "old_mac.ply": (PLY.format("ascii") + FACES + ROWS).replace("\n", "\r"),
    "edited.pcd": "\ufeff# data from a car\r\n\r\n" + PCD.format("ascii").lower() + ROWS,
    "big_endian.PLY": (PLY.format("binary_big_endian") + FACES).encode() + POINTS.astype(">f4").tobytes(),
    "kitti.bin": np.column_stack([POINTS, [0.1, 0.2]]).astype("<f4").tobytes(),
    "nuscenes.bin": np.column_stack([POINTS, [9, 9], [1, 31]]).astype("<f4").tobytes(),
    "bare.xyz": ROWS + "nan nan nan\n",
    "cloudcompare.txt": "//X Y Z\r\n2\r\n" + ROWS,
    "commas_in_spaces.txt": ROWS.replace(".", ","),
    "excel.csv": "\ufeffsep=;\r\nA car;;;\r\nX [m];Y [m];Z [m];\r\n1,5;-2,25;3,125;\r\n;;;\r\n4,5;5,5;-6,75;\r\n",
    "quoted.csv": '"x","y","z"\n"1,5","-2,25","3,125"\n"4,5","5,5","-6,75"\n',
    "pandas.csv": ",label,z,y,x\n0,car,3.125,-2.25,1.5\n1,car,-6.75,5.5,4.5\n2,car,,1,1\n",
    "empty_column.csv": "x,y,z,note\n1.5,-2.25,3.125,\n4.5,5.5,-6.75,\n",
    "tabs.txt": "# made 2024 01 02\nx\ty\tz\n" + ROWS.replace(" ", "\t"),
    "missing.csv": "x,y,z\nn/a,1,1\n1.5,\N{MINUS SIGN}2.25,3.125\nNA,1,#N/A\n4.5,5.5,-6.75\n",
    "survey.csv": "id, Northing, Easting, Elevation\n1, -2.25, 1.5, 3.125\n2, 5.5, 4.5, -6.75\n",
}
REFUSED = {
    "short.pcd": (PCD.format("binary").encode() + bytes(20), "claims 2 points, but the file holds 1"),
    "long.pcd": (PCD.format("ascii") + ROWS * 2, "holds 4"),
    "huge.pcd": ("POINTS 4000000000\n" + PCD.format("ascii") + ROWS, "4,000,000,000"),
    "bomb.pcd": (
        b"POINTS 300000000\n" + PCD.format("binary_compressed").encode() + struct.pack("<III", 4, 36 * 10**8, 0),
        "does not hold",
    ),
    "empty.pcd": ("", "no PCD header"),
    "short.ply": (PLY.format("binary_little_endian") + FACES, "truncated"),
    "odd.bin": (bytes(17), "truncated"),
    "three_floats.bin": (np.tile(POINTS, (2, 1)).tobytes(), "its rows are not float32"),
    "text.npy": (ROWS, "not a NumPy array"),
    "unnamed.csv": ("id,a,b,c\n1,2,3,4\n", "which columns"),
    "commas_twice.csv": ("x,y,z\n1,5,2,5,3,5\n", "6 columns"),
    "thousands.csv": ("x;y;z\n456,026.187;1;2\n", "both points and commas"),
    "ragged.xyz": (ROWS + "1 2\n", "'1 2' has 2 values"),
    "no_z.csv": ("intensity,x,y\n7,1,2\n", "x, y and z once each"),
    "first_row_spoilt.csv": ("x,y,z\n1,two,3\n1,2,3\n", "'1,two,3' is not numbers"),
    "empty_z.csv": ("ring,x,y,z\n7,1,2,\n", "has no values"),
    "words.txt": ("nothing here\n", "three numbers"),
    "utf16.csv": (ROWS.encode("utf-16"), "UTF-8"),
    "cloud.e57": ("", "suffix"),
}


def saved(folder, name, content):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize("name", SAME)
def test_every_way_of_saving_gives_the_same_points(tmp_path, name):
    np.testing.assert_array_equal(read_cloud(saved(tmp_path, name, SAME[name])).points, POINTS, strict=True)


@pytest.mark.parametrize("name", REFUSED)
def test_bad_files_are_refused_with_the_cause(tmp_path, name):
    content, cause = REFUSED[name]
    with pytest.raises(ValueError, match=cause):
        read_cloud(saved(tmp_path, name, content))


@pytest.mark.parametrize("name", [*SAME, "table.npy"])
def test_damage_raises_only_value_errors(tmp_path, name):
    np.save(tmp_path / "table.npy", POINTS)
    sound = (saved(tmp_path, name, SAME[name]) if name in SAME else tmp_path / name).read_bytes()[:400]
    rng = np.random.default_rng(0)
    for _ in range(150):
        data = bytearray(sound)
        place = rng.integers(len(data))
        data[place : place + rng.choice([0, 1, 1, 5, 1000])] = rng.choice(
            [rng.bytes(1), b"9" * 12, b"-", b"\n", b'"', b" "]
        )
        with contextlib.suppress(ValueError):
            assert np.isfinite(read_cloud(saved(tmp_path, name, bytes(data))).points).all()


def test_arrays_are_never_unpickled_or_guessed_at(tmp_path):
    for array, cause in (
        (np.array([{}]), "not a NumPy array"),
        (np.ones((3, 500)), "row"),
        (np.ones((3, 40)), "transpose"),
    ):
        np.save(tmp_path / "a.npy", array)
        with pytest.raises(ValueError, match=cause):
            read_cloud(tmp_path / "a.npy")


@pytest.mark.parametrize("suffix", [".pcd", ".ply", ".npy"])
def test_map_coordinates_and_fields_are_written_exactly(tmp_path, suffix):
    points = POINTS + np.array([456000.0001, 5428000.0001, 100])
    write_cloud(Cloud(points, {"intensity": np.array([3, 200], np.uint8)}), tmp_path / f"a{suffix}")
    cloud = read_cloud(tmp_path / f"a{suffix}")
    np.testing.assert_array_equal(cloud.points, points)
    assert cloud.fields["intensity"].tolist() == [3, 200]


def test_map_coordinates_in_text_keep_their_millimetres(tmp_path):
    rows = "456026.187 5428007.851 114.174\n" * 2
    for name, content in (("a.xyz", rows), ("a.pcd", PCD.format("ascii") + rows)):
        assert read_cloud(saved(tmp_path, name, content)).points[0, 1] == 5428007.851


@pytest.mark.parametrize("suffix", [".pcd", ".ply"])
def test_open3d_agrees_both_ways(tmp_path, suffix):
    open3d = pytest.importorskip("open3d")
    rng, path = np.random.default_rng(0), tmp_path / f"a{suffix}"
    cloud = Cloud(rng.integers(-99, 99, (500, 3)).astype(np.float32) / 4, {"ring": rng.integers(0, 64, 500, np.uint8)})
    write_cloud(cloud, path)
    theirs = open3d.t.io.read_point_cloud(str(path))
    np.testing.assert_array_equal(theirs.point.positions.numpy(), cloud.points)
    for options in ({}, {"write_ascii": True}, {"compressed": True}):
        open3d.t.io.write_point_cloud(str(path), theirs, **options)
        np.testing.assert_array_equal(read_cloud(path).points, cloud.points)
        np.testing.assert_array_equal(read_cloud(path).fields["ring"], cloud.fields["ring"])


def test_outputs_never_share_a_name():
    inputs = [Path(name) for name in ("a/car.pcd", "b/CAR.pcd", "a/car.csv", "a/car_2.pcd", "a/car.npy")]
    names = [path.name for path in name_outputs(inputs, Path("out")).values()]
    assert names == ["car.pcd", "CAR_3.pcd", "car_4.pcd", "car_2.pcd", "car.npy"]


def test_files_as_tools_write_them(data_dir):
    with (data_dir / "formats" / "expected.tsv").open() as table:
        for name, count, *mean in list(csv.reader(table, delimiter="\t"))[1:]:
            points = read_cloud(data_dir / "formats" / name).points
            assert len(points) == int(count), name
            np.testing.assert_allclose(points.mean(axis=0, dtype=np.float64), np.array(mean, float), rtol=0, atol=6e-4)
