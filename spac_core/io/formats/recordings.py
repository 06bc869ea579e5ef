"""One cloud out of ROS's own formats. rosbags is slow to import, so that waits until such a file is read."""

from pathlib import Path

from spac_core.io.cloud import Cloud
from spac_core.io.pointcloud2 import decode


def read_first_cloud(path: Path, topic: str | None = None) -> Cloud:
    from spac_core.io.bag import CLOUD, BagReader

    with BagReader(path) as bag:
        for _, _, message in bag.messages([topic] if topic else bag.topics_of(CLOUD)):
            if isinstance(message, ValueError):
                raise message
            return decode(message, keep_missing=True)
        raise ValueError(bag.describe_no_clouds())


def read_cdr(path: Path) -> Cloud:
    """A serialised PointCloud2."""
    from spac_core.io.bag.reader import deserialise
    from spac_core.io.bag.storage import Channel
    from spac_core.io.bag.types import CLOUD

    return decode(deserialise(Channel("", CLOUD), path.read_bytes()), keep_missing=True)
