"""What a planner and a tracker get, by the `spac` command alone: python benchmarks/consumers.py [FOLDER]

The sweep sets under SPAC_DATA are replayed as bare sweeps. The kitti set is first laid out as KITTI publishes its
object data, and goes through `spac convert-kitti`. The results are kept in FOLDER, if one is given.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from spac_process import run_spac
from streets import real_streets

from spac_core.common.labels import VEHICLES
from spac_core.io.bag.drive import DriveFrame, write_drive_bag
from spac_core.io.cloud import Cloud
from spac_core.io.detections import Detection

KITTI_CLASSES = {"vehicle": "Car", "large_vehicle": "Truck", "pedestrian": "Pedestrian", "cyclist": "Cyclist"}
TO_CAMERA = np.array([[0, -1, 0, 0], [0, 0, -1, -0.08], [1, 0, 0, -0.27]])


def kitti_label(label):
    length, width, height = label.box.size
    bottom = TO_CAMERA @ (*label.box.centre, 1) + (0, height / 2, 0)
    numbers = height, width, length, *bottom, -label.box.yaw - np.pi / 2
    return " ".join([KITTI_CLASSES.get(label.name, "Misc"), *["0"] * 7, *map(str, numbers)])


def convert_as_kitti(streets, bag):
    layout = bag.with_name("training")
    calibration = f"R0_rect: 1 0 0 0 1 0 0 0 1\nTr_velo_to_cam: {' '.join(map(str, TO_CAMERA.flat))}\n"
    for folder in ("velodyne", "calib", "label_2"):
        (layout / folder).mkdir(parents=True, exist_ok=True)
    for number, street in enumerate(streets):
        np.pad(street.points, ((0, 0), (0, 1))).tofile(layout / f"velodyne/{number:06d}.bin")
        (layout / f"calib/{number:06d}.txt").write_text(calibration)
        (layout / f"label_2/{number:06d}.txt").write_text("\n".join(map(kitti_label, street.labels)))
    run_spac("convert-kitti", layout, "--out", bag)


def write_bag(streets, bag):
    def frame(street):
        labels = [Detection(label.box, label.name, id=label.id) for label in street.labels]
        mount = None if street.pose is None else np.eye(4)
        return DriveFrame(round(1e9 * (1 + street.stamp)), Cloud(street.points), labels, pose=street.pose, mount=mount)

    write_drive_bag(map(frame, streets), bag, "benchmark")


def show(name, metrics):
    finding, occupancy = metrics["against_labels"]["finding"], metrics["occupancy"]
    print(
        name, *(f" {key} {finding[key]}" for key in ("recall", "person_recall", "phantoms_per_frame") if key in finding)
    )
    for title, kinds in (("vehicles", VEHICLES), ("people", ("pedestrian", "cyclist"))):
        if parts := [scores for kind, scores in occupancy["by_class"].items() if kind in kinds]:
            counts = [part["objects"] for part in parts]
            ours, raw = np.average([(part["footprint"], part["crop_footprint"]) for part in parts], 0, counts)
            print(f"  footprints of {sum(counts)} {title}: {ours:.3f}, raw {raw:.3f}")
    print("  free road claimed: {road_claimed:.4f}, raw {crop_road_claimed:.4f}".format(**occupancy["free_road"]))
    if "velocity_error" in finding:
        print(" ", *(f"{key} {finding[key]} " for key in ("velocity_error", "parked_still", "id_switches")))
    if metrics["foresight"]:
        print(" ", metrics["foresight"]["all"])


def main(folder):
    for name, make_bag in {"kitti": convert_as_kitti, "astyx": write_bag, "argoverse": write_bag}.items():
        streets, bag, out = list(real_streets(name)), folder / f"{name}_bag", folder / name
        make_bag(streets, bag)
        run_spac("replay", bag, "--sweep", "/sweep", "--labelled-fov", streets[0].field_of_view, "--out", out)
        show(name, json.loads((out / "metrics.json").read_text()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
