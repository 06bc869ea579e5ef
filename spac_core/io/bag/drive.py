"""A labelled drive as a bag, whether it was recorded or simulated."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spac_core.io.bag.types import make, make_header
from spac_core.io.bag.writer import BagWriter
from spac_core.io.cloud import Cloud
from spac_core.io.detections import Detection, encode_detections
from spac_core.io.pointcloud2 import encode


@dataclass(frozen=True, eq=False)
class DriveFrame:
    """Clouds and boxes are in the LiDAR's frame."""

    stamp: int
    """Nanoseconds."""
    sweep: Cloud
    labels: list[Detection] | None = None
    crops: Cloud | None = None
    """With the field `instance`."""
    truth: Cloud | None = None
    """Whole surfaces, with the field `instance`."""
    pose: np.ndarray | None = None
    """(4, 4) base_link in odom."""
    mount: np.ndarray | None = None
    """(4, 4) the LiDAR in base_link."""
    detections: list[Detection] | None = None


def write_drive_bag(
    frames: Iterable[DriveFrame],
    path: Path,
    purpose: str,
    lidar: str = "lidar",
    progress: Callable[[int], None] = lambda _: None,
) -> None:
    """Write /sweep, /crops, /labels, /detections, /truth, /tf and /tf_static, as far as the frames have them."""
    with BagWriter(path, purpose) as bag:
        for number, frame in enumerate(frames):
            header = make_header(frame.stamp, lidar)
            if number == 0 and frame.mount is not None:
                bag.write_transforms("/tf_static", frame.stamp, [("base_link", lidar, frame.mount)])
            if frame.pose is not None:
                bag.write_transforms("/tf", frame.stamp, [("odom", "base_link", frame.pose)])
            for topic, boxes in (("/labels", frame.labels), ("/detections", frame.detections)):
                if boxes is not None:
                    bag.write(topic, frame.stamp, encode_detections(boxes, header, make))
            for topic, cloud in (("/sweep", frame.sweep), ("/crops", frame.crops), ("/truth", frame.truth)):
                if cloud is not None:
                    bag.write(topic, frame.stamp, encode(cloud, header, make))
            progress(1)
