"""Calls a function in a process that has little memory and little processor time."""

import json
import subprocess
import sys

_SCRIPT = """
import importlib, json, os, resource, sys, time
from cuefusion.errors import CuefusionError

function = getattr(importlib.import_module(sys.argv[1]), sys.argv[2])
in_use = int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGE_SIZE")
resource.setrlimit(resource.RLIMIT_AS, (in_use + 300 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 6,) * 2)
for path in sys.argv[3:]:
    try:
        function(path)
        print(json.dumps("accepted"))
    except CuefusionError as error:
        print(json.dumps(str(error)))
"""


def run_capped(module, function, paths):
    """The refusal for each path, given 300 MB and about five seconds for all of them, beyond what importing took."""
    result = subprocess.run([sys.executable, "-c", _SCRIPT, module, function, *paths], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return list(map(json.loads, result.stdout.splitlines()))
