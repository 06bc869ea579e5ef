"""What tracks, hints and free space add: python benchmarks/tracking.py [JOB...] [--weights FILE]

Uses the real data under SPAC_DATA, and simulated drives. benchmarks/speed.py has the timings.
"""

import argparse
import itertools

import numpy as np
from drives import crop_set, cut_by_labels, real_crops, simulated_crops, vehicle_figures
from inputs import data_folder
from scipy.spatial import KDTree
from streets import Scores, driven_streets, real_streets, simulated_streets

from spac_core import Box, Completer, FreeSpace, Tracker
from spac_core.common.labels import ROAD_USERS
from spac_core.geometry.overlap import box_iou
from spac_core.io.kitti import open_kitti
from spac_core.replay.finding import in_ellipse
from spac_core.simulate.drive import simulate_drive

DRIVES = ((7, "32 beams"), (8, "64 beams, downward"), (9, "16 beams"))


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


def _drives():
    return {"argoverse": [real_streets("argoverse")], "simulated": [driven_streets(30, *drive) for drive in DRIVES]}


def motion(completer):
    """Bare sweeps, tracked. In brackets is the number of cases."""
    for name, drives in _drives().items():
        scores = Scores()
        for number, drive in enumerate(drives):
            tracker = Tracker(completer)
            for street in drive:
                objects = tracker.update_sweep(street.points, street.stamp, street.pose).objects
                scores.add(street._replace(labels=[k._replace(id=f"{number}/{k.id}") for k in street.labels]), objects)
        print(f"{name:10}", scores.figures("velocity_error", "parked_still", "id_switches", "in_ellipse"), flush=True)


def occlusions(completer):
    """Four shadows, each 30 degrees wide, go round the sensor at 30 degrees a second, and so hide things for 1 s."""
    for name, drives in _drives().items():
        kept = []
        for drive in drives:
            tracker, last = Tracker(completer), {}
            for street in drive:
                bearings = np.degrees(np.arctan2(street.points[:, 1], street.points[:, 0]))
                lit = street.points[(bearings - 30 * street.stamp % 90) % 90 > 30]
                results = tracker.update_sweep(lit, street.stamp, street.pose, points=256).objects
                for label, result in itertools.product(street.labels, results):
                    if np.hypot(*(result.box.centre - label.box.centre)[:2]) < max(label.box.size[1], 1) / 2:
                        stamp, track = last.get(label.id, (np.inf, None))
                        kept += [track == result.track] if 0.35 < street.stamp - stamp < 2 else []
                        last[label.id] = street.stamp, result.track
        print(f"{name:10} ids kept after 0.3 to 2 s unseen: {np.mean(kept):.3f} ({len(kept)})", flush=True)


def errors(completer):
    """The share of true centres in the 95% ellipse, one frame at a time. `motion` has it for tracks."""
    sets = {name: [seen for seen in real_crops(name) if seen.box] for name in ("kitti", "lyft", "apollo")}
    for name, crops in {"simulated": [k for label in ROAD_USERS for k in simulated_crops(label, 60)], **sets}.items():
        pairs = zip(completer.complete([seen.points for seen in crops], points=0, warn=False), crops, strict=True)
        inside = [in_ellipse(r.box, r.box_error, seen.box.centre) for r, seen in pairs if not r.refusal]
        print(f"{name:10} crops   in_ellipse {np.mean(inside):.3f} ({len(inside)})", flush=True)
    for name, streets in {"simulated": simulated_streets(30), "kitti": real_streets("kitti")}.items():
        scores = Scores()
        for street in streets:
            scores.add(street, completer.complete_sweep(street.points).objects)
        print(f"{name:10} sweeps ", scores.figures("in_ellipse"), flush=True)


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
    jobs = {job.__name__: job for job in (tracks, motion, occlusions, errors, hints, free_space)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(jobs)}; by default all")
    parser.add_argument("--weights")
    arguments = parser.parse_args()
    completer = Completer.load(arguments.weights)
    for name in arguments.jobs or jobs:
        jobs[name](completer)


if __name__ == "__main__":
    main()
