"""One reader for every kind of bag."""

from __future__ import annotations

import re
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import yaml
import zstandard
from rosbags.serde import SerdeError
from rosbags.typesys import TypesysError
from rosbags.typesys.store import Typestore

from spac_core.io.bag.mcap import McapStorage
from spac_core.io.bag.other_clouds import COMPRESSED, LIVOX, from_compressed, from_livox
from spac_core.io.bag.ros1 import Ros1Storage
from spac_core.io.bag.sqlite import SqliteStorage
from spac_core.io.bag.storage import Channel, Record, Storage
from spac_core.io.bag.types import CLOUD, DETECTIONS, TRANSFORMS, defined_types, make, standard_types
from spac_core.io.detections import decode_detections, encode_detections

_STORAGES = {b"SQLite format 3": SqliteStorage, b"\x89MCAP": McapStorage, b"#ROSBAG V2.0": Ros1Storage}
_READ_AS = {"tf/msg/tfMessage": TRANSFORMS, **dict.fromkeys((COMPRESSED, *LIVOX), CLOUD)}
_ZSTD = b"\x28\xb5\x2f\xfd"
_BAG_FILE = re.compile(r"\.(db3|mcap|bag|bag\.active)(\.zstd)?$", re.IGNORECASE)


class BagReader:
    """A bag's folder, or one of its files. Damage does not raise: what can be read is, and `damage` says the rest."""

    def __init__(self, path: Path | str) -> None:
        path = Path(path)
        self.path = path.parent if path.name == "metadata.yaml" else path
        self.files = _find_files(self.path)
        self.topics: dict[str, str] = {}
        """The type that each topic is read as."""
        self.converted: set[str] = set()
        """The topics that are read as PointCloud2, but were recorded as another type."""
        self.counts: Counter[str] = Counter()
        self.damage = dict.fromkeys(_missing_files(self.path), "is missing")
        """What is wrong with each file that could not be read to its end."""
        self._scratch = tempfile.TemporaryDirectory(prefix="spac-")
        self._storages: list[tuple[str, Storage, bool]] = []
        for file in self.files:
            self._add(file)
        if not self.topics and self.damage:
            self.close()
            raise ValueError(f"no message of {path} can be read: {self.describe_damage()}")

    def __enter__(self) -> BagReader:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._scratch.cleanup()

    def topics_of(self, type_name: str) -> list[str]:
        """The topics of this type that have messages."""
        return sorted(topic for topic, kind in self.topics.items() if kind == type_name and self.counts[topic])

    def describe_no_clouds(self) -> str:
        listed = ", ".join(f"{topic} ({kind})" for topic, kind in self.topics.items()) or "none"
        return (
            "the bag has no PointCloud2, Livox CustomMsg or zstd-compressed cloud: convert its clouds to "
            f"sensor_msgs/PointCloud2. Its topics are: {listed}"
        )

    def describe_damage(self) -> str:
        return "; ".join(f"{name} {problem}" for name, problem in self.damage.items())

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """(topic, time of recording in nanoseconds, message). A ValueError stands in for a message that is corrupt."""
        for channel, time, data in self._records(topics):
            try:
                message = deserialise(channel, data)
            except ValueError as error:
                message = error
            yield channel.topic, time, message

    def serialised(self, topics: Collection[str]) -> Iterator[tuple[str, str, int, bytes]]:
        """(topic, type, time of recording in nanoseconds, message as ROS 2's CDR)."""
        for channel, time, data in self._records(topics):
            kind, converts = self.topics[channel.topic], channel.ros1 or channel.topic in self.converted
            yield (
                channel.topic,
                kind,
                time,
                _as_cdr(deserialise(channel, data), kind) if converts else _expand(data),
            )

    def _add(self, file: Path) -> None:
        storage = self._open(file)
        if storage is None:
            self.damage[file.name] = "is not a ROS 1 bag, an MCAP file or an sqlite3 file"
            return
        try:
            counts, indexed = storage.index(), True
        except Exception:  # noqa: BLE001 - each library has its own errors for a broken file, and leaks others
            counts, indexed = Counter(record[0] for record in self._until_damage(file.name, storage.scan())), False
        self._storages.append((file.name, storage, indexed))
        for channel, count in counts.items():
            self.topics[channel.topic] = _READ_AS.get(channel.type, channel.type)
            self.converted |= {channel.topic} if channel.type in (COMPRESSED, *LIVOX) else set()
            self.counts[channel.topic] += count

    def _open(self, file: Path) -> Storage | None:
        with file.open("rb") as stream:
            start = stream.read(16)
            if start.startswith(_ZSTD):
                stream.seek(0)
                expanded = Path(self._scratch.name, f"{file.name}.expanded")
                with expanded.open("wb") as target:
                    target.writelines(self._until_damage(file.name, zstandard.ZstdDecompressor().read_to_iter(stream)))
                return self._open(expanded)
        return next((kind(file) for magic, kind in _STORAGES.items() if start.startswith(magic)), None)  # type: ignore[abstract]

    def _records(self, topics: Collection[str]) -> Iterator[Record]:
        if not any(self.counts[topic] for topic in topics):
            return
        for name, storage, indexed in self._storages:
            records = storage.read(topics) if indexed else (item for item in storage.scan() if item[0].topic in topics)
            yield from self._until_damage(name, records)

    def _until_damage(self, name: str, items: Iterator[Any]) -> Iterator[Any]:
        try:
            yield from items
        except Exception as error:  # noqa: BLE001 - as above
            self.damage.setdefault(name, f"is cut off or damaged ({str(error) or 'it ends too soon'})")


