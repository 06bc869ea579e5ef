"""Running the `spac` command as users do, and measuring memory."""

import re
import subprocess
import sys
import time
from pathlib import Path

import psutil


def run_spac(*arguments, check=True):
    """The seconds and the peak megabytes of memory that it took."""
    start, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "spac_core.cli", *map(str, arguments)]
    # Polled, since the kernel's own peak starts from this process's.
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.005)
    if check and process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, peak / 1e6


def peak_megabytes():
    """Of this process, on Linux."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6
