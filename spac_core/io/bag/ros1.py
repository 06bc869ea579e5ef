"""ROS 1's .bag files. One that was never closed is read with parts of rosbags that are not public, so setup.py
holds that library under its next minor version."""

import io
from collections import Counter
from collections.abc import Collection, Iterator
from typing import BinaryIO

from rosbags.interfaces import Connection
from rosbags.rosbag1 import Reader
from rosbags.rosbag1.reader import Header, RecordType, decompressors, read_bytes, read_uint32
from rosbags.typesys.msg import normalize_msgtype

from spac_core.io.bag.storage import Channel, Record, Storage


class Ros1Storage(Storage):
    def index(self) -> dict[Channel, int]:
        counts: Counter[Channel] = Counter()
        with Reader(self.path) as reader:
            for connection in reader.connections:
                counts[_channel(connection)] += connection.msgcount
        return counts

    def read(self, topics: Collection[str]) -> Iterator[Record]:
        with Reader(self.path) as reader:
            if connections := [connection for connection in reader.connections if connection.topic in topics]:
                for connection, time, data in reader.messages(connections):
                    yield _channel(connection), time, data

    def scan(self) -> Iterator[Record]:
        with self.path.open("rb") as file:
            file.readline(100)
            yield from _walk(file, self.path.stat().st_size, {})
        raise EOFError("the recording was not closed")


def _walk(stream: BinaryIO, size: int, channels: dict[int, Channel]) -> Iterator[Record]:
    while stream.tell() < size:
        header = Header.read(stream)
        kind, length = header.get_uint8("op"), read_uint32(stream)
        if kind == RecordType.CHUNK and header.get_string("compression") == "none":
            continue  # its records follow, even if it was never finished
        data = read_bytes(stream, min(length, size))
        if kind == RecordType.CHUNK:
            data = decompressors[header.get_string("compression")](data)
            yield from _walk(io.BytesIO(data), len(data), channels)
        elif kind == RecordType.CONNECTION:
            details = Header.read(io.BytesIO(length.to_bytes(4, "little") + data))
            type_name, definition = (
                normalize_msgtype(details.get_string("type")),
                details.get_string("message_definition"),
            )
            channels[header.get_uint32("conn")] = Channel(header.get_string("topic"), type_name, definition, ros1=True)
        elif kind == RecordType.MSGDATA:
            yield channels[header.get_uint32("conn")], header.get_time("time"), data


def _channel(connection: Connection) -> Channel:
    return Channel(connection.topic, connection.msgtype, connection.msgdef.data, ros1=True)
