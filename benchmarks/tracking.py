"""What tracks, hints and free space add: python benchmarks/tracking.py [tracks] [hints] [free_space] [--weights FILE]

Uses the real data under SPAC_DATA, and for tracks also a simulated drive. benchmarks/speed.py has the timings.
"""

import argparse
import itertools

import numpy as np
from drives import crop_set, cut_by_labels, vehicle_figures
from inputs import data_folder
from scipy.spatial import KDTree

from spac_core import Box, Completer, FreeSpace, Tracker
from spac_core.geometry.overlap import box_iou
from spac_core.io.kitti import open_kitti
from spac_core.simulate.drive import simulate_drive


def tracks(completer):
    drives = {name: crop_set(name) for name in ("kitti", "lyft")}
    drives["simulated"] = [cut_by_labels(frame) for frame in simulate_drive(40, seed=7, layout="32 beams")]
    for (name, frames), way in itertools.product(drives.items(), ("one by one", "ids", "no ids")):
        tracker, pairs = Tracker(completer), []
        for stamp, objects, pose in frames:
            crops, ids = [seen.points for seen in objects], [seen.id for seen in objects] if way == "ids" else None
            results = completer.complete(crops) if way == "one by one" else tracker.update(crops, stamp, ids, pose)
            pairs += zip(objects, results, strict=True)
        print(f"{name:10}{way:12}{vehicle_figures(pairs)}  {_steadiness(pairs)}")


def _steadiness(pairs):
    last, steps = {}, []
    for seen, result in pairs:
        if seen.label == "vehicle" and not result.refusal:
            now = result.box.yaw - seen.box.yaw, result.box.size[0], result.track
            if before := last.get(seen.id):
                steps.append((np.cos(now[0] - before[0]) < 0, abs(now[1] - before[1]), now[2] != before[2]))
            last[seen.id] = now
    turned, length, renamed = 100 * np.mean(steps, axis=0)
    return f"turned round {turned:4.1f}%  length step {length:4.1f} cm  new track {renamed:.1f}%"


def hints(completer):
    """Hints are the labels, up to 30% off in each size, 0.5 m in place and 15 degrees, and backwards half the time."""
    rng = np.random.default_rng(0)
    for name in ("kitti", "lyft"):
        vehicles = [seen for frame in crop_set(name) for seen in frame.objects if seen.label == "vehicle"]
        boxes = [
            Box.from_yaw(
                seen.box.centre + (*rng.uniform(-0.5, 0.5, 2), 0),
                seen.box.size * rng.uniform(0.7, 1.3, 3),
                seen.box.yaw + np.radians(rng.uniform(-15, 15) + rng.choice([0, 180])),
            )
            for seen in vehicles
        ]
        crops = [seen.points for seen in vehicles]
        found = [[result.box for result in completer.complete(crops, hints=given, points=0)] for given in (None, boxes)]
        hint, alone, both = (
            np.array([box_iou(box, seen.box) for box, seen in zip(some, vehicles, strict=True)])
            for some in (boxes, *found)
        )
        good = alone >= np.median(alone)
        print(
            f"{name:10}IoU of the hints {hint.mean():.3f}, without {alone.mean():.3f}, with {both.mean():.3f}; "
            f"the better half {alone[good].mean():.3f} -> {both[good].mean():.3f}, "
            f"of which {np.mean(both[good] < alone[good] - 0.05):.1%} lose over 0.05"
        )


def free_space(completer):
    """A point is in free space if there are rays within 0.3 degrees of it, and all go on for over 20 cm."""
    pairs, shares = {"own rays": [], "sweep": []}, {"own rays": [], "sweep": []}
    for frame in open_kitti(data_folder() / "kitti_raw"):
        sweep = frame.sweep.points
        vehicles = [seen for seen in cut_by_labels(frame).objects if seen.label == "vehicle"]
        ranges = np.linalg.norm(sweep, axis=1)
        rays, ranges = KDTree(sweep / ranges[:, None]), np.append(ranges, np.inf)
        for way, given in (("own rays", None), ("sweep", FreeSpace(sweep))):
            results = completer.complete([seen.points for seen in vehicles], free_space=given)
            pairs[way] += zip(vehicles, results, strict=True)
            for result in (result for result in results if not result.refusal):
                points = result.points[~result.observed]
                distances = np.linalg.norm(points, axis=1)
                angles, near = rays.query(points / distances[:, None], k=8, distance_upper_bound=np.radians(0.3))
                crossed = np.isfinite(angles[:, 0]) & (ranges[near].min(axis=1) > distances + 0.2)
                below_glass = result.box.to_local(points)[:, 2] < 0.05 * result.box.size[2]
                shares[way].append((crossed[below_glass].mean(), crossed.mean()))
    for way, rows in shares.items():
        low, whole = np.mean(rows, axis=0)
        print(f"{way:10}in free space {low:.2%} below the windows, {whole:.2%} in all  {vehicle_figures(pairs[way])}")


def main():
    jobs = {job.__name__: job for job in (tracks, hints, free_space)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(jobs)}; by default all")
    parser.add_argument("--weights")
    arguments = parser.parse_args()
    completer = Completer.load(arguments.weights)
    for name in arguments.jobs or jobs:
        jobs[name](completer)


if __name__ == "__main__":
    main()
