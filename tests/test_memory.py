"""The default memory budget, under the cgroup files that each kind of container shows."""

import os

import pytest

from cuefusion.runtime.memory import default_budget

NO_LIMIT = 9223372036854771712


def with_machine_of(gigabytes, monkeypatch):
    sizes = {"SC_PHYS_PAGES": gigabytes * 250_000, "SC_PAGE_SIZE": 4000}
    monkeypatch.setattr(os, "sysconf", sizes.get, raising=False)


@pytest.mark.parametrize(
    ("groups", "limits", "expected"),
    [
        ("0::/", {"memory.max": 2 * 10**9, "memory.high": "max"}, 1),
        ("0::/", {"memory.max": "max", "memory.low": 10**6}, 3),
        ("0::/", {"memory.max": 16 * 10**9}, 3),
        ("0::/job/step", {"job/memory.max": 10**9, "job/step/memory.max": "max", "other/memory.max": 10**6}, 0.5),
        ("0::/a:b.scope", {"a:b.scope/memory.high": 4 * 10**9}, 2),
        ("5:cpu:/\n4:memory:/docker/1f", {"memory/memory.limit_in_bytes": 3 * 10**9}, 1.5),
        ("4:memory:/job", {"memory/memory.limit_in_bytes": NO_LIMIT, "memory/job/memory.limit_in_bytes": 10**9}, 0.5),
    ],
)
def test_the_budget_is_at_most_half_of_a_containers_limit(groups, limits, expected, tmp_path, monkeypatch):
    with_machine_of(64, monkeypatch)
    for name, content in {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{k}": v for k, v in limits.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert default_budget(tmp_path) == expected


def test_without_cgroups_the_machines_memory_counts_where_it_is_known(tmp_path, monkeypatch):
    with_machine_of(4, monkeypatch)
    assert default_budget(tmp_path) == 2
    monkeypatch.delattr(os, "sysconf")
    assert default_budget(tmp_path) == 3
