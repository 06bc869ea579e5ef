import re
from pathlib import Path

from setuptools import find_packages, setup

PACKAGE = "spac_ros"
ROOT = Path(__file__).parent
VERSION = re.search(r"<version>(.+)</version>", (ROOT / "package.xml").read_text(encoding="utf-8"))[1]


def files(pattern):
    return sorted(str(path.relative_to(ROOT)) for path in ROOT.glob(pattern))


def requirements(*names):
    lines = (line for name in names for line in (ROOT / f"requirements/{name}.txt").read_text().splitlines())
    return [line for line in lines if not line.startswith("#")]


setup(
    name=PACKAGE,
    version=VERSION,
    description="Point cloud completion for LiDAR: a ROS 2 node, and SPAC-Net without ROS",
    license="Apache-2.0",
    python_requires=">=3.10",  # the node runs in its ROS distribution's Python, and Humble's is 3.10
    packages=find_packages(include=["spac_core*", "spac_ros*"]),
    package_data={"spac_core": ["weights/*", "weights/programs/*", "**/*.yaml", "**/*.html", "**/*.css", "**/*.js"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        (f"share/{PACKAGE}/launch", files("launch/*.launch.py")),
        (f"share/{PACKAGE}/config", files("config/*")),
    ],
    install_requires=requirements("node", "commands", "torch"),
    extras_require={
        "export": ["onnxscript>=0.5", "torch>=2.9"],
        "open3d": ["open3d>=0.18"],
        "test": [*requirements("test"), "onnxscript"],
        "lint": ["mypy~=2.5.0", "ruff~=0.17.8", "types-PyYAML"],
    },
    entry_points={"console_scripts": ["spac = spac_core.cli:main", "completion = spac_ros.__main__:main"]},
    zip_safe=False,
)
