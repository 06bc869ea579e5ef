"""Files and bags that are easy to misread without noticing."""

import struct

import laspy
import mcap.writer
import numpy as np
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from spac_core.io.bag import CLOUD, BagReader, make, make_header
from spac_core.io.bag.other_clouds import COMPRESSED, from_livox
from spac_core.io.bag.topics import choose_topics
from spac_core.io.bag.types import standard_types
from spac_core.io.cloud import Cloud
from spac_core.io.formats import read_cloud, write_cloud
from spac_core.io.pointcloud2 import decode, encode

POINTS = (np.random.default_rng(0).random((60, 3)) * (4, 2, 1.5) + (10, 3, 0.2)).astype(np.float32)


def pcd(path, fields, sizes, types, counts, encoding, body):
    header = f"FIELDS {fields}\nSIZE {sizes}\nTYPE {types}\nCOUNT {counts}\nPOINTS 60\nDATA {encoding}\n"
    (path / "a.pcd").write_bytes(header.encode() + body)
    return read_cloud(path / "a.pcd")


def test_a_field_of_no_values_is_left_out(tmp_path):
    cloud = pcd(tmp_path, "x y z none", "4 4 4 1", "F F F U", "1 1 1 0", "binary", POINTS.tobytes())
    np.testing.assert_array_equal(cloud.points, POINTS)
    assert not cloud.fields


def test_text_keeps_whole_stamps_and_packed_colours(tmp_path):
    rows = "".join(f"1 2 3 {2**63 + n} {0xFFA01020 + n}\n" for n in range(60)).encode()
    cloud = pcd(tmp_path, "x y z t rgb", "4 4 4 8 4", "F F F U F", "1 1 1 1 1", "ascii", rows)
    assert cloud.fields["t"].tolist() == [2**63 + n for n in range(60)]
    assert cloud.fields["rgb"].view(np.uint32).tolist() == [0xFFA01020 + n for n in range(60)]


@pytest.mark.parametrize("suffix", [".pcd", ".ply", ".npy"])
@pytest.mark.parametrize(
    "values", [np.arange(60, dtype="u8") + 1_700_000_000 * 10**9, (np.arange(60, dtype="u4") + 0xFF900000).view("f4")]
)
def test_every_value_survives_or_the_format_is_refused(tmp_path, suffix, values):
    path = tmp_path / f"a{suffix}"
    if values.dtype.kind == "u" and suffix != ".pcd":
        with pytest.raises(ValueError, match="would change values of the field 'extra': write pcd"):
            write_cloud(Cloud(POINTS, {"extra": values}), path)
        assert not list(tmp_path.iterdir())
    else:
        write_cloud(Cloud(POINTS, {"extra": values}), path)
        assert next(iter(read_cloud(path).fields.values())).tobytes() == values.tobytes()


@pytest.mark.parametrize("width", [3, 4])
def test_a_bin_is_read_with_its_own_number_of_columns(tmp_path, width):
    np.column_stack([POINTS, np.full(60, 0.3, "f4")])[:, :width].tofile(tmp_path / "a.bin")
    np.testing.assert_array_equal(read_cloud(tmp_path / "a.bin").points, POINTS)


@pytest.mark.parametrize(("header", "index"), [("0,1,2", ""), (",0,1,2", "7,"), ("0;1;2", "")])
def test_a_header_that_numbers_the_columns_is_no_point(tmp_path, header, index):
    rows = [index + header[-2].join(map(str, point)) for point in POINTS]
    (tmp_path / "a.csv").write_text("\n".join([header, *rows]))
    np.testing.assert_array_equal(read_cloud(tmp_path / "a.csv").points, POINTS)


@pytest.mark.parametrize("suffix", [".las", ".LAZ"])
def test_las_keeps_map_coordinates_and_a_cut_file_is_refused(tmp_path, suffix):
    las, path, mapped = laspy.create(point_format=6), tmp_path / f"a{suffix}", POINTS + np.array([456e3, 5428e3, 100])
    las.header.offsets, las.header.scales = (456e3, 5428e3, 0), (1e-3,) * 3
    las.x, las.y, las.z = mapped.T
    las.intensity = np.arange(60)
    las.write(path)
    cloud = read_cloud(path)
    np.testing.assert_allclose(cloud.points, mapped, atol=1e-3, rtol=0)
    assert cloud.fields["intensity"].tolist() == list(range(60))
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(ValueError, match=r"LAS or LAZ|truncated"):
        read_cloud(path)


