"""What fine-tuning on a bag gains on other tracks: python benchmarks/adapting.py OUT [--set lyft] [NAME=VALUE...]

Every other track of a crop set under SPAC_DATA goes into a bag. The rest are scored, and to show what is forgotten, so
are the apollo crops.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from drives import crop_set, vehicle_figures

from spac_core import Completer
from spac_core.io.bag.drive import DriveFrame, write_drive_bag
from spac_core.io.cloud import Cloud
from spac_core.io.detections import Detection
from spac_core.train.config_file import load_config
from spac_core.train.trainer import run


def write_bag(frames, tracks, path):
    def messages():
        for stamp, objects, _ in frames:
            if chosen := [seen for seen in objects if seen.id in tracks]:
                instances = np.concatenate([np.full(len(seen.points), seen.id, np.int32) for seen in chosen])
                cloud = Cloud(np.concatenate([seen.points for seen in chosen]), {"instance": instances})
                labels = [Detection(seen.box, seen.label, id=str(seen.id)) for seen in chosen]
                yield DriveFrame(round((1 + stamp) * 1e9), cloud, labels, crops=cloud)

    write_drive_bag(messages(), path, "drive")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("overrides", nargs="*", help="settings of the adapt config")
    parser.add_argument("--set", default="lyft", choices=["kitti", "lyft"])
    arguments = parser.parse_intermixed_args()
    frames, bag = crop_set(arguments.set), arguments.out / "bag"
    trained = sorted({seen.id for frame in frames for seen in frame.objects})[::2]
    write_bag(frames, trained, bag)
    tests = {
        "other tracks": [seen for frame in frames for seen in frame.objects if seen.id not in trained],
        "apollo": [seen for frame in crop_set("apollo") for seen in frame.objects],
    }

    def score(name, weights):
        completer = Completer.load(weights)
        for title, objects in tests.items():
            results = completer.complete([seen.points for seen in objects])
            print(f"{name:16}{title:14}{vehicle_figures(zip(objects, results, strict=True))}", flush=True)

    score("before", load_config("adapt", arguments.overrides).initial_weights)
    for name, labels in (("with labels", "true"), ("without labels", "false")):
        config = load_config("adapt", ["bag.crops=/crops", f"bag.use_labels={labels}", *arguments.overrides])
        start = time.process_time()
        weights = run(config, arguments.out / name.replace(" ", "-"), bag)
        print(f"{name:16}took {time.process_time() - start:.0f} s of CPU time")
        score(name, weights)


if __name__ == "__main__":
    main()
