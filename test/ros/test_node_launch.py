import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from harness import TIMEOUT, Launch, Peer, cloud, xyz


def test_a_colcon_build_launches_with_remappings_and_stops_cleanly(installed, clone, cars, completer, tmp_path):
    subprocess.run([sys.executable, "-m", "colcon", "build", "--base-paths", clone], cwd=tmp_path, check=True)
    assert (tmp_path / "install/spac_ros/lib/spac_ros/completion").exists()  # for `ros2 run`
    (tmp_path / "mine.yaml").write_text("/**:\n  ros__parameters: {points: 500, device: cpu, max_wait: 1}")
    setup = f"source {shlex.quote(str(tmp_path / 'install/setup.bash'))}"
    arguments = {
        "namespace": "robot/front",
        "crops": "/cut",
        "completed": "whole",
        "params_file": tmp_path / "mine.yaml",
        "classes": "[vehicle, cyclist]",
        "body_box": "[-1, -0.5, -2, 1, 0.5, 0]",
        "body_frame": "lidar",
    }
    (expected,) = completer.complete(cars[:1], points=500)  # now, since the node minds 3 s without input
    with Launch(setup, use_sim_time="true", **arguments) as node, Peer("robot/front") as peer:
        completed, publisher, sent = peer.listen("whole"), peer.publisher("/cut"), cloud(cars[0])
        publisher.publish(sent)
        assert peer.wait(lambda: completed)[0].header == sent.header
        np.testing.assert_allclose(xyz(completed[0]), expected.points, atol=2e-3)
        assert peer.status("running").level == b"\0"
        for _ in range(50):  # so that Ctrl-C finds it busy
            publisher.publish(cloud(cars[0]))
        assert node.interrupt() == 0
    assert "process has finished cleanly" in node.log()
    assert "Traceback" not in node.log()
    assert "error" not in node.log().lower()


@pytest.mark.parametrize(("name", "value"), [("points", "-5"), ("params_file", "/no/such.yaml")])
def test_a_bad_argument_ends_the_launch_and_is_named(launch, name, value):
    with launch(namespace="bad", **{name: value}) as node:
        node.process.wait(TIMEOUT)
    assert any(name in line and value in line for line in node.log().splitlines())


INCLUDE = """
import sys
from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription, OpaqueFunction
from launch.launch_description_sources import AnyLaunchDescriptionSource
from ament_index_python import get_package_share_directory
source = AnyLaunchDescriptionSource(get_package_share_directory("spac_ros") + "/launch/completion.launch.py")
after = OpaqueFunction(function=lambda context: print("left:", sorted(context.launch_configurations)))
service = LaunchService()
included = IncludeLaunchDescription(source, launch_arguments=[("python", "/bin/true")])
service.include_launch_description(LaunchDescription([included, after]))
service.run()
"""


def test_the_launch_arguments_do_not_leak_into_later_files(installed, tmp_path):
    command = ["bash", "-c", f'{installed}\nexec "$@"', "launch", sys.executable, "-c", INCLUDE]
    assert "left: ['python']" in subprocess.check_output(command, cwd=tmp_path, text=True)


SMOKE = """
import sys, harness, numpy, rclpy.utilities
harness.init_on_loopback()
assert rclpy.utilities.get_rmw_implementation_identifier() == "rmw_cyclonedds_cpp"
car = numpy.load(sys.argv[2])
with harness.Launch(sys.argv[1], namespace="cyclone") as node, harness.Peer("cyclone") as peer:
    completed = peer.listen("completed")
    for qos in (10, harness.BEST_EFFORT):
        peer.publisher("crops", qos=qos).publish(harness.cloud(car))
        assert peer.wait(lambda: completed).pop().width == len(car) + 2048
assert "process has finished cleanly" in node.log()
"""


def test_cyclone_dds(installed, cars, tmp_path):
    prefixes = os.environ["AMENT_PREFIX_PATH"].split(os.pathsep)
    if not any((Path(prefix) / "lib/librmw_cyclonedds_cpp.so").exists() for prefix in prefixes):
        pytest.skip("rmw_cyclonedds_cpp is not installed")
    np.save(tmp_path / "car.npy", cars[-1])
    environment = os.environ | {"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp"}
    command = [sys.executable, "-c", SMOKE, installed, tmp_path / "car.npy"]
    subprocess.run(command, cwd=Path(__file__).parent, env=environment, check=True)
