"""A launched node, and a peer that talks to it over DDS. Shared by the tests and the benchmarks."""

import array
import itertools
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil
import rclpy
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TransformStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2, PointField
from sensor_msgs_py.point_cloud2 import read_points
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3D, Detection3DArray, ObjectHypothesisWithPose

TIMEOUT = 120
DISCOVERY = 0.15
BEST_EFFORT = QoSProfile(depth=256, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
OUTCOMES = ("answered", "dropped", "refused")

# What `ros2 launch` does; not every ROS build has that verb.
LAUNCH = """
import sys
from ament_index_python import get_package_share_directory
from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import AnyLaunchDescriptionSource
source = AnyLaunchDescriptionSource(get_package_share_directory("spac_ros") + "/launch/completion.launch.py")
arguments = [tuple(argument.split(":=", 1)) for argument in sys.argv[1:]]
service = LaunchService()
service.include_launch_description(LaunchDescription([IncludeLaunchDescription(source, launch_arguments=arguments)]))
sys.exit(service.run())
"""

_numbers = itertools.count(1)


def init_on_loopback():
    """Start rclpy in a domain of this process's own, which launched nodes inherit."""
    os.environ["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 80)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_LOG_DIR"] = tempfile.mkdtemp(prefix="ros_log")
    rclpy.init(args=[])


class Launch:
    """The installed launch file, started from a shell in which `setup` has run."""

    def __init__(self, setup, **arguments):
        self._log = Path(os.environ["ROS_LOG_DIR"]) / f"launch_{next(_numbers)}.txt"
        words = [sys.executable, "-uc", LAUNCH, *(f"{name}:={value}" for name, value in arguments.items())]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                ["bash", "-c", f'{setup}\nexec "$@"', "launch", *words],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self._log.parent,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509  (background jobs ignore it)
            )

    def log(self):
        return self._log.read_text(errors="replace")

    def node_process(self):
        return next(child for child in psutil.Process(self.process.pid).children() if "spac_ros" in child.cmdline())

    def interrupt(self):
        """Ctrl-C, which a terminal sends to the whole group. Returns launch's exit status."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(TIMEOUT)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.interrupt()
        print(self.log(), file=sys.stderr)


class Peer:
    """A node beside the completion node. It spins only while it waits."""

    def __init__(self, namespace="spac"):
        self.node = rclpy.create_node(f"peer_{next(_numbers)}", namespace=namespace, start_parameter_services=False)
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self._name = f"/{namespace}/completion"
        self._clients, self._reports, self._undo = {}, [], ExitStack()
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._reports.append, 10)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.executor.shutdown()
        self.node.destroy_node()

    def disconnect(self):
        """Destroy what `publisher` and `listen` made."""
        self._undo.close()

    def wait(self, condition):
        deadline = time.monotonic() + TIMEOUT
        while not (result := condition()):
            assert time.monotonic() < deadline, f"gave up waiting; the last diagnostics were {self._statuses()[-1:]}"
            self.executor.spin_once(timeout_sec=0.01)
        return result

    def spin(self, seconds):
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self.executor.spin_once(timeout_sec=left)

    def publisher(self, topic, kind=PointCloud2, qos=256, wait=True):
        publisher = self.node.create_publisher(kind, topic, qos)
        self._undo.callback(self.node.destroy_publisher, publisher)
        if wait:
            self.wait(publisher.get_subscription_count)
            self.settle()
        return publisher

    def listen(self, topic, kind=PointCloud2, qos=256, wait=True):
        """A list that fills with the topic's messages."""
        messages = []
        subscription = self.node.create_subscription(kind, topic, messages.append, qos)
        self._undo.callback(self.node.destroy_subscription, subscription)
        if wait:
            self.wait(lambda: self.node.count_publishers(topic))
            self.settle()
        return messages

    def settle(self):
        """Discovery has no event for "the other side knows me too"; a round trip and a pause come closest."""
        self.state()
        self.spin(DISCOVERY)

    def call(self, service, kind, **fields):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, f"{self._name}/{service}")
            self.wait(self._clients[service].service_is_ready)
            self.spin(DISCOVERY)  # or the reply may be sent to nobody
        future = self._clients[service].call_async(kind.Request(**fields))
        self.wait(future.done)
        return future.result()

    def state(self):
        return self.call("get_state", GetState).current_state.label

    def transition(self, label):
        return self.call("change_state", ChangeState, transition=Transition(label=label)).success

    def set(self, **values):
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        return self.call("set_parameters_atomically", SetParametersAtomically, parameters=parameters).result

    def status(self, saying=""):
        """The next diagnostic status whose message contains `saying`."""
        self._reports.clear()
        return self.wait(lambda: [status for status in self._statuses() if saying in status.message])[-1]

    def counts(self, received=0):
        """The node's counters, once it has received that many clouds and none waits."""

        def settled():
            values = {pair.key: pair.value for status in self._statuses()[-1:] for pair in status.values}
            counts = {key: int(value) for key, value in values.items() if value.isdigit()}
            return counts and counts["received"] >= received and counts["waiting"] == 0 and counts

        self._reports.clear()
        return self.wait(settled)

    def _statuses(self):
        return [status for report in self._reports for status in report.status if status.name == self._name]


