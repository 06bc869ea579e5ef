"""The command line of the benchmarks that are a list of jobs on one model."""

import argparse
from pathlib import Path

from spac_core import Completer


def run_jobs(description, functions, default):
    """Call the chosen functions, or else the `default` ones, with a completer and the options."""
    jobs = {job.__name__: job for job in functions}
    parser = argparse.ArgumentParser(description=description)
    usual = [job.__name__ for job in default]
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(jobs)}; by default {', '.join(usual)}")
    parser.add_argument("--weights")
    parser.add_argument("--pictures", type=Path, default=Path("runs"), help="the folder for the pictures")
    options = parser.parse_args()
    options.pictures.mkdir(parents=True, exist_ok=True)
    completer = Completer.load(options.weights)
    for name in options.jobs or usual:
        jobs[name](completer, options)
