import json

import miniatures
import numpy as np
import pytest
import torch
from miniatures import CAR, CHAIR, NETWORK, POINTS, TINY, refusal
from scipy.spatial.distance import cdist

from spac_core.data.kitti_cars import read_cars
from spac_core.data.shapes import ShapeSet, collate, observe
from spac_core.data.shapes.packed import pack
from spac_core.data.shapes.partial import visible
from spac_core.train.config_file import load_config
from spac_core.train.shape_task import ShapeTask


def shape_set(config, root, split, *overrides):
    settings = load_config(config, [*NETWORK, *overrides])
    return ShapeSet(settings.data, settings.model, root, split)


def rows(points):
    return set(map(tuple, np.asarray(points, np.float32).tolist()))


def test_pcn_pairs_are_the_files_and_mirror_together(sets):
    shapes, rng = shape_set("pcn", sets / "pcn", "train", "model.shape.input_points=128"), np.random.default_rng(0)
    whole = miniatures.read_pcd(sets / f"pcn/train/complete/{CHAIR}/b.pcd")
    signs, views = set(), set()
    for _ in range(60):
        example = shapes.random_example(4, rng)
        assert rows(example["partial"]) < rows(example["complete"])
        signs.add(tuple(np.round(example["complete"].sum(axis=0) / whole.sum(axis=0), 2)))
        views.add(frozenset(rows(abs(example["partial"]))))
    assert signs == {(x, 1, z) for x in (-1, 1) for z in (-1, 1)}
    assert len(views) == 8


def test_a_cut_removes_the_points_nearest_the_viewpoint(sets):
    shapes = shape_set("shapenet55", sets / "shapenet", "test")
    whole = np.load(sets / f"shapenet/shapenet_pc/{CAR}-e.npy").astype(float)
    whole -= whole.mean(axis=0)
    whole /= np.linalg.norm(whole, axis=1).max()
    cases = shapes.cases(0)
    assert len({tuple(shapes.example(case)["occlusion"]) for case in cases}) == 8
    for case in cases:
        example = shapes.example(case)
        assert (abs(example["occlusion"]) == 1).all()
        removed = {"simple": 64, "moderate": 128, "hard": 192}[case.difficulty]
        kept = whole[np.argsort(np.linalg.norm(whole - example["occlusion"], axis=1))[removed:]]
        between = cdist(observe(collate([example]), POINTS)[0], kept)
        assert max(between.min(axis=0).max(), between.min(axis=1).max()) < 1e-6


@pytest.mark.parametrize("seed", range(3))
def test_a_scan_shows_the_near_side_of_a_ball(seed):
    generator = torch.Generator().manual_seed(seed)
    ball = torch.nn.functional.normalize(torch.randn(1, 8192, 3, generator=generator), dim=2)
    camera = ball[:, 0]
    shown, height = visible(ball, 3 * camera)[0], ball[0] @ camera[0]
    assert shown[height > 0.6].all()
    assert shown[height < -0.2].float().mean() < 0.002


def test_thinning_gets_harsher(sets):
    task = ShapeTask(load_config("kitti", [*TINY, "model.shape.input_points=2048", "data.partial=cut"]), sets / "pcn")

    def counts(step):
        batches = (task.training_batch(step + later, slice(None)) for later in range(3))
        return [len(rows(cloud)) for batch in batches for cloud in observe(batch, 2048)]

    assert max(counts(450)) <= 64 < max(counts(0))


@pytest.mark.parametrize(("config", "layout"), [("shapenet55", "shapenet"), ("folder", "folder")])
def test_splits_share_no_shape(config, layout, sets):
    splits = [shape_set(config, sets / layout, split).entries for split in ("train", "val", "test")]
    names = [entry.name for entries in splits for entry in entries]
    assert len(names) == len(set(names)) == 10


def test_shapenetpart_with_normals_gives_the_same_shapes(sets, tmp_path):
    miniatures.shapenetpart(tmp_path, np.random.default_rng(0), "{}/{}.txt")
    plain, with_normals = (shape_set("shapenetpart", root, "val") for root in (sets / "shapenetpart", tmp_path))
    np.testing.assert_allclose(with_normals.shapes[1], plain.shapes[1], atol=1e-6)


def test_lists_saved_on_windows_give_the_same_split(sets, copy_of):
    root = copy_of("shapenet")
    listing = root / "ShapeNet-55/test.txt"
    listing.write_bytes(("\n" + listing.read_text()).replace("\n", " \r\n\r\n").encode("utf-8-sig"))
    assert [entry.name for entry in shape_set("shapenet55", root, "test").entries] == [f"{CAR}/e", f"{CHAIR}/e"]


def test_a_mesh_is_sampled_by_area(tmp_path):
    pytest.importorskip("open3d")
    triangles = "v 0 0 0\nv 3 0 0\nv 0 3 0\nv 0 0 1\nv 1 0 1\nv 0 1 1\nf 1 2 3\nf 4 5 6\n"
    for split in ("train", "val", "test"):
        miniatures.write(tmp_path / split / "Wedge.OBJ", triangles)
    points = shape_set("folder", tmp_path, "train", "data.complete_points=4000").shapes[0]
    assert (points[:, 2] > 0).mean() == pytest.approx(0.1, abs=0.02)
    assert np.linalg.norm(np.ptp(points, axis=0)) == pytest.approx(1)


def test_missing_and_damaged_files_are_named_before_training(copy_of, tmp_path):
    root = copy_of("pcn")
    train = "train", "--config", "pcn", "--data", root, "--out", tmp_path / "run", *TINY
    views = [root / f"train/partial/{CAR}/b/0{view}.pcd" for view in (3, 7)]
    views[0].write_text(views[0].read_text()[:300])
    miniatures.write_pcd(views[1], np.full((5, 3), np.nan))
    message = refusal(*train)
    assert all(str(view) in message for view in views)
    views[0].unlink()
    assert f"missing files, 1 of 48:\n  {views[0]}" in refusal(*train)
    (root / "PCN.json").write_text(json.dumps({"car": 1}))
    assert "PCN.json is damaged" in refusal(*train)
    (root / "PCN.json").unlink()
    assert "not a data set in the pcn layout" in refusal(*train)
    assert not (tmp_path / "run").exists()


def test_the_cache_is_used_until_it_or_a_file_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("SPAC_CACHE", str(tmp_path / "cache"))
    paths, reads = [tmp_path / f"{count}.npy" for count in (2, 5)], []

    def packed():
        return [cloud.tolist() for cloud in pack(paths, lambda path: reads.append(path) or np.load(path), "")]

    for path in paths:
        np.save(path, np.ones((int(path.stem), 3)))
    assert packed() == packed() == [[[1] * 3] * 2, [[1] * 3] * 5]
    assert len(reads) == 2
    next((tmp_path / "cache").glob("*.points")).write_bytes(b"")
    assert packed()[1] == [[1] * 3] * 5
    np.save(paths[0], np.zeros((1, 3)))
    assert packed()[0] == [[0] * 3]


def test_kitti_crops_are_in_box_lengths_with_y_up(sets):
    cars = read_cars(sets / "kitti")
    for crop in cars.crops.values():
        np.testing.assert_allclose(crop[0], np.array([2, 0.7, 0.9]) / 4, atol=1e-5)
    assert cars.steps == [[("frame_0_car_0", "frame_1_car_0"), ("frame_1_car_0", "frame_2_car_0")], []]
