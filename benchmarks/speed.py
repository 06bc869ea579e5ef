"""Times Python and the commands on the CPU, on small and large inputs, and prints the table of docs/speed.md.

Needs SPAC_DATA, an idle machine and about five minutes. node_soak.py times the node.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import jobs
from baselines import floor_units, in_torch, median_seconds, unit_seconds
from spac_process import peak_megabytes, run_spac

HERE = Path(__file__).parent
HEAD = "| | ms | Core units | Floor | In torch | Peak MB | |\n|---|--:|--:|--:|--:|--:|---|\n"


def beside_the_unit(job):
    """The middle one of five rounds, each with its own unit, since a shared machine's speed drifts."""
    rounds = [{"seconds": median_seconds(job, 1), "unit": unit_seconds()} for _ in range(5)]
    return sorted(rounds, key=lambda each: each["seconds"] / each["unit"])[2]


def measure_call(title):
    job = jobs.CALLS[title]()
    median_seconds(job, 0.5)
    row = {"megabytes": peak_megabytes()} | beside_the_unit(job)  # the unit brings torch, and its memory
    row["note"] = job.note() if hasattr(job, "note") else ""
    with in_torch():
        job = jobs.CALLS[title]()
        return row | {"torch": median_seconds(job, 1), "floor": floor_units(job)}


def measure_command(title):
    with tempfile.TemporaryDirectory() as scratch:
        arguments, unit = list(map(str, jobs.COMMANDS[title](Path(scratch)))), unit_seconds()
        run_spac(*arguments)  # warms the caches
        seconds, megabytes = map(statistics.median, zip(*(run_spac(*arguments) for _ in range(3)), strict=True))
        row = {"seconds": seconds, "unit": unit, "megabytes": megabytes}
        if (metrics := Path(scratch, "out/metrics.json")).exists():
            row["note"] = f"{json.loads(metrics.read_text())['speed']['ratio']:.1f} x real time, once started"
    return row


MEASURES = dict.fromkeys(jobs.CALLS, measure_call) | dict.fromkeys(jobs.COMMANDS, measure_command)


def table_row(title):
    """Each row has a process of its own, so that its peak memory is its own."""
    child = subprocess.run([sys.executable, __file__, "--row", title], capture_output=True, text=True, check=False)
    if child.returncode:
        sys.exit(child.stderr)
    row = json.loads(child.stdout.splitlines()[-1])
    units = [row["seconds"] / row["unit"], row.get("floor"), row.get("torch", 0) / row["unit"]]
    cells = [_number(1000 * row["seconds"]), *map(_number, units), f"{row['megabytes']:.0f}", row.get("note", "")]
    return f"| {title} | {' | '.join(cells)} |\n"


def _number(value):
    return "" if not value else f"{value:,.{(value < 100) + (value < 10)}f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="measure just the rows whose titles match")
    parser.add_argument("--write", action="store_true", help="put the measured rows in docs/speed.md")
    parser.add_argument("--row", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.row:
        print(json.dumps(MEASURES[options.row](options.row)))
        return
    print(f"1 core unit = {1000 * unit_seconds():.1f} ms\n\n{HEAD}", end="")
    for title in (title for title in MEASURES if re.search(options.only, title)):
        print(row := table_row(title), end="", flush=True)
        if options.write:
            manual = HERE.parent / "docs/speed.md"
            lines = manual.read_text().splitlines(keepends=True)
            manual.write_text("".join(row if line.startswith(f"| {title} |") else line for line in lines))


if __name__ == "__main__":
    main()
