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


def test_an_install_from_git_has_the_wheels_files(wheel, clone, pip_install):
    packages = next(pip_install(f"git+{clone.as_uri()}").glob("lib/*/site-packages"))
    names = [name for name in zipfile.ZipFile(wheel).namelist() if name.startswith(("spac_core/", "spac_ros/"))]
    assert names
    assert [name for name in names if not (packages / name).is_file()] == []


def test_an_install_runs_the_demo_outside_the_checkout(wheel, pip_install, tmp_path):
    prefix = pip_install(wheel)
    subprocess.run(
        [prefix / "bin/python", "-I", prefix / "bin/spac", "demo", "--frames", "2"], check=True, cwd=tmp_path
    )
    assert list(tmp_path.rglob("*.png"))
    assert list(tmp_path.rglob("report.html"))


def test_the_versions_agree(clone):
    assert ET.parse(clone / "package.xml").findtext("version") == spac_core.__version__
