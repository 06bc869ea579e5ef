"""32 crops with default settings, alone and beside other work: python benchmarks/sharing.py

Needs SPAC_DATA and an idle machine, of which it uses 2 cores.
"""

import os
import subprocess
import sys
import time

import jobs
from baselines import median_seconds

NEIGHBOURS = {
    "a busy loop": "print(flush=True)\nwhile True: pass",
    "a torch process": "import torch\nm = torch.randn(512, 512)\nprint(flush=True)\nwhile True: (m @ m).relu_()",
}


def main():
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    job = jobs.complete(32)
    for name, code in NEIGHBOURS.items():
        alone = median_seconds(job, 3)
        with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as neighbour:
            try:
                neighbour.stdout.readline()
                time.sleep(0.5)
                beside = median_seconds(job, 5)
            finally:
                neighbour.kill()
        print(f"Beside {name}: {1000 * beside:.0f} ms, {beside / alone:.2f} times the {1000 * alone:.0f} ms alone")


if __name__ == "__main__":
    main()
