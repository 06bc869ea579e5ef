"""The frames that wait for the model: which go next, and which give way."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field
from typing import Any

from spac_core.io.cloud import Cloud
from spac_core.io.detections import Detection
from spac_core.live.settings import NodeSettings
from spac_core.pipeline import BATCH, Scan
from spac_core.pipeline.locating import Location
from spac_core.pipeline.messages import FRAME_GAP, FRAME_SPAN

_BATCH_POINTS = 250_000
"""Handling this many points takes about as long as completing a batch."""
_LONGEST_BURST = 6
"""In gather times, so that a steady stream of messages is still served."""
_CATCH_UP = 1 / 3
"""The most of its budget that a late frame gives up. With more, a brief delay would cost the far objects."""


@dataclass(frozen=True, eq=False)
class Message:
    header: Any
    content: Cloud | Scan
    """A sweep is cut only if its turn comes."""
    arrived: float

    @property
    def load(self) -> float:
        """Its work, as a share of one batch."""
        if isinstance(self.content, Cloud):
            return 1.0
        return max(max(len(self.content.crops), 1) / BATCH, len(self.content.cloud) / _BATCH_POINTS)

    @property
    def is_sweep(self) -> bool:
        return isinstance(self.content, Cloud)


@dataclass(eq=False)
class QueuedFrame:
    """The messages of one topic with one header."""

    header: Any
    is_sweep: bool
    arrived: float
    waiting_since: float
    """Time spent behind a batch counts as waiting; time spent without a transform or detections does not."""
    messages: list[Message] = field(default_factory=list)
    detections: list[Detection | None] | None = None
    detections_frame: str = ""
    last_arrived: float = 0.0
    location: Location | None = None
    """Set once it has all that it needs: its transforms and, if it waits for them, its detections."""
    begun: bool = False
    """Some of its messages have been answered, so the rest must be too."""

    @property
    def load(self) -> float:
        return sum(message.load for message in self.messages)


Batch = list[tuple[QueuedFrame, list[Message]]]


class FrameQueue:
    """Times are seconds of a steady clock. Stamps are only compared for equality, so they may jump back."""

    def __init__(self) -> None:
        self._frames: list[QueuedFrame] = []
        self._last_batch = 0

    def add(self, message: Message) -> None:
        is_sweep, since = message.is_sweep, message.arrived - FRAME_SPAN
        self._frames = [frame for frame in self._frames if frame.messages or frame.arrived > since]
        recent = (frame for frame in reversed(self._frames) if frame.arrived > since and not frame.is_sweep)
        frame = next((frame for frame in recent if frame.header == message.header), None)
        # A publisher that never sets its stamps must not make one endless frame.
        if is_sweep or frame is None or message.arrived - frame.last_arrived > FRAME_GAP:
            frame = QueuedFrame(message.header, is_sweep, message.arrived, message.arrived)
            self._frames.append(frame)
        frame.messages.append(message)
        frame.last_arrived = message.arrived

    def waiting(self) -> list[QueuedFrame]:
        """Oldest first."""
        return [frame for frame in self._frames if frame.messages]

    def remove(self, frames: list[QueuedFrame]) -> int:
        """Give up on whole frames. Returns the number of their messages."""
        self._frames = [frame for frame in self._frames if frame not in frames]
        return sum(len(frame.messages) for frame in frames)

    def drop_stale(self, now: float, settings: NodeSettings) -> int:
        """Remove the frames that have waited too long and would hold up a full batch of newer ones."""
        stale, newer_load = [], 0.0
        for frame in reversed(self._ready()):
            if newer_load >= 1 and not frame.begun and now - frame.waiting_since > settings.max_wait:
                stale.append(frame)
            newer_load += frame.load
        return self.remove(stale)

    def take(self, now: float, settings: NodeSettings) -> Batch:
        """The oldest ready frame, and those after it that fit in the batch. Nothing while a burst is arriving."""
        ready = self._ready()
        if not ready or (self._expects_burst(ready) and _in_burst(ready, now, settings)):
            return []
        loads = itertools.accumulate(frame.load for frame in ready)
        frames = [frame for frame, load in zip(ready, loads, strict=True) if load <= 1] or ready[:1]
        batch = [(frame, frame.messages) for frame in frames]
        for frame in frames:
            frame.messages, frame.begun = [], True
        self._last_batch = sum(len(messages) for _, messages in batch)
        return batch

    def _expects_burst(self, ready: list[QueuedFrame]) -> bool:
        """A publisher that sends one message a frame is not kept waiting for more."""
        return self._last_batch != 1 or len(ready) > 1 or len(ready[0].messages) > 1

    def _ready(self) -> list[QueuedFrame]:
        return [frame for frame in self.waiting() if frame.location]


def time_allowed(frames: list[QueuedFrame], now: float, settings: NodeSettings) -> float:
    """Seconds for a batch. Its wait comes out of the budget, so that one slow frame does not delay all after it."""
    waited = now - min(frame.waiting_since for frame in frames)
    return settings.time_budget - min(waited, _CATCH_UP * settings.time_budget)


def _in_burst(ready: list[QueuedFrame], now: float, settings: NodeSettings) -> bool:
    first, last = ready[0].messages[0], ready[-1].messages[-1]
    return (
        not last.is_sweep
        and now - last.arrived < settings.gather_time
        and now - first.arrived < _LONGEST_BURST * settings.gather_time
    )
