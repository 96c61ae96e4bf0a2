"""How long the commands take that must start at once."""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median


def seconds(command):
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main(data: Path):
    script = Path(sys.executable).with_name("cuefusion")
    commands = {
        "python alone": [sys.executable, "-c", "pass"],
        "cuefusion list-plugins": [script, "list-plugins"],
        "cuefusion --help": [script, "--help"],
    }
    for title, command in commands.items():
        print(f"{title:24}{1000 * median(seconds(command) for _ in range(11)):4.0f} ms")
