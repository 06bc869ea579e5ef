"""The paper's model, its training and its evaluation, for speed.py.

Uses the PCN pairs under SPAC_DATA, and untrained weights. Each of `JOBS` sets up, and returns what is to be timed.
"""

import os
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from spac_core.data.shapes import Case, ShapeSet, collate, observe
from spac_core.evaluate import methods
from spac_core.evaluate.protocols import score_shapes
from spac_core.inference.loading import load_inference
from spac_core.models.shape import ShapeModel
from spac_core.models.weights import save_weights
from spac_core.train.config_file import load_config
from spac_core.train.shape_task import ShapeObjective

CONFIG = load_config("pcn")
PRODUCTS = ("aten::mm", "aten::addmm", "aten::bmm", "aten::baddbmm", "aten::_scaled_dot_product")


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def pairs(categories=()):
    data = CONFIG.data.model_copy(update={"categories": categories})
    return ShapeSet(data, CONFIG.model, Path(os.environ["SPAC_DATA"], "pcn"), "test")


def setup(count):
    torch.manual_seed(0)
    shapes = pairs()
    return ShapeModel(CONFIG.model), collate([shapes.example(Case(5 * i % len(shapes))) for i in range(count)])


def completing(count):
    """From 2,048 points in any order: sampling, the edge detector and the network."""
    model, batch = setup(count)
    with TemporaryDirectory() as folder:
        save_weights(model, Path(folder, "weights"))
        model = load_inference(Path(folder, "weights"), "cpu").generator
    return torch.inference_mode()(lambda: model(observe(batch, model.input_points)))


def training(count):
    model, batch = setup(count)
    objective, optimiser = ShapeObjective(model), torch.optim.AdamW(model.parameters(), 5e-4, fused=True)

    def step():
        optimiser.zero_grad()
        objective(batch)["loss"].backward()
        optimiser.step()

    def note():
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
            whole = seconds(step)
        products = sum(row.self_cpu_time_total for row in profile.key_averages() if row.key.startswith(PRODUCTS))
        return f"{products / 1e6 / whole:.0%} in matrix products"

    step.note = note
    return step


def scoring(categories):
    outputs = methods.read_predictions(Path(os.environ["SPAC_DATA"], "pcn_adapointr"))
    return partial(score_shapes, pairs(categories), outputs)


JOBS = {
    "pcn model, 1 object": partial(completing, 1),
    "pcn model, 8 objects": partial(completing, 8),
    "pcn training step, 1 pair": partial(training, 1),
    "pcn training step, 8 pairs": partial(training, 8),
    "Scoring 4 PCN outputs": partial(scoring, ("car",)),
    "Scoring 32 PCN outputs": partial(scoring, ()),
}
