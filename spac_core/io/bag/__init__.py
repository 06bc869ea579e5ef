"""Reading ROS 1 and ROS 2 bags, and writing ROS 2 bags."""

from spac_core.io.bag.reader import BagReader
from spac_core.io.bag.types import CLOUD, DETECTIONS, TRANSFORMS, make, make_header
from spac_core.io.bag.writer import BagWriter

__all__ = ["CLOUD", "DETECTIONS", "TRANSFORMS", "BagReader", "BagWriter", "make", "make_header"]