def header(frame="lidar", seconds=None):
    """With a new, later stamp each time unless one is given."""
    seconds = 1000 + next(_numbers) / 8 if seconds is None else seconds
    return Header(frame_id=frame, stamp=Time(sec=int(seconds), nanosec=round(seconds % 1 * 1e9)))


def cloud(points, head=None, **fields):
    """A PointCloud2, packed without the project's codec."""
    columns = dict(zip("xyz", np.asarray(points).T, strict=True)) | fields
    records = np.rec.fromarrays(list(columns.values()), names=list(columns))
    datatypes = {"int32": PointField.INT32, "float32": PointField.FLOAT32, "float64": PointField.FLOAT64}
    return PointCloud2(
        header=head or header(),
        height=1,
        width=len(records),
        fields=[
            PointField(name=name, offset=offset, datatype=datatypes[kind.name], count=1)
            for name, (kind, offset) in records.dtype.fields.items()
        ],
        point_step=records.itemsize,
        row_step=records.nbytes,
        data=array.array("B", records.tobytes()),
    )


def crops_cloud(crops, head=None, field="instance"):
    """Many objects in one message, numbered from 0."""
    numbers = np.repeat(np.arange(len(crops), dtype=np.int32), [len(crop) for crop in crops])
    return cloud(np.concatenate(crops), head, **{field: numbers})


def xyz(message, instance=None):
    records = read_points(message)
    records = records if instance is None else records[records["instance"] == instance]
    return np.column_stack([records[axis] for axis in "xyz"])


def detections(boxes, head, frame=None):
    """A detector's message for the cloud with header `head`, from a box for each id."""
    message = Detection3DArray(header=Header(stamp=head.stamp, frame_id=frame or head.frame_id))
    for name, box in boxes.items():
        item = Detection3D(id=name, results=[ObjectHypothesisWithPose()])
        item.results[0].hypothesis.class_id = "car"
        _fill(item.bbox.center.position, box.centre)
        _fill(item.bbox.center.orientation, box.orientation)
        _fill(item.bbox.size, box.size)
        message.detections.append(item)
    return message


def transforms(stamp, *links):
    """Each link is a parent, a child, and the child's (4, 4) pose in the parent."""
    message = TFMessage()
    for parent, child, matrix in links:
        item = TransformStamped(header=Header(stamp=stamp, frame_id=parent), child_frame_id=child)
        _fill(item.transform.translation, matrix[:3, 3])
        _fill(item.transform.rotation, Rotation.from_matrix(matrix[:3, :3]).as_quat())
        message.transforms.append(item)
    return message


def _fill(vector, values):
    for axis, value in zip("xyzw", values, strict=False):
        setattr(vector, axis, float(value))
