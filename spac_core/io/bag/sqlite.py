"""ROS 2's sqlite3 files. Read directly, since rosbags gives nothing of one that was cut off."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path

from spac_core.io.bag.storage import Channel, Record, Storage


class SqliteStorage(Storage):
    def index(self) -> dict[Channel, int]:
        with self._connect() as database:
            counts = dict(database.execute("SELECT topic_id, count(*) FROM messages GROUP BY topic_id"))
            return {channel: counts.get(key, 0) for key, channel in _channels(database).items()}

    def read(self, topics: Collection[str]) -> Iterator[Record]:
        with self._connect() as database:
            channels = {key: channel for key, channel in _channels(database).items() if channel.topic in topics}
            # Sorting the ids alone keeps the messages out of memory where the file has no index of times.
            query = (
                f"SELECT id FROM messages WHERE topic_id IN ({','.join('?' * len(channels))}) ORDER BY timestamp, id"
            )
            for (row,) in database.execute(query, list(channels)):
                yield _fetch(database, channels, row)

    def scan(self) -> Iterator[Record]:
        with self._connect() as database:
            database.execute("PRAGMA writable_schema = ON")  # or a file shorter than its header says is not opened
            channels, row = _channels(database), -1
            while found := database.execute("SELECT id FROM messages WHERE id > ? LIMIT 1", [row]).fetchone():
                (row,) = found
                yield _fetch(database, channels, row)

    def _connect(self) -> closing[sqlite3.Connection]:
        # A recorder that was killed leaves its last messages in a log beside the file, which "immutable" would ignore.
        log = Path(f"{self.path}-wal")
        mode = "mode=ro" if log.exists() and log.stat().st_size else "immutable=1"
        return closing(sqlite3.connect(f"{self.path.resolve().as_uri()}?{mode}", uri=True))


def _channels(database: sqlite3.Connection) -> dict[int, Channel]:
    definitions = {}
    if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'message_definitions'").fetchone():
        query = "SELECT topic_type, encoded_message_definition FROM message_definitions WHERE encoding = 'ros2msg'"
        definitions = dict(database.execute(query))
    topics = database.execute("SELECT id, name, type FROM topics")
    return {key: Channel(topic, kind, definitions.get(kind, "")) for key, topic, kind in topics}


def _fetch(database: sqlite3.Connection, channels: dict[int, Channel], row: int) -> Record:
    key, time, data = database.execute("SELECT topic_id, timestamp, data FROM messages WHERE id = ?", [row]).fetchone()
    return channels[key], time, data