def deserialise(channel: Channel, data: bytes) -> Any:
    """Raises ValueError if `data` is not a message of the channel's type."""
    try:
        data = data if channel.ros1 else _expand(data)
        if channel.type in LIVOX:
            return from_livox(data, channel.ros1)
        types = _types(channel)
        message = (types.deserialize_ros1 if channel.ros1 else types.deserialize_cdr)(data, channel.type)
        return from_compressed(message) if channel.type == COMPRESSED else message
    except (SerdeError, TypesysError, zstandard.ZstdError) as error:
        raise ValueError(f"a message is not a sound {channel.type}: {error}") from error


def _as_cdr(message: Any, kind: str) -> bytes:
    if kind == DETECTIONS:  # ROS 1's has other fields
        message = encode_detections(list(filter(None, decode_detections(message))), message.header, make)
    return bytes(standard_types().serialize_cdr(message, kind))


def _types(channel: Channel) -> Typestore:
    # Some writers give the type's name where its definition belongs.
    return defined_types(channel.type, channel.definition) if len(channel.definition.split()) > 1 else standard_types()


def _expand(data: bytes) -> bytes:
    """CDR starts with a zero, so a message that was compressed on its own is known without metadata.yaml."""
    return zstandard.ZstdDecompressor().decompressobj().decompress(data) if data.startswith(_ZSTD) else data


def _find_files(path: Path) -> list[Path]:
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist")
    if not path.is_dir():
        return [path]
    files = {file for file in path.iterdir() if _BAG_FILE.search(file.name) and not file.name.startswith(".")}
    files -= {file.with_name(f"{file.name}.zstd") for file in files}  # `ros2 bag play` leaves both forms
    if not files:
        raise ValueError(f"{path} is not a bag: it holds no .db3, .mcap or .bag file")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name))


def _missing_files(path: Path) -> list[str]:
    """The files that a bag's metadata lists but its folder lacks. Nothing else in the metadata is needed."""
    try:
        metadata = yaml.safe_load((path / "metadata.yaml").read_bytes())
        listed = [Path(name).name for name in metadata["rosbag2_bagfile_information"]["relative_file_paths"]]
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        return []
    return [name for name in listed if not (path / name).exists() and not (path / name.removesuffix(".zstd")).exists()]
