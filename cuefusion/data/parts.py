"""Finds the training and test parts among files and folders."""

import re
from collections import defaultdict
from pathlib import Path

from cuefusion.data.folders import MATRICES, TABLES, contents, holds_samples
from cuefusion.errors import DataError, listing, warn

_PART = re.compile(r"(?P<train>train(ing)?)|(?P<test>test(ing)?)|(?P<validation>val(id(ation)?)?)")


def split_parts(paths: list[Path]) -> tuple[list[Path], list[Path]]:
    """What to train on and what to test on. Inner folds do the validating, so a validation part is a test or unused."""
    if len(paths) > 1 or not paths[0].is_dir():
        choices = [paths]
    else:
        folders, files = contents(paths[0])
        choices = [_data_among(files), folders]
    for entries in choices:
        if not (parts := _named_parts(entries)):
            continue
        training, test = parts["train"], parts.get("test") or parts["validation"]
        others = [entry for entry in entries if _is_data(entry) and not any(entry in part for part in parts.values())]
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


def _named_parts(entries: list[Path]) -> dict[str, list[Path]]:
    """The entries whose names differ only in the part that they name, as seg_train and seg_test do."""
    families: dict[tuple[str, str], list[tuple[str, Path]]] = defaultdict(list)
    for entry in entries:
        name = (entry.name if entry.is_dir() else entry.stem).lower()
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
            if len(family) == 1 and part == "train" and entry.suffix.lower() in TABLES and entry not in parts["train"]:
                parts["train"].append(entry)
    return dict(parts)


def _data_among(files: list[Path]) -> list[Path]:
    return [path for path in files if path.suffix.lower() in TABLES + MATRICES]


def _is_data(entry: Path) -> bool:
    return not entry.is_dir() or holds_samples(entry) or bool(_data_among(contents(entry)[1]))


def _classes(entry: Path) -> set[str]:
    return {folder.name for folder in contents(entry)[0]} if entry.is_dir() else set()