def livox(frame_id, count, ros1):
    """Serialised by rosbags, from the fields of Livox's driver."""
    store, package = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE), "livox_ros_driver2/msg"
    point = "uint32 offset_time\nfloat32 x\nfloat32 y\nfloat32 z\nuint8 reflectivity\nuint8 tag\nuint8 line"
    whole = "std_msgs/Header header\nuint64 timebase\nuint32 point_num\nuint8 lidar_id\nuint8[3] rsvd\n"
    store.register(get_types_from_msg(point, f"{package}/CustomPoint"))
    store.register(get_types_from_msg(whole + "CustomPoint[] points", f"{package}/CustomMsg"))
    stamp = store.types["builtin_interfaces/msg/Time"](7, 9)
    header = store.types["std_msgs/msg/Header"](*[0] * ros1, stamp, frame_id)
    points = [store.types[f"{package}/CustomPoint"](n, *POINTS[n], n, 0, 3) for n in range(count)]
    message = store.types[f"{package}/CustomMsg"](header, 5, count, 1, np.zeros(3, "u1"), points)
    return bytes((store.serialize_ros1 if ros1 else store.serialize_cdr)(message, f"{package}/CustomMsg"))


@pytest.mark.parametrize("ros1", [False, True])
@pytest.mark.parametrize(("frame_id", "count"), [("", 0), ("abc", 1), ("livox", 60), ("livox_frame", 60)])
def test_livox_messages_of_any_alignment(frame_id, count, ros1):
    message = from_livox(livox(frame_id, count, ros1), ros1)
    assert (message.header.frame_id, message.header.stamp.sec, message.header.stamp.nanosec) == (frame_id, 7, 9)
    cloud = decode(message)
    np.testing.assert_array_equal(cloud.points, POINTS[:count])
    assert list(cloud.fields.get("intensity", [])) == list(range(count))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 60), st.integers(0, 2**32 - 1), st.integers(0, 1300))
def test_a_spoilt_livox_message_is_read_or_refused(at, value, length):
    data = bytearray(SOUND_LIVOX)
    struct.pack_into("<I", data, at, value)
    try:
        assert from_livox(bytes(data[:length]), ros1=False).width * 19 <= length
    except ValueError as error:
        assert "Livox" in str(error)


SOUND_LIVOX = livox("livox", 60, ros1=False)


def bag_of(path, kind, data, definition="", encoding="cdr"):
    with (path / "a.mcap").open("wb") as file:
        writer = mcap.writer.Writer(file)
        writer.start()
        channel = writer.register_channel(
            "/points", encoding, writer.register_schema(kind, "ros2msg", definition.encode())
        )
        writer.add_message(channel, 1, data, 1)
        writer.finish()
    return path / "a.mcap"


def compressed(name):
    plain = encode(Cloud(POINTS), make_header(1, "lidar"), make)
    fields = {key: value for key, value in vars(plain).items() if key not in ("data", "__msgtype__")}
    packed = np.frombuffer(zstandard.ZstdCompressor().compress(plain.data.tobytes()), np.uint8)
    return bytes(
        standard_types().serialize_cdr(make(COMPRESSED, compressed_data=packed, format=name, **fields), COMPRESSED)
    )


PLAIN = bytes(standard_types().serialize_cdr(encode(Cloud(POINTS), make_header(1, "lidar"), make), CLOUD))


@pytest.mark.parametrize(
    "record",
    [("livox_ros_driver2/msg/CustomMsg", SOUND_LIVOX), (COMPRESSED, compressed("zstd")), (CLOUD, PLAIN, CLOUD)],
    ids=["livox", "zstd", "a schema that is only a name"],
)
def test_other_forms_of_cloud_are_read_and_played_as_pointcloud2(tmp_path, record):
    path = bag_of(tmp_path, *record)
    np.testing.assert_array_equal(read_cloud(path).points, POINTS)
    with BagReader(path) as bag:
        ((_, kind, _, data),) = bag.serialised([choose_topics(bag).clouds])
    np.testing.assert_array_equal(decode(standard_types().deserialize_cdr(data, kind)).points, POINTS)


def test_what_cannot_be_read_is_named_with_a_remedy(tmp_path):
    with pytest.raises(ValueError, match=r"compressed as 'draco'.*republish"):
        read_cloud(bag_of(tmp_path, COMPRESSED, compressed("draco")))
    with pytest.raises(ValueError, match=r"convert.*foxglove\.PointCloud"):
        read_cloud(bag_of(tmp_path, "foxglove.PointCloud", b"{}", encoding="json"))
