"""What every kind of bag file provides."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Channel:
    topic: str
    type: str
    """In ROS 2's form, package/msg/Name."""
    definition: str = ""
    """The .msg text, if the file has it."""
    ros1: bool = False


Record = tuple[Channel, int, bytes]
"""A serialised message, with the time of its recording in nanoseconds."""


class Storage(ABC):
    """One file of a bag. A damaged file raises whatever its library does, after giving what can be read."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @abstractmethod
    def index(self) -> dict[Channel, int]:
        """The number of messages on each channel. Raises if the file has no sound index."""

    @abstractmethod
    def read(self, topics: Collection[str]) -> Iterator[Record]:
        """The messages on `topics` in order of time, by the index."""

    @abstractmethod
    def scan(self) -> Iterator[Record]:
        """All messages as they lie in the file, without the index."""
