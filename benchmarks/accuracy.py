"""How right the completions are: python benchmarks/accuracy.py [JOB...] [--weights FILE] [--pictures DIR]

Uses the crop sets under SPAC_DATA, and simulated shapes that training never saw.
"""

import numpy as np
import torch
from drives import real_crops, simulated_crops
from job_runner import run_jobs
from matplotlib.figure import Figure
from scipy.spatial import KDTree

from spac_core import Completer
from spac_core.cli.pictures import draw_completions
from spac_core.common.labels import ROAD_USERS
from spac_core.geometry.overlap import box_iou, tight_box
from spac_core.inference import Device, Inference
from spac_core.inference.steps import Generate, Glance, Locate
from spac_core.inference.torch_runner import TorchRunner
from spac_core.models.lidar import ON_SURFACE
from spac_core.models.weights import load_weights
from spac_core.train.growth_loss import BORDER, MISSING

REAL = ("apollo", "kitti", "lyft")
COVERED, INVENTED = 0.2, 0.3


def figures(seen, added):
    """Of a crop joined with (M, 3) added points. CD and F-score mean something only where the surface is whole."""
    output = np.concatenate([seen.points, added], dtype=float)
    box = tight_box(output)
    row = {"IoU": box_iou(box, seen.box), "centre cm": 100 * np.hypot(*(box.centre - seen.box.centre)[:2])}
    if len(seen.surface):
        surface = seen.box.from_local(seen.surface)
        errors, misses = KDTree(surface).query(output)[0], KDTree(output).query(surface)[0]
        near = errors < ON_SURFACE
        precision, recall = near.mean(), (misses < ON_SURFACE).mean()
        row["CD cm"] = 50 * (errors.mean() + misses.mean())
        row["F-score"] = 2 * precision * recall / max(precision + recall, 1e-9)
        row["coverage"] = (misses < COVERED).mean()
        row["on surface"] = near[len(seen.points) :].sum() / max(len(added), 1)
    return row


def report(title, crops, additions, whole=True):
    rows = list(map(figures, crops, additions))
    names = ["IoU", "centre cm", *(["CD cm", "F-score"] if whole else ["coverage", "on surface"])]
    columns = {name: [row[name] for row in rows if name in row] for name in names}
    print(f"{title:44}", *(f"{name} {np.mean(column):.3f} " for name, column in columns.items() if column), flush=True)


def complete(completer, crops):
    return completer.complete([seen.points for seen in crops], warn=False)


def generated(results):
    return [result.points[~result.observed] for result in results]


def of_label(crops, label):
    return [seen for seen in crops if seen.label == label]


def stock_car():
    """Of 30 simulated cars, each scaled to a unit cube, the one that lies nearest the others."""
    cars = [seen.surface[:2048] / seen.box.size for seen in simulated_crops("vehicle", 30, 1, 0)]
    return min(cars, key=lambda car: sum(KDTree(car).query(other[:512])[0].mean() for other in cars))


def compare(title, completer, crops, whole):
    results = complete(completer, crops)
    print(f"{title}: {len(crops)} crops, {np.mean([r.label == crops[0].label for r in results]):.0%} labelled so")
    report("  the crop alone", crops, [np.empty((0, 3))] * len(crops), whole)
    if crops[0].label == "vehicle":
        car = stock_car()
        placed = [r.box.from_local(car[: 0 if r.refusal else None] * r.box.size) for r in results]
        report("  a stock car in the estimated box", crops, placed, whole)
    report("  completed", crops, generated(results), whole)
    order = np.argsort([-result.confidence for result in results], kind="stable")
    for name, half in zip(("more", "less"), np.array_split(order, 2), strict=True):
        report(f"  the {name} confident half", [crops[i] for i in half], generated([results[i] for i in half]), whole)


