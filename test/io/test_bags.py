"""Bags of every kind, written by rosbags and by mcap, whole and cut off."""

import shutil
import sqlite3
from contextlib import closing

import mcap.writer
import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from spac_core.io.bag import CLOUD, BagReader, BagWriter, make, make_header
from spac_core.io.bag.types import standard_types
from spac_core.io.cloud import Cloud
from spac_core.io.pointcloud2 import decode, encode

COUNT = 30
ROS1 = get_typestore(Stores.ROS1_NOETIC)
SQLITE, MCAP, MODE = rosbag2.StoragePlugin.SQLITE3, rosbag2.StoragePlugin.MCAP, rosbag2.CompressionMode


def points(number):
    return np.random.default_rng(number).random((15_000, 3), np.float32)


def message(number):
    return encode(Cloud(points(number)), make_header(number, "lidar"), make)


def cdr(number):
    return bytes(standard_types().serialize_cdr(message(number), CLOUD))


def ros2(path, storage=SQLITE, mode=MODE.NONE, numbers=range(COUNT)):
    writer = rosbag2.Writer(path, version=9, storage_plugin=storage)
    writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    with writer:
        connection = writer.add_connection("/points", CLOUD, typestore=standard_types())
        for number in numbers:
            writer.write(connection, number, cdr(number))
    return path


def ros1(path, compression=None):
    writer = rosbag1.Writer(path.with_suffix(".bag"))
    if compression:
        writer.set_compression(compression)
    with writer:
        connection = writer.add_connection("/points", CLOUD, typestore=ROS1)
        for number in range(COUNT):
            writer.write(connection, number, standard_types().cdr_to_ros1(cdr(number), CLOUD))
    return path.with_suffix(".bag")


def ros1_in_mcap(path, **options):
    with path.with_suffix(".mcap").open("wb") as file:
        writer = mcap.writer.Writer(file, **options)
        writer.start("ros1")
        schema = writer.register_schema("sensor_msgs/PointCloud2", "ros1msg", ROS1.generate_msgdef(CLOUD)[0].encode())
        channel = writer.register_channel("/points", "ros1", schema)
        for number in range(COUNT):
            writer.add_message(channel, number, bytes(standard_types().cdr_to_ros1(cdr(number), CLOUD)), number)
        writer.finish()
    return path.with_suffix(".mcap")


def without_definitions(path):
    with closing(sqlite3.connect(ros2(path) / "bag.db3")) as database:
        database.execute("DROP TABLE message_definitions")
    return path


def split(path):
    path.mkdir()
    for number in range(COUNT):
        shutil.move(ros2(path.with_name(f"part_{number}"), numbers=[number]) / f"part_{number}.db3", path)
    return path


KINDS = {
    "sqlite3": ros2,
    "sqlite3 file alone": lambda path: ros2(path) / "bag.db3",
    "sqlite3 without definitions": without_definitions,
    "sqlite3 compressed by file": lambda path: ros2(path, mode=MODE.FILE),
    "sqlite3 compressed by message": lambda path: ros2(path, mode=MODE.MESSAGE),
    "mcap": lambda path: ros2(path, MCAP),
    "mcap compressed": lambda path: ros2(path, MCAP, MODE.STORAGE),
    "mcap compressed by file": lambda path: ros2(path, MCAP, MODE.FILE),
    "mcap of ROS 1": ros1_in_mcap,
    "mcap without chunks": lambda path: ros1_in_mcap(path, use_chunking=False),
    "ROS 1": ros1,
    "ROS 1 compressed": lambda path: ros1(path, rosbag1.Writer.CompressionFormat.LZ4),
    "split, without metadata": split,
}


def sound_messages(bag):
    found = [item for item in bag.messages(["/points"]) if not isinstance(item[2], ValueError)]
    for number, (_, time, cloud) in enumerate(found):
        assert time == number
        np.testing.assert_array_equal(decode(cloud).points, points(number))
    return len(found)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_bag_is_read(tmp_path, kind):
    with BagReader(KINDS[kind](tmp_path / "bag")) as bag:
        assert (bag.topics, bag.counts["/points"]) == ({"/points": CLOUD}, COUNT)
        assert sound_messages(bag) == COUNT
        assert next(bag.serialised(["/points"])) == ("/points", CLOUD, 0, cdr(0))
        assert not bag.damage


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_off_bag_gives_its_start_and_says_so(tmp_path, kind):
    path = KINDS[kind](tmp_path / "bag")
    with BagReader(path) as bag:
        last = bag.files[-1]
    last.write_bytes(last.read_bytes()[: last.stat().st_size * 2 // 3])
    with BagReader(path) as bag:
        assert COUNT / 3 <= sound_messages(bag) < COUNT
        assert f"{last.name} is cut off" in bag.describe_damage()


def test_a_killed_recorders_log_is_read(tmp_path):
    with closing(sqlite3.connect(ros2(tmp_path / "bag", numbers=[0]) / "bag.db3")) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("INSERT INTO messages (topic_id, timestamp, data) VALUES (1, 1, ?)", [cdr(1)])
        database.commit()
        shutil.copytree(tmp_path / "bag", tmp_path / "killed #1?")
    with BagReader(tmp_path / "killed #1?") as bag:
        assert sound_messages(bag) == 2


def test_what_is_no_bag_is_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    for path, cause in ((tmp_path, "holds no .db3"), (tmp_path / "notes.txt", "is not a ROS 1 bag")):
        with pytest.raises(ValueError, match=cause):
            BagReader(path)


def test_a_written_bag_replaces_only_its_own_kind(tmp_path):
    for number in (1, 2):
        with BagWriter(tmp_path / "ours", "test") as writer:
            writer.write("/points", number, message(number))
    with pytest.raises(KeyError), BagWriter(tmp_path / "ours", "test"):
        raise KeyError
    with AnyReader([tmp_path / "ours"]) as reader:
        assert [(time, bytes(data)) for _, time, data in reader.messages()] == [(2, cdr(2))]
    for path in (tmp_path / "ours", ros2(tmp_path / "recording")):
        with pytest.raises(FileExistsError):
            BagWriter(path, "other")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["ours", "recording"]
