"""Scoring semantic completion: two-way mIoU, share error and Chamfer's distance."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.spatial import KDTree

from spac_core.common.parts import PARTS
from spac_core.common.progress import tracked
from spac_core.data.shapes import Case, collate, observe
from spac_core.data.shapes.packed import require_files
from spac_core.data.shapes.part_set import PartDataConfig, PartSet
from spac_core.evaluate.evaluation import FORMAT_VERSION
from spac_core.evaluate.gallery import Sample
from spac_core.evaluate.matching import best_matches
from spac_core.evaluate.metrics import scores
from spac_core.evaluate.protocols import Outcome
from spac_core.geometry.canonical import spread_indices
from spac_core.inference import choose_device
from spac_core.io.cloud import Cloud
from spac_core.io.formats import read_cloud, write_cloud
from spac_core.models.parts import PartsModel, PartsModelConfig
from spac_core.models.weights import load_weights
from spac_core.models.weights_file import training_record

PAPER_SHARE_ERRORS = {"airplane": 0.0195, "car": 0.0093, "chair": 0.0238, "lamp": 0.0044, "table": 0.0127}
"""SPoVT's row in Table 1 of its supplement, on PCN. Quoted, not measured."""
_PICTURED = 16


class Labelled(NamedTuple):
    points: np.ndarray
    """(N, 3)"""
    parts: np.ndarray
    """(N,)"""


class LabelledCompletion(NamedTuple):
    seen: Labelled
    added: Labelled


@dataclass(frozen=True)
class PartsBenchmark:
    data: PartDataConfig
    model: PartsModelConfig
    root: Path
    export: Path | None = None
    """Where to write each input and output."""

    def score_weights(self, weights: str | Path, device: str | None = None) -> Outcome:
        """The model labels its input itself, and fills it up to the data's `complete_points`."""
        model = load_weights(weights)
        wanted = self.model.category, self.model.frame
        if not isinstance(model, PartsModel) or (model.config.category, model.config.frame) != wanted:
            raise ValueError(
                f"{weights} did not learn the parts of this config's {self.model.category}: "
                "give the config.yaml of its run as --config"
            )
        test = PartSet(self.data, model.config, self.root, self.data.test)
        count = max(self.data.complete_points - model.input_points, model.input_points)
        answers = _run(model.to(choose_device(device)), (_input(test, case) for case in test.cases()), count)
        return self._score(test, answers, {"weights": str(weights), "training": training_record(weights)})

    def score_predictions(self, folder: Path) -> Outcome:
        """Each output is `folder/NAME.pcd` with a `part` field. Its `observed` points do not count in shares."""
        if self.export and folder.resolve().is_relative_to(self.export.resolve()):
            raise ValueError(f"exporting to {self.export} could overwrite the predictions: choose another folder")
        test = PartSet(self.data, self.model, self.root, self.data.test)
        paths = [folder / f"{test.shapes.name(case)}.pcd" for case in test.cases()]
        require_files(paths)
        answers = (_read_answer(path, len(PARTS[self.model.category])) for path in paths)
        return self._score(test, answers, {"predictions": str(folder)})

    def score_baseline(self, name: str) -> Outcome:
        """The nearest training shape is joined to the input, which takes its labels."""
        if name != "retrieval":
            raise ValueError("an input has no parts to score: the baseline for parts is retrieval")
        test, training = (PartSet(self.data, self.model, self.root, split) for split in (self.data.test, "train"))
        library = [Labelled(training.shapes.shapes[shape], parts) for shape, parts in training.parts.items()]
        inputs = [_input(test, case) for case in test.cases()]
        matches = best_matches(inputs, [shape.points for shape in library], both_ways=False)
        found = (library[match.reference] for match in matches)
        answers = (
            LabelledCompletion(Labelled(seen, _nearest_parts(seen, shape)), shape)
            for seen, shape in zip(inputs, found, strict=True)
        )
        return self._score(test, answers, {"baseline": name})

    def _score(self, test: PartSet, answers: Iterable[LabelledCompletion], about: dict[str, Any]) -> Outcome:
        category, cases = self.model.category, test.cases()
        count, pictured = len(PARTS[category]), spread_indices(len(cases), _PICTURED)
        training = PartSet(self.data, self.model, self.root, "train")
        usual = np.mean([shares_of(parts, count) for parts in training.parts.values()], axis=0)
        rows, samples = [], []
        for index, (case, answer) in enumerate(tracked(zip(cases, answers, strict=True), "Scoring", len(cases))):
            truth = Labelled(test.shapes.shapes[case.shape], test.parts[case.shape])
            shares, output = shares_of(truth.parts, count), Labelled(*map(np.concatenate, zip(*answer, strict=True)))
            row = {
                "miou": two_way_miou(output, truth),
                "share_error": float(np.linalg.norm(shares_of(answer.added.parts, count) - shares)),
                "mean_shares_error": float(np.linalg.norm(usual - shares)),
            }
            rows.append(row | scores(output.points, truth.points))
            if self.export:
                name, observed = test.shapes.name(case), np.arange(len(output.points)) < len(answer.seen.points)
                write_cloud(Cloud(_input(test, case)), self.export / f"inputs/{name}.pcd")
                fields = {"part": output.parts.astype(np.uint8), "observed": observed.astype(np.uint8)}
                write_cloud(Cloud(output.points, fields), self.export / f"outputs/{name}.pcd")
            if index in pictured:
                clouds = _input(test, case), output.points, truth.points
                title = f"mIoU {row['miou']:.2f}, CD-L1 {rows[-1]['cd_l1']:.2f}"
                samples.append(Sample(title, *(cloud @ test.frame.axes for cloud in clouds)))
        overall = {name: fmean(row[name] for row in rows) for name in rows[0]}
        figures = {"format_version": FORMAT_VERSION, "cases": len(cases), "category": category, "overall": overall}
        settings = {"data": self.data.model_dump(mode="json"), "model": self.model.model_dump(mode="json")}
        paper = {"name": "SPoVT", "overall": {"share_error": PAPER_SHARE_ERRORS[category]}}
        return Outcome(figures | about | {"paper": paper, "folder": str(self.root), "config": settings}, samples)


