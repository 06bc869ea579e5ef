import subprocess
import sys

import numpy as np
from harness import detections
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import PointCloud2
from vision_msgs.msg import Detection3DArray

from spac_core import Box
from spac_core.geometry.overlap import box_iou
from spac_core.io.bag import BagReader
from spac_core.io.detections import decode_detections


def disturbed(box, rng):
    """By up to 30% in size, 0.5 m and 15 degrees, and half of the time backwards."""
    bearing, turn = rng.uniform(0, 2 * np.pi), np.radians(rng.uniform(-15, 15) + rng.choice([0, 180]))
    shift = rng.uniform(0, 0.5) * np.array([np.cos(bearing), np.sin(bearing), 0])
    return Box.from_yaw(box.centre + shift, box.size * rng.uniform(0.7, 1.3, 3), box.yaw + turn)


def test_output_boxes_fit_the_labels_better_than_the_disturbed_ones_that_went_in(peer, data_dir, tmp_path):
    drive = next(data_dir.glob("kitti_raw/*/*_sync"))
    subprocess.run([sys.executable, "-m", "spac_core.cli", "convert-kitti", drive, "--out", tmp_path], check=True)
    with BagReader(tmp_path) as bag:
        sweeps = [deserialize_message(data, PointCloud2) for *_, data in bag.serialised(["/sweep"])]
        frames = [decode_detections(message) for *_, message in bag.messages(["/labels"])]
    assert peer.set(tracking=True, cut_sweeps_by="detections", detections_timeout=10.0).successful
    objects, rng, fits = peer.listen("objects", Detection3DArray), np.random.default_rng(0), []
    sweep_topic, boxes_topic = peer.publisher("sweep"), peer.publisher("detections", Detection3DArray)

    for sweep, labels in zip(sweeps, frames, strict=True):
        given = {label.id: disturbed(label.box, rng) for label in labels}
        sweep_topic.publish(sweep)
        boxes_topic.publish(detections(given, sweep.header))
        found = {item.id: item.box for item in decode_detections(peer.wait(lambda: objects).pop())}
        fits += [[box_iou(boxes[label.id], label.box) for boxes in (given, found)] for label in labels]

    before, after = np.mean(fits, axis=0)
    print(f"mean IoU of {len(fits)} boxes: {before:.3f} in, {after:.3f} out")
    assert after > before
