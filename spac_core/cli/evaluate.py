"""`spac evaluate`."""

import json
from enum import Enum
from pathlib import Path
from typing import Annotated, Any

import typer

from spac_core.cli.common import Device, exit_on_error, say
from spac_core.cli.train import Config, Overrides, show_progress
from spac_core.common.files import MARK, atomic_path

_TITLES = {"cd_l1": "CD-L1", "cd_l2": "CD-L2", "f_score": "F-score", "mmd": "MMD", "miou": "mIoU"}
_TITLES |= {"share_error": "Share error", "mean_shares_error": "That of mean shares"}


class Baseline(str, Enum):
    INPUT = "input"
    RETRIEVAL = "retrieval"


def evaluate(
    config: Config,
    data: Annotated[Path, typer.Option(help="The data set's folder. For kitti, PCN's crops or a raw drive.")],
    weights: Annotated[Path | None, typer.Option(help="Score a model from `spac train`.")] = None,
    predictions: Annotated[Path | None, typer.Option(help="Score a folder of any method's outputs.")] = None,
    baseline: Annotated[Baseline | None, typer.Option(help="Score the input, or the nearest training shape.")] = None,
    references: Annotated[Path | None, typer.Option(help="For kitti: PCN's folder, whose cars MMD matches.")] = None,
    json_file: Annotated[Path | None, typer.Option("--json", help="Write the figures here.")] = None,
    gallery: Annotated[Path | None, typer.Option(help="Draw samples in this PNG; by default beside --json.")] = None,
    export: Annotated[Path | None, typer.Option(help="Write every input and output to this folder.")] = None,
    device: Device = "auto",
    overrides: Overrides = None,
) -> None:
    """Score a method on one of the paper's benchmarks."""
    show_progress()
    with exit_on_error():
        if sum(method is not None for method in (weights, predictions, baseline)) != 1:
            raise ValueError("give exactly one of --weights, --predictions and --baseline")
        gallery = gallery or (json_file and json_file.with_suffix(".png"))
        _check_results(data, {".json": json_file, ".png": gallery})
        from spac_core.io.ownership import claim_folder, require_own

        require_own(filter(None, (json_file, gallery)))
        if export:
            claim_folder(export, ("inputs", "outputs"))
        from spac_core.evaluate.evaluation import Benchmark
        from spac_core.evaluate.gallery import draw_gallery
        from spac_core.evaluate.parts import PartsBenchmark
        from spac_core.train.config import ShapePartsTraining, ShapeTraining
        from spac_core.train.config_file import load_config

        settings = load_config(config, overrides or [])
        if isinstance(settings, ShapePartsTraining):
            benchmark: Benchmark | PartsBenchmark = PartsBenchmark(settings.data, settings.model, data, export)
        elif isinstance(settings, ShapeTraining):
            benchmark = Benchmark(settings.data, settings.model, data, references, export)
        else:
            raise ValueError(f"{config} is not one of the paper's benchmarks: score a LiDAR model with `spac replay`")
        if weights:
            figures, samples = benchmark.score_weights(weights, device)
        elif predictions:
            figures, samples = benchmark.score_predictions(predictions)
        else:
            figures, samples = benchmark.score_baseline(Baseline(baseline).value)
        say(_describe(figures))
        if json_file:
            with atomic_path(json_file) as temporary:
                temporary.write_text(json.dumps(figures, indent=1))
        if gallery:
            with atomic_path(gallery) as temporary:
                draw_gallery(samples).savefig(temporary, format="png", dpi=110, metadata={"Comment": MARK})
            say(f"Gallery: {gallery}")


def _check_results(data: Path, results: dict[str, Path | None]) -> None:
    """Before hours of work, make sure that its results can be written, and that they replace no input."""
    for suffix, path in results.items():
        if path is not None and path.exists():
            if path.suffix.lower() != suffix or path.is_dir() or path.resolve().is_relative_to(data.resolve()):
                raise FileExistsError(f"{path} exists and may be an input: choose another name for the result")
        elif path is not None:
            path.parent.mkdir(parents=True, exist_ok=True)


def _describe(figures: dict[str, Any]) -> str:
    """A table with the paper's figures in brackets."""
    paper, names = figures["paper"], list(figures["overall"])
    parts = ["categories", "difficulties"] if "cd_l1" in names else []
    rows = [
        (name, row, paper.get(part, {}).get(name, {})) for part in parts for name, row in figures.get(part, {}).items()
    ]
    rows.append(("overall", figures["overall"], paper.get("overall", {})))
    table = [["", *(_TITLES.get(name, name.title()) for name in names)]]
    table += [[title, *(_beside(row[name], quoted.get(name)) for name in names)] for title, row, quoted in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["   ".join(map(str.ljust, row, widths)).rstrip() for row in table]
    for name, title, unit in (("parameters", "Parameters, millions", 1e6), ("multiply_adds", "Multiply-adds, G", 1e9)):
        if "model" in figures:
            quoted = paper.get("model", {}).get(name)
            lines.append(f"{title}: {_beside(figures['model'][name] / unit, quoted and quoted / unit)}")
    note = f" In brackets: the paper's {paper.get('name', 'SPAC-Net')}, on the whole benchmark." if paper else ""
    return "\n".join([*lines, f"{figures['cases']:,} cases; distances x 1000.{note}"])


def _beside(measured: float, quoted: float | None) -> str:
    return f"{measured:.3f}" + ("" if quoted is None else f" ({quoted:g})")
