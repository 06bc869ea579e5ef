"""Cached scans, and the batches drawn from them."""

import sys

import numpy as np
import pytest
from scipy.spatial import KDTree

from spac_core.data.scan_batches import ScanBatches
from spac_core.data.scan_cache import ScanSetConfig, load_scans
from spac_core.geometry.poses import into_pose

pytest.importorskip("open3d")

CONFIG = ScanSetConfig(shards=2, validation_shards=1, shapes={"vehicle": 4, "unknown": 3}, scans_per_object=6)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    load_scans(CONFIG, 64, folder)
    return folder


def test_a_full_cache_needs_no_open3d_and_is_not_rewritten(cache, monkeypatch):
    monkeypatch.setitem(sys.modules, "open3d", None)
    written = {path: path.stat().st_mtime_ns for path in cache.rglob("*.npz")}
    training, validation = load_scans(CONFIG, 64, cache)
    assert (len(training["surfaces"]), len(validation["surfaces"]), len(written)) == (8, 4, 3)
    assert not any(np.array_equal(a, b) for a in training["surfaces"] for b in validation["surfaces"])
    assert written == {path: path.stat().st_mtime_ns for path in cache.rglob("*.npz")}


@pytest.mark.parametrize("augment", [False, True])
def test_points_surface_and_pose_agree_in_a_batch(cache, augment):
    batches = ScanBatches(load_scans(CONFIG, 64, cache)[0], clutter_share=0.25, shape_share=1, augment=augment)
    batch = batches.draw(80, np.random.default_rng(0))
    assert batch["label"].tolist() == [0] * 60 + [4] * 20
    assert [len(cloud.unique(dim=0)) for cloud in batch["points"]] == batch["distinct"].tolist()

    surfaces = batch["surface"].float() @ batch["placement"] + batch["pose"][:, None, :3]
    errors = [
        np.median(KDTree(surface).query(cloud)[0])
        for surface, cloud in zip(surfaces, batch["points"][:60], strict=True)
    ]
    assert np.median(errors) < 0.08
    local = into_pose(surfaces, batch["pose"])
    assert ((local.amax(dim=1) - local.amin(dim=1)) / batch["pose"][:, 3:6] - 1)[:, 0].abs().median() < 0.02
