"""Which of a bag's topics play which part."""

import shlex
from dataclasses import asdict, dataclass, replace

import numpy as np

from spac_core.io.bag import CLOUD, DETECTIONS, TRANSFORMS, BagReader
from spac_core.io.cloud import Cloud
from spac_core.io.pointcloud2 import decode
from spac_core.io.transforms import tf_namespaces

_LONGEST_ROAD_USER = 19.0
_TYPES = {"crops": CLOUD, "sweep": CLOUD, "truth": CLOUD, "detections": DETECTIONS, "labels": DETECTIONS}


@dataclass(frozen=True)
class Topics:
    crops: str | None = None
    sweep: str | None = None
    """Completed if there are no crops; with them, it only supplies the rays to check against."""
    detections: str | None = None
    """Boxes that cut the sweep up. They reach the model, so they are never chosen unasked."""
    labels: str | None = None
    """True boxes, for scoring alone."""
    truth: str | None = None
    """True surfaces, for scoring alone."""

    @property
    def clouds(self) -> str:
        """The topic that is completed."""
        return self.crops or self.sweep or ""

    @property
    def form(self) -> str:
        return "crops" if self.crops else "sweeps with detections" if self.detections else "bare sweeps"

    def named(self) -> dict[str, str]:
        return {part: topic for part, topic in asdict(self).items() if topic}


def choose_topics(bag: BagReader, instance_field: str = "instance", **asked: str | None) -> Topics:
    """The topics asked for, and the rest where the bag leaves no doubt. Raises ValueError with the choices."""
    topics = Topics(**{part: _find(bag, part, name) for part, name in asked.items() if name})
    topics = replace(topics, labels=topics.labels or _called(bag, "labels"))
    if _called(bag, "truth") not in (topics.crops, topics.sweep):
        topics = replace(topics, truth=topics.truth or _called(bag, "truth"))
    if topics.crops and topics.detections:
        raise ValueError("detections cut up a sweep, so they do not go with crops: use --sweep")
    if topics.clouds:
        return replace(topics, sweep=topics.sweep or _called(bag, "sweep"))
    clouds = [topic for topic in bag.topics_of(CLOUD) if topic != topics.truth]
    if not clouds:
        raise ValueError(bag.describe_no_clouds())
    clouds = [topic for topic in clouds if topic not in bag.converted] or clouds  # those are mostly copies
    parts = {topic: "sweep" if topics.detections else _part_of(bag, topic, instance_field) for topic in clouds}
    if len(parts) > 1:
        choices = "".join(f"\n  --{part} {shlex.quote(topic)}" for topic, part in parts.items())
        raise ValueError(f"the bag has several cloud topics; add one of:{choices}")
    return replace(topics, **{parts[clouds[0]]: clouds[0]})


def transform_topics(bag: BagReader, clouds: str) -> list[str]:
    """The tf topics in the namespaces of a cloud topic, or else all there are."""
    every = [topic for topic in bag.topics_of(TRANSFORMS) if topic.endswith(("tf", "tf_static"))]
    own = [topic for topic in every if f"/{topic.lstrip('/')}".rpartition("/")[0] in tf_namespaces(clouds)]
    return own or every


def _find(bag: BagReader, part: str, name: str) -> str:
    choices = bag.topics_of(_TYPES[part])
    for topic in choices:
        if topic.lstrip("/") == name.lstrip("/"):
            return topic
    raise ValueError(f"--{part}: {name} has no {_TYPES[part]} message; the choices are: {', '.join(choices) or 'none'}")


def _called(bag: BagReader, part: str) -> str | None:
    """The topic that is named after its part, as in the bags that spac writes."""
    return f"/{part}" if f"/{part}" in bag.topics_of(_TYPES[part]) else None


def _part_of(bag: BagReader, topic: str, instance_field: str) -> str:
    """Whether a topic holds crops or sweeps, by its first cloud with any points."""
    for _, _, message in bag.messages([topic]):
        try:
            if not isinstance(message, ValueError) and len(cloud := decode(message)):
                return "crops" if cloud.field_named(instance_field) or not _is_sweep(cloud) else "sweep"
        except ValueError:
            continue  # the replay will count it
    return "crops"


def _is_sweep(cloud: Cloud) -> bool:
    """It is larger than any road user, or it lies all around the sensor, as a room does."""
    low, high = cloud.points[:, :2].min(axis=0), cloud.points[:, :2].max(axis=0)
    return bool(np.max(high - low) > _LONGEST_ROAD_USER or ((low < -2) & (high > 2)).all())
