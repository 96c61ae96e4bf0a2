"""Finds the files that a column of a table names."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

from cuefusion.data.folders import contents, is_sample
from cuefusion.errors import DataError, listing, warn

_DEPTH = 3


class ListedFiles:
    """Names are relative to the table's folder. If most are not there, they are sought in the folders below it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def has_any(self, names: Collection[str], below: bool = True) -> bool:
        return any(os.path.isfile(self._beside(name)) for name in names) or (below and any(map(self._below, names)))  # noqa: PTH113

    def locate(self, names: list[str], hints: str, table: Path) -> dict[str, Path]:
        """The file for each name. Of folders that have the same names, the one that `hints` names is meant."""
        paths = {name: self._beside(name) for name in names}
        if 2 * (present := sum(map(os.path.isfile, paths.values()))) >= len(paths):
            return paths
        found = {name: files for name in paths if (files := self._below(name))}
        if any(len(files) > 1 for files in found.values()):
            found = self._narrowed(found, _words(hints), len(paths) == len(names))
        for name, files in found.items():
            if len(files) > 1:
                raise DataError(
                    f"In {table}, {name!r} could be any of {listing(files, 3)}. Write the folder before it."
                )
        if len(found) <= present:
            return paths
        folders = Counter(files[0].parent for files in found.values())
        if not all(self._words_of(folder) <= _words(hints) for folder in folders):
            warn(f"The files that {table} names are taken from {listing(folders, 3)}.")
        # A file that is missing is reported where the others are.
        usual = folders.most_common(1)[0][0]
        return {name: found[name][0] if name in found else usual / path.name for name, path in paths.items()}

    def _narrowed(self, found: dict[str, list[Path]], hints: set[str], distinct: bool) -> dict[str, list[Path]]:
        """Only the files of the best named folders or, of those, of the one folder that has them all."""
        counts = Counter(file.parent for files in found.values() for file in files)
        ranks = {folder: len(hints & self._words_of(folder)) for folder in counts}
        highest = max(ranks.values())
        best = {folder for folder, rank in ranks.items() if rank == highest}
        if distinct and len(whole := {folder for folder in best if counts[folder] == len(found)}) == 1:
            best = whole
        return {name: kept for name, files in found.items() if (kept := [f for f in files if f.parent in best])}

    def _words_of(self, folder: Path) -> set[str]:
        return _words(str(folder.relative_to(self._folder)))

    def _beside(self, name: str) -> Path:
        """To Windows and macOS, names are the same in any case, and however their accents are stored."""
        if os.path.exists(typed := self._folder / name.replace("\\", "/")):  # noqa: PTH110
            return typed
        path = Path()
        for part in typed.parts:
            alike = () if os.path.exists(path / part) else self._listing(path).get(_key(part), ())  # noqa: PTH110
            path /= alike[0] if len(alike) == 1 else part
        return path

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            names = self._listings[folder] = {}
            with suppress(OSError, ValueError):
                for name in os.listdir(folder):  # noqa: PTH208
                    names.setdefault(_key(name), []).append(name)
        return self._listings[folder]

    def _below(self, name: str) -> list[Path]:
        """The files whose paths end in this name, with or without their suffix."""
        *folders, last = PurePosixPath(_key(name).replace("\\", "/")).parts or [""]
        return [
            file
            for file in self._samples.get(last, ())
            if not folders or list(map(_key, file.parent.parts[-len(folders) :])) == folders
        ]

    @cached_property
    def _samples(self) -> dict[str, list[Path]]:
        files = defaultdict(list)
        for file in filter(is_sample, _files_near(self._folder, _DEPTH)):
            for name in (file.name, file.stem):
                files[_key(name)].append(file)
        return files


def _files_near(folder: Path, depth: int) -> Iterator[Path]:
    with suppress(DataError):  # A folder that is closed to the user holds none of their files.
        folders, files = contents(folder)
        yield from files
        for subfolder in folders if depth else ():
            yield from _files_near(subfolder, depth - 1)


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _words(text: str) -> set[str]:
    return {word.removesuffix("s").removesuffix("ing") for word in re.findall(r"[^\W\d_]+|\d+", _key(text))}
