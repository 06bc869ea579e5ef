"""Finding road users in whole sweeps: python benchmarks/sweeps.py [JOB...] [--weights FILE] [--pictures DIR]

Uses the sweep sets under SPAC_DATA, and simulated streets that training never saw. The job `ground` also needs
`pip install pypatchworkpp`.
"""

import time

import numpy as np
import torch
from job_runner import run_jobs
from matplotlib.figure import Figure
from scipy.optimize import minimize
from scipy.special import logsumexp
from streets import Scores, real_streets, simulated_streets, simulated_sweeps

from spac_core import Tracker
from spac_core.cli.pictures import COLOURS
from spac_core.common.labels import ROAD_USERS
from spac_core.geometry.canonical import CanonicalCrop
from spac_core.models.pose import CanonicalBatch
from spac_core.models.weights import load_weights
from spac_core.segmentation.ground import CLEARANCE, Ground
from spac_core.simulate.street.scanning import GROUND

REAL = ("kitti", "astyx", "argoverse")


def recall(completer, _):
    for name, streets in [*((name, real_streets(name)) for name in REAL), ("simulated", simulated_streets(60))]:
        tracker, scores = Tracker(completer), Scores()
        for street in streets:
            scores.add(street, tracker.update_sweep(street.points, street.stamp, street.pose).objects)
        print(f"{name:10} {scores}", flush=True)


def _our_ground(points, _):
    return points[:, 2] - Ground.fit(points).level(points) <= CLEARANCE


def _patchwork_ground(points, height):
    """With the sensor's true height, and without its test of reflections, which needs intensities."""
    import pypatchworkpp

    parameters = pypatchworkpp.Parameters()
    parameters.sensor_height, parameters.enable_RNR = height, False
    segmenter, ground = pypatchworkpp.patchworkpp(parameters), np.zeros(len(points), bool)
    segmenter.estimateGround(points)
    ground[segmenter.getGroundIndices()] = True
    return ground


def ground(*_):
    """Between 3 and 40 m, where both methods work."""
    cases = []
    for sweep in simulated_sweeps(60):
        reach, body = np.hypot(*sweep.points[:, :2].T), np.zeros(len(sweep.points), bool)
        for index in np.unique(sweep.owners[sweep.owners >= 0]):
            box, own = sweep.users[index].box, sweep.owners == index
            body[own] = box.to_local(sweep.points[own])[:, 2] + box.size[2] / 2 > 0.3
        if (floor := (sweep.owners == GROUND) & (reach > 3) & (reach < 40)).sum() > 100:
            height = -np.median(sweep.points[floor, 2][np.argsort(reach[floor])[:100]])
            cases.append((sweep.points, height, floor, body & (reach > 3) & (reach < 40)))
    for name, method in (("ours", _our_ground), ("Patchwork++", _patchwork_ground)):
        missed, lost, seconds = [], [], []
        for points, height, floor, body in cases:
            start, found = time.perf_counter(), method(points, height)
            seconds.append(time.perf_counter() - start)
            missed.append(1 - found[floor].mean())
            lost += [found[body].mean()] if body.any() else []
        print(f"{name:12} ground missed {np.mean(missed):.3f}  road users' points lost {np.mean(lost):.3f}", end="")
        print(f"  {1000 * np.median(seconds):.1f} ms")


@torch.inference_mode()
def fusion(completer, options):
    """The logistic regression that weights the two stages' logits in completion/priors.py."""
    pose = load_weights(options.weights or "lidar").pose
    logits, truth, users = [], [], slice(len(ROAD_USERS))
    for sweep in simulated_sweeps(150, seed=3):
        for crop in completer.cut_sweep(sweep.points).crops:
            canonical = CanonicalCrop.of(crop.points, crop.origin, crop.proposal.box.rotation, pose.points)
            fields = (canonical.points, canonical.distinct, canonical.sensor)
            own = pose(CanonicalBatch(*(torch.tensor(np.array([field])).float() for field in fields)))[-1].classes
            logits.append((crop.proposal.classes, own[0].numpy(), np.arange(len(own[0])) < len(ROAD_USERS)))
            truth.append(np.mean(sweep.owners[crop.rows] >= 0) > 0.5)
    logits, signs = np.array(logits, float), np.where(truth, 1, -1)

    def loss(weights):
        fused = np.einsum("k,nkc->nc", weights, logits)
        return np.logaddexp(0, -signs * (logsumexp(fused[:, users], axis=1) - fused[:, -1])).mean()

    best = minimize(loss, [1, 0.5, 0])
    print("proposal weight {:.2f}, crop weight {:.2f}, bias {:.2f}".format(*best.x), f"over {len(signs):,} proposals")
    print(f"log loss {best.fun:.3f}; of each stage alone {loss([1, 0, 0]):.3f} and {loss([0, 1, 0]):.3f}")


def picture(completer, options):
    """The busiest of kitti's streets, before and after."""
    street = max(real_streets("kitti"), key=lambda each: sum(label.points >= 100 for label in each.labels))
    scene, figure = completer.complete_sweep(street.points), Figure(figsize=(12, 7), layout="constrained")
    made = scene.points[~scene.observed]
    seen = np.concatenate([street.points[result.rows] for result in scene.objects])
    layers = [(street.points[scene.ground], "0.85"), (street.points[~scene.ground], "0.55")]
    for panel, title in zip(figure.subplots(2), ("One sweep", "Completed"), strict=True):
        for points, colour in layers:
            x, y, z = points.T
            panel.scatter(x + 0.25 * y, 0.55 * y + 0.85 * z, s=0.7, c=colour, linewidths=0)
        layers += [(made, COLOURS["generated"]), (seen, COLOURS["observed"])]
        panel.set(xlim=(-14, 32), ylim=(-7, 5.5), aspect="equal")
        panel.set_title(title, loc="left")
        panel.set_axis_off()
    figure.savefig(options.pictures / "street.png", dpi=100)


if __name__ == "__main__":
    run_jobs(__doc__, (recall, ground, fusion, picture), default=(recall,))
