"""Runs the named benchmarks, or all of them, on the data in CUEFUSION_DATA."""

import os
import sys
from importlib import import_module
from pathlib import Path

if __name__ == "__main__":
    available = [path.stem.removeprefix("bench_") for path in sorted(Path(__file__).parent.glob("bench_*.py"))]
    if unknown := set(sys.argv[1:]) - set(available):
        sys.exit(f"No benchmark is named {unknown.pop()}. Choose from: {', '.join(available)}.")
    if not os.environ.get("CUEFUSION_DATA"):
        sys.exit("Set CUEFUSION_DATA to the folder of public data sets; docs/benchmarks.md describes it.")
    for name in sys.argv[1:] or available:
        print(f"\n## {name}\n", flush=True)
        import_module(f"tests.benchmarks.bench_{name}").main(Path(os.environ["CUEFUSION_DATA"]))