def real(completer, _):
    for name in REAL:
        crops = real_crops(name)
        for label in ROAD_USERS:
            if some := of_label(crops, label):
                compare(f"{name}, {label}", completer, some, whole=name == "apollo")
        if clutter := of_label(crops, "clutter"):
            pairs = zip(clutter, complete(completer, clutter), strict=True)
            invented = np.mean([KDTree(seen.points).query(r.points)[0].max() > INVENTED for seen, r in pairs])
            print(f"{name}, clutter: {len(clutter)} crops, invented {invented:.3f}")


def interface(completer, options):
    """How many interface points border on missing surface, and what changes if random points take their place."""
    crops = [seen for seen in real_crops("apollo") if len(seen.points) >= 300]
    model, rng = load_weights(options.weights or "lidar"), torch.Generator().manual_seed(0)
    model.shape.detector.register_forward_hook(lambda _, __, out: (out[0], torch.rand(out[1].shape, generator=rng)))
    steps = {"glance": Glance(model.pose), "locate": Locate(model.pose), "generate": Generate(model)}
    blind = Completer(Inference(lambda name: TorchRunner(steps[name], "cpu"), Device("cpu")))
    results = {"detected": complete(completer, crops), "random": complete(blind, crops)}
    for name, found in results.items():
        shares, spent = [], []
        for seen, result in zip(crops, found, strict=True):
            surface, observed = seen.box.from_local(seen.surface), KDTree(seen.points)
            missing = KDTree(surface[observed.query(surface)[0] > MISSING])
            shares += [np.mean(missing.query(result.points[result.interface])[0] < BORDER)] * (not result.refusal)
            spent.extend(observed.query(result.points[~result.observed])[0] < ON_SURFACE)
        print(
            f"{name} interface: on the true one {np.mean(shares):.2f}, points beside observed ones {np.mean(spent):.2f}"
        )
        report("  apollo, 300 points or more", crops, generated(found))
    moves = np.concatenate(generated(results["detected"])) - np.concatenate(generated(results["random"]))
    print(f"a random interface moves a point by {100 * np.linalg.norm(moves, axis=1).mean():.1f} cm")


def simulated(completer, options):
    pictured = []
    for label in ROAD_USERS:
        crops = list(simulated_crops(label, 100))
        compare(f"simulated, {label}", completer, crops, whole=True)
        pictured += list({seen.id: seen for seen in crops if len(seen.points) >= 100}.values())[:3]
    draw_completions(complete(completer, pictured), options.pictures / "classes.png")


def calibration(completer, options):
    sets = {"simulated": [seen for label in ROAD_USERS for seen in simulated_crops(label, 100)]}
    sets |= {name: of_label(real_crops(name), "vehicle") for name in REAL}
    figure = Figure(figsize=(8.4, 4), layout="constrained")
    objects, points = figure.subplots(1, 2)
    for name, crops in sets.items():
        pairs = [pair for pair in zip(crops, complete(completer, crops), strict=True) if not pair[1].refusal]
        _plot_deciles(objects, name, [r.confidence for _, r in pairs], [box_iou(r.box, seen.box) for seen, r in pairs])
        if name in ("simulated", "apollo"):
            errors = [KDTree(s.surface).query(s.box.to_local(r.points[~r.observed]))[0] for s, r in pairs]
            said = np.concatenate([r.point_confidence[~r.observed] for _, r in pairs])
            _plot_deciles(points, name, said, np.concatenate(errors) < ON_SURFACE)
    objects.set(title="Objects", xlabel="confidence", ylabel="IoU of the box with the label")
    points.set(title="Generated points", xlabel="point_confidence", ylabel="share within 10 cm of the true surface")
    for panel in (objects, points):
        panel.axline((0.5, 0.5), slope=1, color="0.7", zorder=0)
        panel.legend(frameon=False)
    figure.savefig(options.pictures / "calibration.png", dpi=100)


def _plot_deciles(panel, name, said, found):
    said, found = np.asarray(said), np.asarray(found)
    deciles = np.array_split(np.argsort(said), 10)
    panel.plot(*([values[rows].mean() for rows in deciles] for values in (said, found)), "o-", label=name)


if __name__ == "__main__":
    run_jobs(__doc__, (real, interface, simulated, calibration), default=(real, interface, simulated, calibration))
