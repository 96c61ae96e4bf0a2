"""The 2004 paper's five tables, with the time and memory that they take."""

import resource
import time
from pathlib import Path

from cuefusion.cli import main as cuefusion


def main(data: Path):
    start, cpu = time.perf_counter(), time.process_time()
    cuefusion(["reproduce", str(data), *(f"--table={number}" for number in range(1, 6))], standalone_mode=False)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{time.perf_counter() - start:.0f} s, {time.process_time() - cpu:.0f} s of CPU, {peak:.1f} GB at the peak")
