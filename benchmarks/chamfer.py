"""The Chamfer loss against torch.cdist, and its memory: python benchmarks/chamfer.py [--device cuda]

Uses a PCN shape under SPAC_DATA and a published model's completion of it.
"""

import argparse
import os
import resource
import statistics
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import torch
from shapes import seconds

from spac_core.geometry.chamfer import chamfer_l1
from spac_core.io.formats import read_cloud


def with_cdist(a, b):
    between = torch.cdist(a, b)
    return (between.min(dim=1).values.mean() + between.min(dim=2).values.mean()) / 2


def backward(loss, output, truth):
    """Reading the gradient waits for a GPU."""
    return torch.autograd.grad(loss(output, truth).sum(), output)[0].sum().item()


def extra_megabytes(count, device):
    """The rise of the peak, so this needs a fresh process."""

    def peak():
        on_host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        return on_host if device == "cpu" else torch.cuda.max_memory_allocated()

    for size in (8192, count):
        before = peak()
        backward(chamfer_l1, *torch.rand(2, 1, size, 3, device=device, requires_grad=True))
    return (peak() - before) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    device, data = parser.parse_args().device, Path(os.environ["SPAC_DATA"])
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for count in (2**18, 2**20):
            print(f"{count:,} points each: {pool.submit(extra_megabytes, count, device).result():.0f} MB")
    name = min(data.glob("pcn_adapointr/02958343/*.pcd")).relative_to(data / "pcn_adapointr")
    output, truth = (
        torch.tensor(read_cloud(data / folder / name).points, device=device)[None]
        for folder in ("pcn_adapointr", "pcn/test/complete")
    )
    ours, plain = (
        statistics.median(seconds(lambda f=loss: backward(f, output.requires_grad_(), truth)) for _ in range(repeats))
        for loss, repeats in ((chamfer_l1, 21), (with_cdist, 3))
    )
    print(f"16,384 points each: {1e3 * ours:.1f} ms; torch.cdist {1e3 * plain:.0f} ms, {plain / ours:.0f} times that")


if __name__ == "__main__":
    main()
