import csv
import json
import shutil

import miniatures
import numpy as np
import pytest
from miniatures import CAR, CHAIR, NETWORK, box_surface, refusal, succeed
from scipy.spatial.distance import cdist

from spac_core.data.kitti_cars import read_cars
from spac_core.evaluate.bounds import lower_bounds
from spac_core.evaluate.matching import best_matches
from spac_core.evaluate.metrics import scores
from spac_core.io.formats import read_cloud


def one_way(a, b):
    return 1000 * cdist(a, b, "sqeuclidean").min(axis=1).mean()


def cd_l2(a, b):
    return one_way(a, b) + one_way(b, a)


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "matplotlib.figure.Figure.savefig", lambda _, path, metadata, **__: path.write_text(str(metadata))
    )  # for speed

    def run(config, data, *arguments):
        succeed("evaluate", "--config", config, "--data", data, "--json", tmp_path / "result.json", *arguments)
        return json.loads((tmp_path / "result.json").read_text())

    return run


def test_scores_of_a_case_worked_by_hand():
    output, truth = np.array([[0, 0, 0.005], [0, 0, 0.035]]), np.zeros((1, 3))
    assert scores(output, truth) == pytest.approx({"cd_l1": 12.5, "cd_l2": 0.65, "f_score": 2 / 3})
    assert scores(output + 1, truth)["f_score"] == 0


def test_published_outputs_get_their_published_scores(data_dir, evaluate):
    figures = evaluate("pcn", data_dir / "pcn", "--predictions", data_dir / "pcn_adapointr")
    with (data_dir / "pcn_adapointr/expected.tsv").open() as file:
        expected = {name: list(map(float, row)) for name, *row in list(csv.reader(file, delimiter="\t"))[1:]}
    rows = figures["categories"] | {"mean": figures["overall"]}
    assert rows.keys() == expected.keys()
    for name, row in rows.items():
        assert [row["cd_l1"], row["cd_l2"], row["f_score"]] == pytest.approx(expected[name], rel=0.005)


def test_overall_is_the_mean_of_the_categories(copy_of, evaluate, tmp_path):
    root = copy_of("pcn")
    for kind, suffix in (("complete", ".pcd"), ("partial", "")):
        (root / f"val/{kind}/{CAR}/d{suffix}").rename(root / f"test/{kind}/{CAR}/d{suffix}")
    listing = [{"taxonomy_id": CAR, "test": ["d", "e"]}, {"taxonomy_id": CHAIR, "test": ["e"]}]
    (root / "PCN.json").write_text(json.dumps(listing))
    expected = []
    for shift, name in enumerate([f"{CAR}/d", f"{CAR}/e", f"{CHAIR}/e"], 1):
        truth = miniatures.read_pcd(root / f"test/complete/{name}.pcd")
        miniatures.write(tmp_path / f"outputs/{name}.xyz", miniatures.lines(output := truth[::2] + 0.02 * shift))
        expected.append(cd_l2(output, truth))
    figures = evaluate("pcn", root, "--predictions", tmp_path / "outputs")
    assert figures["overall"]["cd_l2"] == pytest.approx((np.mean(expected[:2]) + expected[2]) / 2, rel=1e-4)


def test_exported_outputs_score_the_same_and_harder_cuts_worse(sets, evaluate, tmp_path):
    arguments = "shapenet55", sets / "shapenet", *NETWORK, "data.categories=car"
    direct = evaluate(*arguments, "--baseline", "input", "--export", tmp_path / "clouds")
    assert evaluate(*arguments, "--predictions", tmp_path / "clouds/outputs")["overall"] == direct["overall"]
    simple, moderate, hard = (direct["difficulties"][level]["cd_l2"] for level in ("simple", "moderate", "hard"))
    assert simple < moderate < hard


def test_retrieval_takes_the_training_shape_nearest_the_input(sets, evaluate):
    root = sets / "pcn"
    library = [miniatures.read_pcd(path) for path in root.glob("train/complete/*/*.pcd")]
    partial = miniatures.read_pcd(root / f"test/partial/{CAR}/e/00.pcd")
    figures = evaluate("pcn", root, "--baseline", "retrieval", f"model.shape.input_points={30 * len(partial)}")
    nearest = min(library, key=lambda shape: one_way(partial, shape))
    expected = cd_l2(np.vstack([nearest, *[partial] * 30]), miniatures.read_pcd(root / f"test/complete/{CAR}/e.pcd"))
    assert figures["categories"]["car"]["cd_l2"] == pytest.approx(expected, rel=1e-4)


