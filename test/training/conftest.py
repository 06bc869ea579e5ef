import shutil

import miniatures
import numpy as np
import pytest


@pytest.fixture(scope="session")
def sets(tmp_path_factory):
    """A folder with a small data set in each layout."""
    root = tmp_path_factory.mktemp("sets")
    for name in ("pcn", "shapenet", "shapenetpart", "folder", "kitti"):
        getattr(miniatures, name)(root / name, np.random.default_rng(0))
    return root


@pytest.fixture(autouse=True)
def _own_cache(sets, monkeypatch):
    monkeypatch.setenv("SPAC_CACHE", str(sets / "cache"))


@pytest.fixture
def copy_of(sets, tmp_path):
    return lambda name: shutil.copytree(sets / name, tmp_path / name)


@pytest.fixture(scope="session")
def pcn_run(sets, tmp_path_factory):
    """The folder of a finished run."""
    out = tmp_path_factory.mktemp("run")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPAC_CACHE", str(sets / "cache"))
        miniatures.succeed("train", "--config", "pcn", "--data", sets / "pcn", "--out", out, *miniatures.TINY)
    return out
