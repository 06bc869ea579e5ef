"""One split of a data set: its fixed test cases, and random training examples."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from spac_core.data.shapes.config import ShapeDataConfig
from spac_core.data.shapes.layouts import list_split
from spac_core.data.shapes.meshes import is_mesh, sample_mesh
from spac_core.data.shapes.packed import PackedClouds, pack
from spac_core.data.shapes.partial import Batch
from spac_core.io.formats import read_cloud
from spac_core.models.shape import ShapeFrame, ShapeModelConfig

Example = dict[str, np.ndarray]
"""One row of a `Batch`."""

VIEWPOINTS = np.array(list(product((1, -1), repeat=3)), np.float32)
DIFFICULTIES = {"simple": 0.25, "moderate": 0.5, "hard": 0.75}
"""The share of a shape that is cut away."""


class Case(NamedTuple):
    shape: int
    viewpoint: int = 0
    difficulty: str = ""


class ShapeSet:
    def __init__(self, config: ShapeDataConfig, model: ShapeModelConfig, root: Path, split: str) -> None:
        """Check and pack the split's files. `model` gives the shapes' frame and the inputs' size."""
        self.config, self.model = config, model
        self.entries = list_split(config, root, split)
        if not self.entries:
            raise ValueError(f"{root} has no {' or '.join(config.categories) or 'shape'} in its {split} split")
        stored = config.partial == "stored"
        frame = None if stored else model.frame
        self.shapes = pack_clouds([entry.complete for entry in self.entries], config.complete_points, frame)
        if stored:
            views = [path for entry in self.entries for path in entry.partials]
            self._partials = pack_clouds(views, model.shape.input_points)

    def __len__(self) -> int:
        return len(self.entries)

    def cases(self, shape: int) -> list[Case]:
        """The ways in which the protocol tests a shape."""
        if self.config.partial == "stored":
            return [Case(shape)]
        difficulties = DIFFICULTIES if self.config.partial == "cut" else [""]
        return [Case(shape, viewpoint, level) for viewpoint in range(len(VIEWPOINTS)) for level in difficulties]

    def name(self, case: Case) -> str:
        """A relative path without a suffix."""
        name = self.entries[case.shape].name
        return name if self.config.partial == "stored" else f"{name}/{case.difficulty or 'view'}_{case.viewpoint}"

    def example(self, case: Case) -> Example:
        return self._example(case.shape, 0, VIEWPOINTS[case.viewpoint], DIFFICULTIES.get(case.difficulty, 0))

    def random_example(self, shape: int, rng: np.random.Generator) -> Example:
        direction = rng.standard_normal(3, np.float32)
        view = int(rng.integers(max(1, len(self.entries[shape].partials))))
        example = self._example(shape, view, direction / np.linalg.norm(direction), rng.uniform(0.25, 0.75))
        if self.config.mirror:
            signs = np.where(self.model.frame.axes[:, 2], 1, rng.choice((-1, 1), 3)).astype(np.float32)
            example |= {name: example[name] * signs for name in ("complete", "partial") if name in example}
        return example

    def _example(self, shape: int, view: int, viewpoint: np.ndarray, share: float) -> Example:
        count = self.config.complete_points
        example = {"complete": np.resize(self.shapes[shape], (count, 3))}
        if self.config.partial == "cut":
            return example | {"occlusion": viewpoint, "removed": np.array(int(share * count))}
        if self.config.partial == "scan":
            return example | {"camera": viewpoint}
        stored = self._partials[shape * len(self.entries[shape].partials) + view]
        return example | {"partial": np.resize(stored, (self.model.shape.input_points, 3))}


def collate(examples: Sequence[Example]) -> Batch:
    return {name: torch.from_numpy(np.stack([example[name] for example in examples])) for name in examples[0]}


def pack_clouds(paths: Sequence[Path], limit: int, frame: ShapeFrame | None = None) -> PackedClouds:
    """At most `limit` points of each cloud or mesh, normalised if there is a `frame`."""
    return pack(paths, partial(_read, limit=limit, frame=frame), f"{limit} {frame and frame.scale}")


def read_points(path: Path) -> np.ndarray:
    """A file's (N, 3) finite points, N > 0."""
    points = read_cloud(path).points
    if not len(points):
        raise ValueError("it holds no finite point")
    return points


def _read(path: Path, limit: int, frame: ShapeFrame | None) -> np.ndarray:
    rng = np.random.default_rng(0)
    points = sample_mesh(path, limit, rng) if is_mesh(path) else read_points(path)
    # In a random order, dropping or repeating some points favours no part of the shape.
    points = points.take(rng.permutation(len(points))[:limit], axis=0)
    return points if frame is None else frame.normalise(points.astype(np.float64))
