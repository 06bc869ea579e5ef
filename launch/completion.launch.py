"""Starts the node /spac/completion. `ros2 launch spac_ros completion.launch.py --show-args` lists the arguments."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from ament_index_python import get_package_prefix, get_package_share_path
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

CONFIG = get_package_share_path("spac_ros") / "config"
PARAMETERS = yaml.safe_load((CONFIG / "completion.yaml").read_text())["/**"]["ros__parameters"]
TOPICS = (
    *("crops", "sweep", "detections"),
    *("completed", "objects", "scene", "obstacles", "tracks", "markers", "meshes", "interface"),
)
ARGUMENTS = {
    **{topic: ("", f"Remaps the topic {topic}.") for topic in TOPICS},
    "namespace": ("spac", "The node's namespace."),
    "params_file": (str(CONFIG / "completion.yaml"), "The node's parameters."),
    **{name: ("", f"Overrides the parameter {name}.") for name in (*PARAMETERS, "use_sim_time")},
    "bag": ("", "A ROS 1 or ROS 2 bag to play into the node."),
    "demo": ("false", "Play a simulated drive into the node."),
    "loop": (LaunchConfiguration("demo"), "Play it over and over."),
    "rviz": (LaunchConfiguration("demo") if shutil.which("rviz2") else "false", "Start RViz."),
    "fixed_frame": ("base_link", "RViz's fixed frame."),
    "python": ("", "The interpreter that has onnxruntime and numba; found if empty."),
}


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    # The group keeps these arguments from launch files that are included after this one.
    return LaunchDescription([GroupAction([*arguments, OpaqueFunction(function=processes)], scoped=True)])


def processes(context):
    given = {name: value for name in ARGUMENTS if (value := LaunchConfiguration(name).perform(context))}
    demo, loop, rviz = (IfCondition(given[name]).evaluate(context) for name in ("demo", "loop", "rviz"))
    playing = demo or "bag" in given
    if demo and "crops" not in given:
        given.setdefault("sweep", "/sweep")
    if not Path(given["params_file"]).is_file():  # launch_ros would only warn, and go on with the defaults
        raise FileNotFoundError(f"params_file {given['params_file']} is not a file")

    implied = {"cut_sweeps_by": "detections"} if "detections" in given else {}
    implied |= {"use_sim_time": "true"} if playing else {}
    overrides = {
        name: ParameterValue(value, value_type=str) if isinstance(PARAMETERS.get(name), str) else yaml.safe_load(value)
        for name, value in (implied | given).items()
        if name in PARAMETERS or name == "use_sim_time"
    }
    shared = {
        "namespace": given.get("namespace"),
        "remappings": [(topic, given[topic]) for topic in TOPICS if topic in given],
        "output": "screen",
    }
    python = {
        "executable": given.get("python") or find_python(),
        "additional_env": dds_profile(),
        "sigterm_timeout": "20",  # on a busy board, a GPU runtime can take more than the default 5 s to unload
        **shared,
    }

    actions = [
        Node(
            name="completion",
            exec_name="completion",
            arguments=["-m", "spac_ros"],
            parameters=[given["params_file"], overrides],
            **python,
        )
    ]
    if playing:
        playback = {"bag": ParameterValue(given.get("bag", ""), value_type=str), "loop": loop}
        player = {"exec_name": "player", "arguments": ["-m", "spac_ros.player"], "parameters": [playback]}
        actions.append(Node(on_exit=end_if_failed, **player, **python))
    if rviz:
        layout = ["-d", rviz_layout(by_part=given.get("weights") == "parts"), "-f", given["fixed_frame"]]
        clock = {"use_sim_time": overrides.get("use_sim_time", False)}
        actions.append(Node(package="rviz2", executable="rviz2", arguments=layout, parameters=[clock], **shared))
    return actions


def end_if_failed(event, context):
    """A node that will never get its bag must not stay up."""
    if event.returncode > 0 and not context.is_shutdown:
        raise RuntimeError("the bag cannot be played: the player's message above says why")


def find_python():
    """The first that can run the node: the interpreter that installed it, the one on PATH, or launch's own."""
    prefix = Path(get_package_prefix("spac_ros"))
    scripts = [path for path in (prefix / "lib/spac_ros/spac", prefix / "bin/spac") if path.exists()]
    installers = [script.read_text().splitlines()[0].removeprefix("#!") for script in scripts]
    candidates = [path for name in (*installers, "python3", sys.executable) if (path := shutil.which(name))]
    probe = "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, ('onnxruntime', 'numba'))))"
    for python in candidates:
        if subprocess.run([python, "-c", probe], capture_output=True, check=False).returncode == 0:
            return python
    raise RuntimeError(
        f"none of {candidates} has onnxruntime and numba: activate the environment that has, or give python:=PATH"
    )


def rviz_layout(by_part):
    """The shipped layout, or a copy that colours the completed points by part."""
    if not by_part:
        return str(CONFIG / "completion.rviz")
    layout = yaml.safe_load((CONFIG / "completion.rviz").read_text())
    for display in layout["Visualization Manager"]["Displays"]:
        if "Channel Name" in display:
            display["Enabled"] = display["Channel Name"] == "part"
    with tempfile.NamedTemporaryFile("w", suffix=".rviz", delete=False) as file:
        yaml.safe_dump(layout, file)
    return file.name


def dds_profile():
    """Room in shared memory for whole clouds, unless the user has a Fast DDS profile of their own."""
    if any(name in os.environ for name in ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")):
        return {}
    return {"FASTRTPS_DEFAULT_PROFILES_FILE": str(CONFIG / "fastdds.xml")}