def test_kitti_figures_equal_brute_force(sets, evaluate, tmp_path):
    crops, rng = read_cars(sets / "kitti").crops, np.random.default_rng(1)
    outputs = {name: box_surface((1, 0.3, 0.4), rng) for name in crops}
    for name, points in outputs.items():
        miniatures.write_pcd(tmp_path / f"outputs/{name}.pcd", points)
    cars = [miniatures.read_pcd(path) for path in sets.glob(f"pcn/*/complete/{CAR}/*.pcd")]
    first = [outputs[f"frame_{frame}_car_0"] for frame in range(3)]
    figures = evaluate("kitti", sets / "kitti", "--predictions", tmp_path / "outputs", "--references", sets / "pcn")
    expected = {
        "fidelity": np.mean([one_way(crops[name], outputs[name]) for name in crops]),
        "mmd": np.mean([min(cd_l2(output, car) for car in cars) for output in outputs.values()]),
        "consistency": (cd_l2(*first[:2]) + cd_l2(*first[1:])) / 2,
    }
    assert figures["overall"] == pytest.approx(expected, rel=1e-4)


def test_kitti_crops_are_cut_from_a_raw_drive(data_dir, evaluate, tmp_path):
    drive = next(data_dir.glob("kitti_raw/*/*_sync"))
    figures = evaluate("kitti", drive, "--baseline", "input", "--export", tmp_path / "clouds")
    assert figures["cases"] >= 30
    assert figures["overall"]["fidelity"] == 0 < figures["overall"]["consistency"]
    points = np.vstack([read_cloud(path).points for path in tmp_path.glob("clouds/inputs/*.pcd")])
    assert 0.49 < abs(points[:, 0]).max() < 0.501
    assert abs(points[:, 1:]).max() < 0.3


@pytest.mark.parametrize("seed", range(3))
def test_pruned_matching_is_exact(seed):
    rng = np.random.default_rng(seed)
    size = rng.choice((0.01, 1, 50)) * np.array([1, 0.4, 0.3 * seed])
    clouds = [box_surface(size, rng, int(rng.integers(1, 700))) for _ in range(14)]
    clouds[2] += np.float32(3 * size.max())
    queries, library = clouds[:5], clouds[4:]
    exact = np.array([[one_way(query, cloud) for cloud in library] for query in queries])
    bounds = lower_bounds(queries, library)
    assert (bounds <= exact * (1 + 1e-5)).all()
    assert bounds[:2].sum() > 0.2 * exact[:2].sum(), "bounds this loose prune nothing"
    for query, match in zip(queries, best_matches(queries, library), strict=True):
        distances = [cd_l2(query, cloud) for cloud in library]
        assert match == (pytest.approx(min(distances), rel=1e-4), np.argmin(distances))


def test_bad_predictions_are_named(sets, tmp_path):
    folder = shutil.copytree(sets / "pcn/test/complete", tmp_path / "outputs")
    command = "evaluate", "--config", "pcn", "--data", sets / "pcn", "--predictions", folder
    path = folder / f"{CHAIR}/e.pcd"
    points = miniatures.read_pcd(path)
    for spoilt, message in ((100 * points, "normalised frame"), (np.vstack([points, [np.nan] * 3]), "NaN")):
        miniatures.write_pcd(path, spoilt)
        assert str(path) in (said := refusal(*command))
        assert message in said
    path.unlink()
    assert str(path) in refusal(*command)


def test_what_does_not_fit_is_refused(sets, pcn_run):
    pcn, weights = ("evaluate", "--config", "pcn", "--data", sets / "pcn"), pcn_run / "weights.safetensors"
    assert "exactly one" in refusal(*pcn)
    assert "lidar model" in refusal(*pcn, "--weights", "lidar")
    assert "may be an input" in refusal(*pcn, "--baseline", "input", "--json", sets / "pcn/PCN.json")
    assert "no category 'cra'" in refusal(*pcn, "--baseline", "input", "data.categories=cra")
    other = "evaluate", "--config", "shapenet55", "--data", sets / "shapenet"
    assert "config.yaml of its run" in refusal(*other, "--weights", weights)
