"""What each piece of SPAC-Net adds on LiDAR: python benchmarks/ablations.py CACHE [--steps N] [--seed N] [--only REGEX]

Each variant learns from nothing on the same batches, behind the shipped pose stage, which stays as it is. So only the
shapes differ. Simulated scans are kept in the folder CACHE.
"""

import argparse
import re
from pathlib import Path

import torch
from accuracy import complete, generated, report
from drives import real_crops, simulated_crops

from spac_core import Completer
from spac_core.inference import Inference
from spac_core.models.weights import load_weights
from spac_core.train.config_file import load_config
from spac_core.train.muon import Muon
from spac_core.train.scan_task import ScanTask

BUDGET = ["data.scans.shards=24", "data.clutter_share=0.05", "data.shape_share=1", "batch_size=17", "warmup_steps=50"]
VARIANTS = {
    "as shipped": [],
    "no interface": ["model.shape.interface=none"],
    "downsampled interface": ["model.shape.interface=downsampled"],
    "no SSP": ["model.shape.ssp_stages=0"],
    "no mirror": ["model.mirror=false"],
    "pooled displacement": ["model.shape.displacement=pooled"],
    "one folding step": ["model.shape.fold_steps=1"],
}


def train(config, cache):
    torch.manual_seed(config.seed)
    task = ScanTask(config, cache)
    task.model.pose = load_weights("lidar").pose.requires_grad_(False)
    weights = list(task.model.shape.parameters())
    optimiser = Muon(weights, config.learning_rate, config.betas, weight_decay=config.weight_decay, fused=True)
    for step in range(config.steps):
        warmth = min(1, (step + 1) / config.warmup_steps)
        optimiser.param_groups[0]["lr"] = config.learning_rate * warmth * task.rate(step)
        optimiser.zero_grad()
        task.objective(task.training_batch(step, slice(None)))["loss"].backward()
        torch.nn.utils.clip_grad_norm_(weights, config.max_gradient_norm)
        optimiser.step()
    return task.model.eval()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--steps", type=int, default=1200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    sets = {"simulated": list(simulated_crops("vehicle", 100)), "apollo": real_crops("apollo")}
    for title in (title for title in VARIANTS if re.search(options.only, title)):
        settings = [*BUDGET, *VARIANTS[title], f"steps={options.steps}", f"seed={options.seed}"]
        model = train(load_config("lidar", settings), options.cache)
        completer = Completer(Inference(model.pose, model, torch.device("cpu")))
        for name, crops in sets.items():
            report(f"{title}, {name}", crops, generated(complete(completer, crops)))


if __name__ == "__main__":
    main()
