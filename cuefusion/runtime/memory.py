"""How much memory this process may use. psutil and the standard library see the machine's, but no container's limit."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_MOST_GIGABYTES = 3.0
# By the controller that /proc/self/cgroup names, which in version 2 is none: the folder, and its files of limits.
_CGROUP_FILES = {"": ("", ("memory.max", "memory.high")), "memory": ("memory", ("memory.limit_in_bytes",))}


def default_budget(root: Path = Path("/")) -> float:
    """Gigabytes for Gram matrices. Half of any limit is left for the data, its features and the libraries."""
    limits = list(_cgroup_limits(root))
    with suppress(AttributeError, ValueError, OSError):  # Windows has no sysconf.
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    return min([_MOST_GIGABYTES, *(limit / 2e9 for limit in limits if limit > 0)])


def _cgroup_limits(root: Path) -> Iterator[int]:
    """In bytes. Docker shows its group as the top one, while Slurm and systemd may limit any group above ours."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        controllers, _, path = line.partition(":")[2].partition(":")
        group = PurePosixPath(path.lstrip("/"))
        for folder, names in (_CGROUP_FILES[each] for each in controllers.split(",") if each in _CGROUP_FILES):
            for level in (group, *group.parents):
                texts = (_text(root / "sys/fs/cgroup" / folder / level / name) for name in names)
                yield from (int(text) for text in texts if text.isdecimal())


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except OSError:
        return ""
