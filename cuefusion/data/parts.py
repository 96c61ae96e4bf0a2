"""Finds the training and test parts among files and folders."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cuefusion.data.folders import contents, holds_samples, tables_among
from cuefusion.data.formats import is_matrices, is_table, is_workbook, stem_of
from cuefusion.data.sheets import sheets_of
from cuefusion.errors import DataError, listing, warn

_PART = re.compile(r"(?P<train>train(ing)?)|(?P<test>test(ing)?)|(?P<validation>val(id(ation)?)?)")


def split_parts(paths: list[Path]) -> tuple[list[Path], list[Path]]:
    """What to train on and what to test on. Inner folds do the validating, so a validation part is a test or unused."""
    for entries in _choices(paths):
        if not (named := _named_parts(entries)):
            continue
        parts = {
            part: tables_among(own) if len(paths) == 1 and all(map(is_table, own)) else own
            for part, own in named.items()
        }
        training, test = parts["train"], parts.get("test") or parts["validation"]
        others = [entry for entry in entries if _is_data(entry) and not any(entry in part for part in named.values())]
        if in_doubt := [other for other in others if len(paths) > 1 or _classes(other) & _classes(training[0])]:
            raise DataError(
                f"{listing(in_doubt)} could belong to either part. Move it into one, or give {listing(training)} "
                f"alone, with --test {test[0]}."
            )
        if others:
            warn(f"These are in neither part, and are left out: {listing(others)}.")
        if len(parts) == 3:
            warn(f"{listing(parts['validation'])} is left out, since inner folds do its job.")
        return training, test
    return paths, []


def _choices(paths: list[Path]) -> Iterator[list[Path]]:
    """The sets of entries that could be the parts: files, the sheets of a lone workbook, or folders."""
    folders, files = contents(paths[0]) if len(paths) == 1 and paths[0].is_dir() else ([], paths)
    files = paths if files == paths else _data_among(files)
    yield files
    if len(files) == 1 and is_workbook(files[0]):
        with suppress(DataError):  # Whoever reads the workbook reports that it cannot be read.
            yield sheets_of(files[0])
    yield folders


def _named_parts(entries: list[Path]) -> dict[str, list[Path]]:
    """The entries whose names differ only in the part that they name, as seg_train and seg_test do."""
    families: dict[tuple[str, str], list[tuple[str, Path]]] = defaultdict(list)
    for entry in entries:
        name = (entry.name if entry.is_dir() else stem_of(entry)).lower()
        for match in _PART.finditer(name):
            families[name[: match.start()], name[match.end() :]].append((str(match.lastgroup), entry))
    parts = defaultdict(list)
    for family in families.values():
        # Trains are a class in many data sets, but hardly beside a class named "test".
        if "train" in dict(family) and len(dict(family)) > 1:
            for part, entry in family:
                parts[part].append(entry)
    # A table such as train_protein.csv is a view that the test part lacks.
    for family in families.values() if parts else ():
        for part, entry in family:
            if len(family) == 1 and part == "train" and is_table(entry) and entry not in parts["train"]:
                parts["train"].append(entry)
    return dict(parts)


def _data_among(files: list[Path]) -> list[Path]:
    return [path for path in files if is_table(path) or is_matrices(path)]


def _is_data(entry: Path) -> bool:
    return not entry.is_dir() or holds_samples(entry) or bool(_data_among(contents(entry)[1]))


def _classes(entry: Path) -> set[str]:
    return {folder.name for folder in contents(entry)[0]} if entry.is_dir() else set()
