"""What pieces of the shape network add: python benchmarks/ablations.py CACHE [--steps N] [--seed N] [--only REGEX]

Each variant learns from nothing on the same batches, behind the shipped pose stage. So only the shapes differ.
Simulated scans are kept in the folder CACHE.
"""

import argparse
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from accuracy import complete, generated, report
from drives import real_crops, simulated_crops

from spac_core import Completer
from spac_core.train.config_file import load_config
from spac_core.train.trainer import run

VARIANTS = {
    "as shipped": [],
    "no interface": ["model.shape.interface=none"],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--steps", type=int, default=1200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    sets = {"simulated": list(simulated_crops("vehicle", 100)), "apollo": real_crops("apollo")}
    for title in (title for title in VARIANTS if re.search(options.only, title)):
        settings = [*VARIANTS[title], "batch_size=17", f"steps={options.steps}", f"seed={options.seed}"]
        with TemporaryDirectory() as out:
            completer = Completer.load(run(load_config("lidar-shapes", settings), Path(out), options.cache))
        for name, crops in sets.items():
            report(f"{title}, {name}", crops, generated(complete(completer, crops)))


if __name__ == "__main__":
    main()
