"""What a replay writes as it goes: the bag of results, objects.jsonl, and any data set."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from spac_core.common.files import atomic_path
from spac_core.io.bag import CLOUD, TRANSFORMS, BagWriter, make
from spac_core.io.bag.topics import Topics
from spac_core.io.object_lines import OBJECTS_FILE, object_line
from spac_core.io.transforms import stamp_of
from spac_core.pipeline import ScanResult
from spac_core.pipeline.labelling import OpenPcdetFolder, object_records
from spac_core.pipeline.outputs import OUTPUTS, Publisher
from spac_core.pipeline.settings import PipelineSettings
from spac_core.replay.stream import BagFrame


@dataclass(frozen=True)
class Extras:
    """What is written only on request."""

    topics: Sequence[str] = ()
    """Of the outputs that are as large as a sweep."""
    mcap: bool = False
    """The bag is an MCAP file, and also holds the input clouds and tf."""
    openpcdet: bool = False


class Recorder:
    def __init__(self, bag: BagWriter, lines: TextIO, out: Path, topics: Topics, extras: Extras) -> None:
        self._bag, self._lines, self._topics, self._extras = bag, lines, topics, extras
        self._data_set = OpenPcdetFolder(out) if extras.openpcdet else None
        self._unwritten: list[tuple[str, Any]] = []
        self._publisher = Publisher(
            make,
            send=lambda *output: self._unwritten.append(output),
            wanted=lambda topic: topic in extras.topics or not OUTPUTS[topic].is_large,
        )

    def copy_inputs(self, frame: BagFrame) -> None:
        if self._extras.mcap:
            for topic, time, message in frame.transforms:  # viewers look for tf at the root, whatever the robot's name
                self._bag.write("/" + topic.rpartition("/")[2], time, message, TRANSFORMS)
            rays = {self._topics.sweep: frame.companions.get(self._topics.sweep, [])} if self._topics.sweep else {}
            for topic, messages in (rays | {self._topics.clouds: frame.clouds}).items():
                for message in messages:
                    self._bag.write(topic, frame.time, message, CLOUD)

    def publish(self, frame: BagFrame, results: list[ScanResult], settings: PipelineSettings) -> None:
        """Build the messages that the node would."""
        for result in results:
            self._publisher.publish(frame.header, result, settings)

    def write(self, frame: BagFrame, results: list[ScanResult], number: int) -> None:
        """What has been published, and the frame's objects."""
        while self._unwritten:
            topic, message = self._unwritten.pop(0)
            self._bag.write(f"/spac/{topic}", frame.time, message)
        source = {"frame": number, "stamp_ns": stamp_of(frame.header), "frame_id": frame.header.frame_id}
        self._lines.write(object_line(source, [record for result in results for record in object_records(result)]))
        if self._data_set:
            self._data_set.write(f"{number:06d}", results)


@contextmanager
def recording(out: Path, topics: Topics, extras: Extras) -> Iterator[Recorder]:
    with (
        BagWriter(out / "completed", "replay", extras.mcap) as bag,
        atomic_path(out / OBJECTS_FILE) as path,
        path.open("w", encoding="utf-8") as lines,
    ):
        yield Recorder(bag, lines, out, topics, extras)
