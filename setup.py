import re
from pathlib import Path

from setuptools import find_packages, setup

PACKAGE = "spac_ros"
ROOT = Path(__file__).parent
VERSION = re.search(r"<version>(.+)</version>", (ROOT / "package.xml").read_text(encoding="utf-8"))[1]


def files(pattern):
    return sorted(str(path.relative_to(ROOT)) for path in ROOT.glob(pattern))


setup(
    name=PACKAGE,
    version=VERSION,
    description="Point cloud completion for LiDAR: a ROS 2 node, and SPAC-Net without ROS",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["spac_core*", "spac_ros*"]),
    package_data={"spac_core": ["weights/*", "**/*.yaml", "**/*.html", "**/*.css", "**/*.js"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        (f"share/{PACKAGE}/launch", files("launch/*.launch.py")),
        (f"share/{PACKAGE}/config", files("config/*")),
    ],
    install_requires=[
        "filelock>=3.10",
        "laspy[lazrs]>=2.5",
        "lightning>=2.6",
        "matplotlib>=3.7",
        "mcap>=1.1",
        "numba>=0.65",
        "numpy>=1.23",
        # The node needs no Open3D, so its absence on Arm boards must not stop the install.
        "open3d-cpu>=0.19; sys_platform == 'linux' and platform_machine == 'x86_64'",
        "open3d>=0.19; sys_platform != 'linux'",
        "plotly>=5.18",
        "pydantic>=2.5",
        "pyyaml>=6.0",
        "python-neo-lzf>=0.3",
        "rich>=13",
        "rosbags>=0.11.9,<0.12",
        "safetensors>=0.4",
        "scipy>=1.10",
        "tensorboard>=2.14",
        "threadpoolctl>=3.1",
        "torch>=2.5.1",
        "typer>=0.15.4",
        "zstandard>=0.19",
    ],
    extras_require={
        "export": ["onnx>=1.17", "onnxruntime>=1.20", "onnxscript>=0.5", "torch>=2.9"],
        "open3d": ["open3d>=0.18"],
        "test": [
            *("build", "hypothesis", "playwright", "psutil", "pytest>=7,<9", "wheel"),
            *("onnx", "onnxruntime", "onnxscript"),
            # What colcon and ROS's own Python packages import. colcon needs the older setuptools.
            *("catkin-pkg", "colcon-bash", "colcon-core", "colcon-ros", "lark", "setuptools<80"),
        ],
        "lint": ["mypy~=2.5.0", "ruff~=0.17.8", "types-PyYAML"],
    },
    entry_points={"console_scripts": ["spac = spac_core.cli:main", "completion = spac_ros.__main__:main"]},
    zip_safe=False,
)
