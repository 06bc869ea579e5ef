"""MCAP files, of the ROS 2 or the ROS 1 profile."""

from collections import Counter
from collections.abc import Collection, Iterator

from mcap import records
from mcap.reader import NonSeekingReader, SeekingReader
from rosbags.typesys.msg import normalize_msgtype

from spac_core.io.bag.storage import Channel, Record, Storage


class McapStorage(Storage):
    def index(self) -> dict[Channel, int]:
        with self.path.open("rb") as file:
            summary = SeekingReader(file).get_summary()
        if not (summary and summary.statistics and summary.chunk_indexes and summary.channels):
            raise ValueError("the file has no index")
        counts: Counter[Channel] = Counter()
        for key, channel in summary.channels.items():
            count = summary.statistics.channel_message_counts.get(key, 0)
            counts[_channel(summary.schemas.get(channel.schema_id), channel)] += count
        return counts

    def read(self, topics: Collection[str]) -> Iterator[Record]:
        with self.path.open("rb") as file:
            for schema, channel, message in SeekingReader(file, validate_crcs=True).iter_messages(topics):
                yield _channel(schema, channel), message.log_time, message.data

    def scan(self) -> Iterator[Record]:
        with self.path.open("rb") as file:
            reader = NonSeekingReader(file, validate_crcs=True)
            for schema, channel, message in reader.iter_messages(log_time_order=False):
                yield _channel(schema, channel), message.log_time, message.data


def _channel(schema: records.Schema | None, channel: records.Channel) -> Channel:
    if schema is None or channel.message_encoding not in ("cdr", "ros1"):
        return Channel(channel.topic, f"{schema.name if schema else 'no type'}, encoded as {channel.message_encoding}")
    definition = schema.data.decode() if schema.encoding in ("ros1msg", "ros2msg") else ""
    return Channel(channel.topic, normalize_msgtype(schema.name), definition, channel.message_encoding == "ros1")
