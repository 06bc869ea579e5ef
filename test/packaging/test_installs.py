import subprocess
import sys
import xml.etree.ElementTree as ET
import zipfile

import pytest

import spac_core

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def wheel(clone, tmp_path_factory):
    """Built from the source archive, so that it lacks whatever that lacks."""
    out = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--outdir", out, clone], check=True, cwd=out)
    return next(out.glob("*.whl"))


def test_the_wheel_holds_every_file_of_the_package(wheel, clone):
    folders = ["spac_core", "spac_ros", "launch", "config", "package.xml"]
    tracked = subprocess.check_output(["git", "ls-files", *folders], cwd=clone, text=True).splitlines()
    packed = {name.split("/share/spac_ros/")[-1] for name in zipfile.ZipFile(wheel).namelist()}
    assert set(tracked) - packed == set()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_the_demo_outside_the_checkout(source, wheel, clone, pip_install, tmp_path):
    prefix = pip_install(wheel if source == "wheel" else f"git+{clone.as_uri()}")
    subprocess.run(
        [prefix / "bin/python", "-I", prefix / "bin/spac", "demo", "--frames", "2"], check=True, cwd=tmp_path
    )
    assert list(tmp_path.rglob("*.png"))
    assert list(tmp_path.rglob("report.html"))


def test_the_versions_agree(clone):
    assert ET.parse(clone / "package.xml").findtext("version") == spac_core.__version__
