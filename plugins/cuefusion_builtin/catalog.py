"""Lets a package list its components once, for the registry and for `from package import Class` alike."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from cuefusion import Entry


def entries(package: str, *rows: tuple[str, str, str]) -> list[Entry]:
    """Entries from (name, "module:Class" within the package, summary) rows."""
    return [Entry(name, summary, f"{package}.{target}") for name, target, summary in rows]


def lazy_classes(listed: list[Entry]) -> Callable[[str], Any]:
    """A module `__getattr__` that imports a listed class on first use, so that listing needs no numpy."""

    def find(name: str) -> Any:
        for entry in listed:
            if entry.target.endswith(f":{name}"):
                return resolve_name(entry.target)
        raise AttributeError(name)

    return find
