"""Times every interface on the CPU, on small and large inputs, and prints the table of docs/speed.md.

Needs SPAC_DATA, an idle machine and about ten minutes. The node's rows need ROS 2 sourced.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from importlib.util import find_spec
from io import StringIO
from pathlib import Path

import jobs
import shapes
from baselines import floor_units, median_seconds, plain, unit_seconds
from spac_process import peak_megabytes, run_spac

from spac_core.cli import app

HERE = Path(__file__).parent
CALLS = jobs.CALLS | shapes.JOBS
NODE = {
    "Node, 1 crop": ["--objects", "1", "tracking:=false"],
    "Node, 32 crops": ["--objects", "32", "tracking:=false"],
    "Node, 32 tracked crops": ["--objects", "32"],
    "Node, 32 tracked crops in 32 messages": ["--objects", "32", "--form", "burst"],
    "Node, bare sweep": ["--form", "sweep"],
}
HEAD = "| | ms | Units | Floor | Plain torch | Peak MB | |\n|---|--:|--:|--:|--:|--:|---|\n"


def beside_the_unit(job):
    """The middle one of five rounds, each with its own unit, since a shared machine's speed drifts."""
    rounds = [{"seconds": median_seconds(job, 1), "unit": unit_seconds()} for _ in range(5)]
    return sorted(rounds, key=lambda each: each["seconds"] / each["unit"])[2]


def measure_call(title):
    job = CALLS[title]()
    row = beside_the_unit(job) | {"megabytes": peak_megabytes()}
    row["note"] = job.note() if hasattr(job, "note") else ""
    with plain():
        row["plain"] = median_seconds(job, 0.5)
    return row | {"floor": floor_units(job)}


def measure_command(title):
    with tempfile.TemporaryDirectory() as scratch:
        arguments, unit = list(map(str, jobs.COMMANDS[title](Path(scratch)))), unit_seconds()
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()):  # this also warms the caches
            floor = floor_units(lambda: app(arguments, standalone_mode=False))
        seconds, megabytes = map(statistics.median, zip(*(run_spac(*arguments) for _ in range(3)), strict=True))
        row = {"seconds": seconds, "unit": unit, "megabytes": megabytes}
        if (metrics := Path(scratch, "out/metrics.json")).exists():
            row["note"] = f"{json.loads(metrics.read_text())['speed']['ratio']:.1f} x real time, once started"
        if floor:
            row |= {"floor": floor, "plain": run_spac(*arguments, program=[HERE / "baselines.py"])[0]}
    return row


def measure_node(title):
    import node_soak

    options = node_soak.parse_arguments(["--seconds", "20", *NODE[title]])
    reference, job = node_soak.without_the_node(options)
    (alone, unit), soak = beside_the_unit(job).values(), node_soak.soak(options)
    seconds = statistics.median(soak.delays)
    row = {"seconds": seconds, "unit": unit, "megabytes": max(soak.memory), "floor": floor_units(job)}
    with plain():
        row["plain"] = median_seconds(job, 0.5)
    return row | {"note": f"{1000 * (seconds - alone):.0f} ms over {reference} alone"}


MEASURES = dict.fromkeys(CALLS, measure_call) | dict.fromkeys(jobs.COMMANDS, measure_command)
MEASURES |= dict.fromkeys(NODE, measure_node)


def table_row(title):
    """Each row has a process of its own, so that its peak memory is its own."""
    if title in NODE and not find_spec("rclpy"):
        return f"| {title} | | | | | | not measured: ROS 2 is not sourced |\n"
    child = subprocess.run([sys.executable, __file__, "--row", title], capture_output=True, text=True, check=False)
    if child.returncode:
        sys.exit(child.stderr)
    row = json.loads(child.stdout.splitlines()[-1])
    units = [row["seconds"] / row["unit"], row.get("floor"), row.get("plain", 0) / row["unit"]]
    cells = [_number(1000 * row["seconds"]), *map(_number, units), f"{row['megabytes']:.0f}", row.get("note", "")]
    return f"| {title} | {' | '.join(cells)} |\n"


def _number(value):
    return "" if not value else f"{value:,.{(value < 100) + (value < 1)}f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="measure just the rows whose titles match")
    parser.add_argument("--write", action="store_true", help="put the measured rows in docs/speed.md")
    parser.add_argument("--row", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.row:
        print(json.dumps(MEASURES[options.row](options.row)))
        return
    print(f"1 unit = {1000 * unit_seconds():.1f} ms\n\n{HEAD}", end="")
    for title in (title for title in MEASURES if re.search(options.only, title)):
        print(row := table_row(title), end="", flush=True)
        if options.write:
            manual = HERE.parent / "docs/speed.md"
            lines = manual.read_text().splitlines(keepends=True)
            manual.write_text("".join(row if line.startswith(f"| {title} |") else line for line in lines))


if __name__ == "__main__":
    main()
