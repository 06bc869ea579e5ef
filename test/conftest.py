"""Fixtures that every area shares. Heavy imports wait until a fixture is used, so that collection stays quick."""

import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # some tests import ONNX Runtime before the project does
ROOT = Path(__file__).parents[1]
BUILD_FOLDERS = ("build", "demo", "dist", "install", "log", "runs")


@pytest.fixture(scope="session", autouse=True)
def _own_cache_of_programs(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def completer():
    """The shipped model, on the CPU."""
    from spac_core import Completer

    return Completer.load(device="cpu")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public test data."""
    if not os.environ.get("SPAC_DATA"):
        pytest.skip("SPAC_DATA does not name a folder of test data")
    return Path(os.environ["SPAC_DATA"])


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """Each device that this machine has."""
    import torch

    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return request.param


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    """A git repository that holds the working tree's files, so that builds leave nothing in the checkout."""
    copy = tmp_path_factory.mktemp("clone") / "spac_ros"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", *BUILD_FOLDERS))
    shutil.copy(ROOT / ".gitignore", copy)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
        subprocess.run([*git, *command], cwd=copy, check=True)
    return copy


@pytest.fixture(scope="session")
def pip_install(tmp_path_factory):
    """Installs a requirement in a new environment that borrows this one's libraries, and returns its prefix."""

    def install(requirement):
        prefix = tmp_path_factory.mktemp("venv")
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", prefix], check=True)
        (next(prefix.glob("lib/*/site-packages")) / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
        options = ["-q", "--no-deps", "--no-build-isolation", "--no-index", "--ignore-installed"]
        subprocess.run([prefix / "bin/python", "-m", "pip", "install", *options, requirement], check=True, cwd=prefix)
        return prefix

    return install
