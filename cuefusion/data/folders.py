"""Finds the samples in folders: the files of any installed kind of input."""

import os
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from cuefusion.contracts.input_kind import InputKind
from cuefusion.contracts.reading import installed_kinds
from cuefusion.data.formats import DELIMITED, is_litter, is_matrices, is_table, stem_of
from cuefusion.errors import DataError, listing, warn


def contents(folder: Path) -> tuple[list[Path], list[Path]]:
    """The subfolders and the files of a folder, in name order, without hidden ones or what systems leave behind."""
    try:
        with os.scandir(folder) as scan:
            entries = sorted((entry.name, entry.is_dir()) for entry in scan if not is_litter(entry.name))
    except OSError as error:
        raise DataError(f"Cannot read {error.filename}: {error.strerror}.") from error
    subfolders = [folder / name for name, is_folder in entries if is_folder]
    return subfolders, [folder / name for name, is_folder in entries if not is_folder]


def tables_among(files: Sequence[Path]) -> list[Path]:
    """The tables of a folder. Of one that is there in several formats, the plain text is read."""
    tables: dict[str, Path] = {}
    for path in sorted(filter(is_table, files), key=lambda path: path.suffix.lower() not in DELIMITED):
        if (first := tables.setdefault(stem_of(path), path)) != path:
            warn(f"{path} is left out, since {first.name} has the same name.")
    return sorted(tables.values())


def file_kinds() -> list[InputKind]:
    return [kind for kind in installed_kinds() if kind.suffixes]


def commonest_kind(paths: Collection[Path], kinds: Sequence[InputKind] = ()) -> InputKind | None:
    """The one of `kinds`, or else of all that are installed, that most of these files are of.

    Of two that know the same files, a plugin's goes before a built-in one.
    """
    counts = [(sum(map(kind.has_suffix, paths)), kind) for kind in kinds or file_kinds()]
    count, kind = max(counts[::-1], key=lambda pair: pair[0], default=(0, None))
    return kind if count else None


def is_sample(path: Path) -> bool:
    return any(kind.has_suffix(path) for kind in file_kinds())


def holds_samples(folder: Path) -> bool:
    return any(map(is_sample, _files_under(folder)))


def samples_in(folder: Path, kinds: Sequence[InputKind] = ()) -> list[Path]:
    """The files of the commonest kind under a folder, at any depth and through links. A warning names the rest."""
    files = list(_files_under(folder))
    return [] if (kind := commonest_kind(files, kinds)) is None else _of_kind(files, kind)


def read_class_folders(root: Path) -> tuple[list[Path], list[str]]:
    """The files of the commonest kind under `root`, each labelled by the folder just below `root` that holds it."""
    folders, loose = contents(root)
    folder_of = {path: folder for folder in folders for path in _files_under(folder, frozenset({root.resolve()}))}
    if (kind := commonest_kind(folder_of)) is None:
        raise DataError(f"{root} needs a folder of images for each class, and has none.")
    paths = _of_kind(list(folder_of), kind)
    _report(sorted(set(folders) - {folder_of[path] for path in paths}), f"folders hold no {kind.noun}")
    _report([path for path in loose if kind.has_suffix(path)], f"{kind.noun} are in no class's folder")
    # macOS stores an accent apart from its letter, which would make two classes of one name.
    return paths, [unicodedata.normalize("NFC", folder_of[path].name) for path in paths]


def _of_kind(files: list[Path], kind: InputKind) -> list[Path]:
    _report([path for path in files if not kind.has_suffix(path)], f"files are not {kind.noun}")
    return [path for path in files if kind.has_suffix(path)]


def check_listed(folder: Path, listed: list[Path], classes: set[str]) -> None:
    """Name the files of a folder that its table omits. Those in a class's folder may well have been meant."""
    known, kind = set(map(os.path.realpath, listed)), commonest_kind(listed) or file_kinds()[0]
    alike = (path for path in _files_under(folder) if kind.has_suffix(path))
    omitted = [path for path in alike if os.path.realpath(path) not in known]
    if labelled := [path for path in omitted if classes.intersection(path.relative_to(folder).parts[:-1])]:
        raise DataError(
            f"The table in {folder} omits {kind.noun} that are in a class's folder: {listing(labelled)}. Give the "
            "table itself to use only those that it lists, or move it away to use them all."
        )
    _report(omitted, f"{kind.noun} are not in the table")


def data_files_under(folder: Path) -> list[Path]:
    """Every sample, table and matrix file at any depth, whether or not it would be used."""
    found: list[Path] = []
    with suppress(DataError):  # Whoever reads a folder reports that it cannot be read.
        found.extend(path for path in _files_under(folder) if is_sample(path) or is_table(path) or is_matrices(path))
    return found


def _files_under(folder: Path, enclosing: frozenset[Path] = frozenset()) -> Iterator[Path]:
    if (real := folder.resolve()) in enclosing:
        return  # A link that leads back up.
    subfolders, files = contents(folder)
    yield from files
    for subfolder in subfolders:
        yield from _files_under(subfolder, enclosing | {real})


def _report(left_out: list[Path], reason: str) -> None:
    if left_out:
        warn(f"These {reason}, and are left out: {listing(left_out)}.")
