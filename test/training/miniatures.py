"""Small data sets in their published layouts, written without the project's own writers, and a small network."""

import json

import numpy as np
from typer.testing import CliRunner

from spac_core.cli import app

CAR, CHAIR, MUG = "02958343", "03001627", "03797390"
SIZES = {CAR: (0.88, 0.28, 0.38), CHAIR: (0.45, 0.75, 0.48), MUG: (0.6, 0.55, 0.58)}
NAMES = {"train": ["a", "b", "c"], "val": ["d"], "test": ["e"]}
POINTS = 256
SIZES_OF_NETWORK = (
    "{input_points: 64, interface_points: 16, points_per_fold: 4, centres: 32, neighbours: 4, edge_neighbours: 4,"
    " encoder_widths: [8, 8, 8, 8], transformer_width: 8, edge_widths: [8, 8], global_width: 16, width: 16,"
    " ssp_stages: 1, heads: 2, fold_widths: [8, 8]}"
)
NETWORK = [f"model.shape={SIZES_OF_NETWORK}", f"data.complete_points={POINTS}"]
TINY = [*NETWORK, "batch_size=4", "steps=2", "precision=32-true"]


def spac(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def succeed(*arguments):
    result = spac(*arguments)
    assert result.exit_code == 0, result.output
    return result.output


def refusal(*arguments):
    result = spac(*arguments)
    assert result.exit_code == 1, result.output
    return result.output


def box_surface(size, rng, count=POINTS):
    points = rng.uniform(-0.5, 0.5, (count, 3))
    points[np.arange(count), rng.integers(3, size=count)] = rng.choice((-0.5, 0.5), count)
    return (points * size * rng.uniform(0.9, 1.1, 3)).astype(np.float32)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def lines(points):
    return "".join(" ".join(f"{value:.9g}" for value in point) + "\n" for point in points)


def write_pcd(path, points):
    header = "VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\n"
    write(path, f"{header}WIDTH {len(points)}\nHEIGHT 1\nPOINTS {len(points)}\nDATA ascii\n{lines(points)}")


def read_pcd(path):
    return np.loadtxt(path, skiprows=9)


def shapes(rng):
    for synset in (CAR, CHAIR):
        for split, names in NAMES.items():
            for name in names:
                yield synset, split, name, box_surface(SIZES[synset], rng)


def pcn(root, rng):
    write(root / "PCN.json", json.dumps([{"taxonomy_id": synset, **NAMES} for synset in (CAR, CHAIR)]))
    for synset, split, name, points in shapes(rng):
        write_pcd(root / f"{split}/complete/{synset}/{name}.pcd", points)
        for view in range(8 if split == "train" else 1):
            seen = points[np.argsort(points @ rng.normal(size=3))[: rng.integers(40, 100)]]
            write_pcd(root / f"{split}/partial/{synset}/{name}/{view:02d}.pcd", seen)


def shapenet(root, rng):
    (root / "shapenet_pc").mkdir(parents=True)
    for synset, _, name, points in [*shapes(rng), (MUG, "test", "e", box_surface(SIZES[MUG], rng))]:
        np.save(root / f"shapenet_pc/{synset}-{name}.npy", 3 * points + 1)
    for folder, synsets in (("55", (CAR, CHAIR)), ("34", (CHAIR,)), ("Unseen21", (MUG,))):
        for listing, names in (("train", "abcd"), ("test", "e")):
            files = "".join(f"{synset}-{name}.npy\n" for synset in synsets for name in names)
            write(root / f"ShapeNet-{folder}/{listing}.txt", files)


def shapenetpart(root, rng, form="{}/points/{}.pts"):
    for synset, _, name, points in shapes(rng):
        points = points[: rng.integers(200, POINTS)]
        table = points if form.endswith(".pts") else np.c_[points, points, np.ones(len(points))]
        write(root / form.format(synset, name), lines(table))
    for split, names in NAMES.items():
        files = [f"shape_data/{synset}/{name}" for synset in (CAR, CHAIR) for name in names]
        write(root / f"train_test_split/shuffled_{split}_file_list.json", json.dumps(files))


def folder(root, rng):
    for synset, _, name, points in shapes(rng):
        write(root / {CAR: "crates", CHAIR: "pallets"}[synset] / f"{name}.xyz", lines(1000 * points))


def kitti(root, rng):
    """Two cars, 4 m long. The second is hidden in frame 1."""
    signs = np.array([(-1, 1), (-1, -1), (1, -1), (1, 1)])
    corners = np.array([(2 * x, 0.9 * y, z) for z in (-0.7, 0.7) for x, y in signs])
    for car, frames in enumerate([(0, 1, 2), (0, 2)]):
        for frame in frames:
            cos, sin, centre = np.cos(car + frame), np.sin(car + frame), (10 + frame, 5 * car, -1)
            turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
            crop = np.vstack([(2, 0.9, 0.7), box_surface((3.6, 1.6, 1.2), rng, 30 + 40 * frame)])
            write_pcd(root / f"cars/frame_{frame}_car_{car}.pcd", crop @ turn.T + centre)
            write(root / f"bboxes/frame_{frame}_car_{car}.txt", lines(corners @ turn.T + centre))
        write(root / f"tracklets/tracklet_{car}.txt", "".join(f"frame_{frame}_car_{car}\n" for frame in frames))
