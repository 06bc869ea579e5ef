"""Hosts on which something that is usually there is not."""

import os
import subprocess
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
import torch
import yaml

from spac_core.geometry.kernels import dispatch

KERNEL = """
from spac_core.geometry.kernels.compiled import kernel

@kernel
def double(value):
    return 2 * value
"""


def test_kernels_are_cached_though_the_install_and_the_home_folder_cannot_be_written(tmp_path, pytestconfig):
    """A file in a folder's place stops root too."""
    (tmp_path / "module.py").write_text(KERNEL)
    (tmp_path / "__pycache__").touch()
    (tmp_path / "tmp").mkdir()
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "module.py"))
    places = {"TMPDIR": str(tmp_path / "tmp"), "NUMBA_CACHE_DIR": "", "PYTHONPATH": str(pytestconfig.rootpath)}
    command = [sys.executable, "-c", "import module; print(module.double(21))"]
    assert subprocess.check_output(command, cwd=tmp_path, env=os.environ | nowhere | places, text=True) == "42\n"
    assert list(Path(tmp_path, "tmp").rglob("module.double*.nbc"))


def test_a_triton_that_cannot_build_leaves_the_kernels_on_the_cpu(monkeypatch):
    def fail(_):
        raise subprocess.CalledProcessError(1, "gcc: Python.h: No such file")

    monkeypatch.setattr(dispatch, "find_spec", lambda _: True)
    monkeypatch.setattr(dispatch, "_try_kernel", fail)
    with pytest.warns(RuntimeWarning, match="Triton failed"):
        assert not dispatch.stay_on(torch.device("cuda:63"))


def test_three_processes_with_the_dds_profile_fit_in_dockers_shared_memory(pytestconfig):
    sizes = {
        node.tag.partition("}")[2]: node.text for node in ET.parse(pytestconfig.rootpath / "config/fastdds.xml").iter()
    }
    assert 3 * (int(sizes["segment_size"]) + 2 * int(sizes["sendSocketBufferSize"])) < 60 * 2**20


def test_rviz_keeps_a_cloud_until_the_next_however_slow_the_sensor(pytestconfig):
    layout = yaml.safe_load((pytestconfig.rootpath / "config/completion.rviz").read_text())
    assert {display.get("Decay Time", 0) for display in layout["Visualization Manager"]["Displays"]} == {0}
