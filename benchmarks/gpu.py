"""Check the GPU's results against the CPU's, and time the GPU: python benchmarks/gpu.py

Needs no ROS, Open3D or data. Exits with an error at the first result that differs.
"""

import statistics
import sys
import time
from unittest.mock import patch

import numpy as np
import torch

from spac_core import Completer
from spac_core.geometry.chamfer import chamfer_l1, nearest_distances
from spac_core.geometry.edges import angular_gaps, neighbourhood_radius
from spac_core.geometry.neighbours import nearest_neighbours
from spac_core.geometry.sampling import farthest_points, take
from spac_core.inference import load_inference
from spac_core.models.shape import ShapeModel, ShapeModelConfig
from spac_core.simulate.shapes import random_shape
from spac_core.train.graphs import replay_as_graph
from spac_core.train.shape_task import ShapeObjective


def milliseconds(job, repeats=31):
    times = []
    for _ in range(3 + repeats):
        torch.cuda.synchronize()
        start = time.perf_counter()
        job()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[3:])


def car_crop(rng):
    """The nearest point of a random car in each cell of a 64-beam range image."""
    place = (rng.uniform(10, 25), rng.uniform(-5, 5), -1.8)
    corners = random_shape("vehicle", rng).mesh.moved(place, rng.uniform(0, 2 * np.pi)).corners
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    faces = corners[rng.choice(len(corners), 60_000, p=areas / areas.sum())]
    points = np.einsum("ij,ijk->ik", rng.dirichlet((1, 1, 1), len(faces)), faces)
    points = points[np.linalg.norm(points, axis=1).argsort()]
    cells = np.floor(points[:, 1:] / points[:, :1] / (0.003, 0.007)) @ (1, 1000)
    return points[np.unique(cells, return_index=True)[1]].astype(np.float32)


def check(name, difference, limit):
    print(f"{name:58}{difference:10.2g}  (limit {limit:g})")
    if not difference <= limit:
        sys.exit(f"{name}: the GPU differs from the CPU")


def check_kernels():
    clouds = torch.rand(4, 2048, 3, generator=torch.Generator().manual_seed(0)) * torch.tensor([1, 1, 0.05])
    operations = {
        "sampling": lambda cloud: take(cloud, farthest_points(cloud, 64)),
        "neighbours": lambda cloud: (take(cloud, nearest_neighbours(cloud, cloud, 16)) - cloud[:, :, None]).norm(dim=3),
        "edge detector": lambda cloud: angular_gaps(cloud, neighbourhood_radius(cloud)).clamp(min=0.4),
        "Chamfer": lambda cloud: nearest_distances(cloud, cloud.flip(0)),
    }
    for name, operation in operations.items():
        check(f"{name}, mean difference", (operation(clouds.cuda()).cpu() - operation(clouds)).abs().mean(), 1e-4)


def check_and_time_completer(weights, crops):
    cpu, gpu = (Completer.load(weights, device) for device in ("cpu", "cuda"))
    plain = load_inference(weights, "cuda")
    plain.use_graphs = False
    pairs = list(zip(cpu.complete(crops), gpu.complete(crops), strict=True))
    check(f"{weights}, labels that differ", sum(a.label != b.label for a, b in pairs), 0)
    moves = [np.linalg.norm(a.points - b.points, axis=1)[~a.observed] for a, b in pairs]
    check(f"{weights}, median difference of a point in metres", np.median(np.concatenate(moves)), 1e-3)
    for count in (1, 32, 320):
        batch = (crops * 10)[:count]
        fast, slow = (milliseconds(lambda c=c, b=batch: c.complete(b)) for c in (gpu, Completer(plain)))
        print(f"{f'{weights}, {count} crops through Completer':58}{fast:10.2f} ms; without graphs {slow:.2f} ms")
    replayed = load_inference(weights, "cuda")
    with patch.object(replayed, "_run", wraps=replayed._run) as run, torch.inference_mode():
        Completer(replayed).complete(crops)
        taken = milliseconds(lambda: run(*run.call_args.args))
    print(f"{f'{weights}, 32 crops from upload to download':58}{taken:10.2f} ms")


def time_pcn():
    model = ShapeModel(ShapeModelConfig()).cuda()
    whole = torch.nn.functional.normalize(torch.randn(48, 16_384, 3, device="cuda"), dim=2) / 2
    half = torch.cat([whole[..., :2], whole[..., 2:].abs()], dim=2)
    partial = take(half, farthest_points(half, 2048))
    with torch.inference_mode(), torch.autocast("cuda"):
        print(f"{'pcn, per object in a batch of 32':58}{milliseconds(lambda: model(partial[:32])) / 32:10.2f} ms")

    objective, batch = ShapeObjective(model), {"partial": partial, "complete": whole}
    optimiser = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
    with torch.autocast("cuda", torch.bfloat16):
        replay_as_graph(objective, batch, batch)

    def step():
        optimiser.zero_grad()
        with torch.autocast("cuda", torch.bfloat16):
            loss = objective(batch)["loss"]
        loss.backward()
        optimiser.step()

    print(f"{'pcn, training in batches of 48':58}{48e3 / milliseconds(step):10.0f} samples a second")
    torch.cuda.reset_peak_memory_stats()
    held, moving = torch.cuda.memory_allocated(), whole.flip(0).requires_grad_()
    taken = milliseconds(lambda: chamfer_l1(moving, whole).sum().backward())
    memory = (torch.cuda.max_memory_allocated() - held) / 2**20
    print(f"{'Chamfer of 48 pairs of 16,384 points, with gradients':58}{taken:10.2f} ms, {memory:.0f} MB")


def main():
    if not torch.cuda.is_available():
        sys.exit("torch sees no GPU")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    crops = [car_crop(np.random.default_rng(seed)) for seed in range(32)]
    check_kernels()
    check_and_time_completer("lidar", crops)
    check_and_time_completer("parts", crops)
    time_pcn()


if __name__ == "__main__":
    main()