def two_way_miou(output: Labelled, truth: Labelled) -> float:
    """Each cloud's parts against those of its nearest points in the other. A part that neither has is left out."""
    return (
        _miou(output.parts, _nearest_parts(output.points, truth))
        + _miou(truth.parts, _nearest_parts(truth.points, output))
    ) / 2


def shares_of(parts: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(parts, minlength=count) / len(parts)


def _miou(a: np.ndarray, b: np.ndarray) -> float:
    return fmean(((a == part) & (b == part)).sum() / ((a == part) | (b == part)).sum() for part in np.union1d(a, b))


def _nearest_parts(points: np.ndarray, cloud: Labelled) -> np.ndarray:
    return cloud.parts[KDTree(cloud.points, balanced_tree=False).query(points)[1]]


def _read_answer(path: Path, count: int) -> LabelledCompletion:
    try:
        cloud = read_cloud(path)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    parts, observed = cloud.fields.get("part"), cloud.fields.get("observed", np.zeros(len(cloud))) != 0
    if parts is None or parts.ndim > 1 or not np.isin(parts, np.arange(count)).all() or observed.all():
        raise ValueError(f"{path} needs generated points, and a field `part` that holds 0 to {count - 1}")
    return LabelledCompletion(
        *(Labelled(cloud.points[rows], parts[rows].astype(int)) for rows in (observed, ~observed))
    )


def _input(test: PartSet, case: Case) -> np.ndarray:
    return observe(collate([test.shapes.example(case)]), test.input_points)[0].numpy()


@torch.inference_mode()
def _run(model: PartsModel, inputs: Iterable[np.ndarray], count: int) -> Iterator[LabelledCompletion]:
    device = next(model.parameters()).device
    into_network = model.from_data_set(torch.eye(3, device=device))
    for points in inputs:
        seen = torch.from_numpy(points).to(device)[None] @ into_network
        code = model.shape.encode(seen, seen[:, 0, :0])
        cloud = model.shape.sample(code, count)
        added = Labelled((cloud.points[0] @ into_network.inverse()).cpu().numpy(), cloud.parts[0].cpu().numpy())
        yield LabelledCompletion(Labelled(points, code.parts.flatten().cpu().numpy()), added)
