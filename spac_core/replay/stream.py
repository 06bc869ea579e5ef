"""A bag as a stream of frames, each with the messages of other topics that share its stamp."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from spac_core.io.bag import BagReader
from spac_core.io.bag.topics import Topics, transform_topics
from spac_core.io.transforms import TransformBuffer, stamp_of
from spac_core.pipeline.messages import FRAME_GAP

LOOKAHEAD = 10**9
"""Nanoseconds of the recording that are read past a cloud, for its transforms, its boxes and the rest of its frame."""
MAX_WAITING = 50
"""Frames, where a bag's times are too close together for LOOKAHEAD to bound the memory."""
MAX_MESSAGES = 256
"""In one batch."""
_MAX_TRANSFORMS = 10_000
"""Messages that are kept between two frames."""
_HOLD = 10**8
"""Nanoseconds for which a pose stands beyond the first or last one recorded: a recording starts between two."""


@dataclass(eq=False)
class BagFrame:
    header: Any
    time: int
    """When its first message was recorded, in nanoseconds."""
    last_time: int
    clouds: list[Any] = field(default_factory=list)
    """The messages to complete."""
    companions: dict[str, list[Any]] = field(default_factory=dict)
    """For each other topic, its messages of the nearest stamp, if that is near enough."""
    transforms: list[tuple[str, int, Any]] = field(default_factory=list)
    """The topic, time and message of what tf said since the frame before."""


class FrameStream:
    """`tf` holds the transforms for the frame last given. `refuse` is told of each corrupt message."""

    def __init__(
        self, bag: BagReader, topics: Topics, stamp_tolerance: float, refuse: Callable[[str, Exception], None]
    ) -> None:
        self.tf = TransformBuffer(_HOLD)
        self._bag, self._topics, self._tolerance, self._refuse = bag, topics, stamp_tolerance * 1e9, refuse
        self._waiting: deque[BagFrame] = deque()
        self._transforms: deque[tuple[str, int, Any]] = deque(maxlen=_MAX_TRANSFORMS)
        self._unsent_static: list[tuple[str, Any]] = []
        self._recent: dict[str, deque[tuple[int, Any]]] = {
            topic: deque(maxlen=MAX_WAITING * MAX_MESSAGES) for topic in set(topics.named().values()) - {topics.clouds}
        }

    def __iter__(self) -> Iterator[BagFrame]:
        transforms = transform_topics(self._bag, self._topics.clouds)
        static = [topic for topic in transforms if topic.endswith("tf_static")]
        # A static transform holds from the start, however late the recorder heard it.
        for topic, _, message in self._bag.messages(static):
            if not isinstance(message, ValueError):
                self.tf.add(message, static=True)
                self._unsent_static.append((topic, message))
        for topic, time, message in self._bag.messages([self._topics.clouds, *self._recent, *transforms]):
            if isinstance(message, ValueError):
                self._refuse(topic, message)
            elif topic in transforms:
                self.tf.add(message, static=topic in static)
                self._transforms.append((topic, time, message))
            elif topic in self._recent:
                self._recent[topic].append((time, message))
            else:
                self._gather(message, time)
            while self._waiting and (abs(time - self._waiting[0].time) > LOOKAHEAD or len(self._waiting) > MAX_WAITING):
                yield self._release()
            self._forget(self._waiting[0].time if self._waiting else time)
        while self._waiting:
            yield self._release()

    def _gather(self, message: Any, time: int) -> None:
        if self._topics.crops:
            for frame in reversed(self._waiting):
                same = (frame.header.stamp, frame.header.frame_id) == (message.header.stamp, message.header.frame_id)
                if same and len(frame.clouds) < MAX_MESSAGES and time - frame.last_time <= FRAME_GAP * 1e9:
                    frame.clouds.append(message)
                    frame.last_time = time
                    return
        self._waiting.append(BagFrame(message.header, time, time, [message]))

    def _release(self) -> BagFrame:
        frame = self._waiting.popleft()
        while self._transforms and (self._transforms[0][1] <= frame.time or not self._waiting):
            frame.transforms.append(self._transforms.popleft())
        start = frame.transforms[0][1] if frame.transforms else frame.time
        frame.transforms[:0] = [(topic, min(start, frame.time), message) for topic, message in self._unsent_static]
        self._unsent_static, stamp = [], stamp_of(frame.header)
        for topic, recent in self._recent.items():
            gaps = [stamp_of(message.header) - stamp for _, message in recent]
            nearest = min(gaps, key=abs, default=None)
            if nearest is not None and abs(nearest) <= self._tolerance:
                frame.companions[topic] = [item[1] for item, gap in zip(recent, gaps, strict=True) if gap == nearest]
        return frame

    def _forget(self, now: int) -> None:
        for recent in self._recent.values():
            while recent and recent[0][0] < now - LOOKAHEAD:
                recent.popleft()
