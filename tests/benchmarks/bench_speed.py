"""Every component and operation, small and large, beside the quickest of its peers that is installed.

The `bench` extra installs the peers that cuefusion does not depend on.
"""

import warnings
from contextlib import suppress

from tests.benchmarks import speed_cues, speed_machines, speed_operations
from tests.benchmarks.measuring import best_seconds, duration, print_header, print_row


def measure(case):
    """The times of ours, of the quickest peer with its name, and of the floor."""
    peers = []
    for name, peer in case.peers.items():
        with suppress(ImportError):
            peers.append((best_seconds(peer, budget=0.2), name))
    floor = case.floor and best_seconds(case.floor, budget=0.2)
    return best_seconds(case.ours, budget=0.2), min(peers, default=None), floor


def main(data, modules=(speed_cues, speed_machines, speed_operations)):
    warnings.simplefilter("ignore")
    print_header(
        "Feature", "Sizes", "Small", "Large", "Peer (large)", "Speed-up, small", "Speed-up, large", "Floor (large)"
    )
    for module in modules:
        smalls = [(case, measure(case)) for case in module.cases(large=False)]
        for (small, (ours_small, peer_small, _)), large in zip(smalls, module.cases(large=True), strict=True):
            ours, peer, floor = measure(large)
            ratios = [f"{peer_small[0] / ours_small:.1f}x", f"{peer[0] / ours:.1f}x"] if peer else ["", ""]
            cells = [duration(ours_small), duration(ours), f"{peer[1]}, {duration(peer[0])}" if peer else "none"]
            print_row(large.name, f"{small.size}; {large.size}", *cells, *ratios, duration(floor) if floor else "")
