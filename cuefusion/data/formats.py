"""Tells the formats of data files by their names, and hands each table's file to pandas."""

import csv
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from cuefusion.errors import CuefusionError, DataError, listing

DELIMITED = (".csv", ".tsv", ".tab")
MATRICES = (".npz", ".mat")
_WORKBOOKS = {".xlsx": "openpyxl", ".xlsm": "openpyxl", ".xls": "xlrd", ".ods": "odfpy"}
_FRAMES = {".parquet": "read_parquet", ".pq": "read_parquet", ".feather": "read_feather", ".arrow": "read_feather"}
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zst": "zstd", ".zip": None}
_PACKAGES = _WORKBOOKS | dict.fromkeys(_FRAMES, "pyarrow") | {".zst": "zstandard"}
ONE_ARRAY = "holds one array without a name. Save it with its labels, as np.savez(path, X=X, y=y) does"
_NOT_READ = {
    ".numbers": "is from Numbers. Export it as CSV or for Excel",
    ".npy": ONE_ARRAY,
    **dict.fromkeys((".tar", ".tgz"), "is an archive. Unpack it"),
    **dict.fromkeys(
        (".json", ".jsonl", ".pkl", ".pickle", ".h5", ".hdf5", ".sav", ".dta", ".sas7bdat", ".rds", ".xlsb"),
        "is in a format that is not read. Save it as CSV or Parquet",
    ),
}
_LITTER = {"thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "__macosx", "__pycache__", "@eadir", "$recycle.bin"}


def is_litter(name: str) -> bool:
    """Whether a file or folder is hidden, or is what a system or Excel leaves behind."""
    return name.startswith((".", "~$")) or name.lower() in _LITTER


def is_matrices(path: Path) -> bool:
    return path.suffix.lower() in MATRICES


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in _WORKBOOKS


def is_sheet(path: Path) -> bool:
    """A workbook is a folder of its sheets, so book.xlsx/Mice names one."""
    return is_workbook(path.parent) and path.parent.is_file()


def is_frame(path: Path) -> bool:
    return path.suffix.lower() in _FRAMES


def is_table(path: Path) -> bool:
    return _unpacked(path).suffix.lower() in DELIMITED or is_workbook(path) or is_frame(path) or is_sheet(path)


def refuse_other_formats(path: Path) -> None:
    """Any other file is tried as delimited text, and these would fail with a message about its encoding."""
    if advice := _NOT_READ.get(_unpacked(path).suffix.lower()):
        raise DataError(f"{path} {advice}.")


def file_of(path: Path) -> Path:
    return path.parent if is_sheet(path) else path


def stem_of(path: Path) -> str:
    """The name of a sheet, or of a file without its format. macOS stores an accent apart from its letter."""
    return unicodedata.normalize("NFC", path.name if is_sheet(path) else _unpacked(path).stem)


def _unpacked(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path


def read_frame(path: Path) -> Any:
    import pandas as pd

    with explaining_failure(path):
        # With threads, 20,000 columns take 2 GB.
        return getattr(pd, _FRAMES[path.suffix.lower()])(path.absolute(), use_threads=False)


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[IO[str]]:
    """A delimited file, which may be compressed."""
    from pandas.io.common import get_handle

    with explaining_failure(path, encoding), ExitStack() as stack:
        stack.callback(csv.field_size_limit, csv.field_size_limit(2**31 - 1))
        file: IO[bytes] = stack.enter_context(path.open("rb"))
        if path.suffix.lower() == ".zip":
            archive = zipfile.ZipFile(file)
            file = stack.enter_context(archive.open(_only_table(archive, path)))
        compression = _COMPRESSIONS.get(path.suffix.lower())
        yield stack.enter_context(get_handle(file, "r", encoding=encoding, compression=compression)).handle


def _only_table(archive: zipfile.ZipFile, path: Path) -> str:
    """pandas refuses an archive that a Mac made, for the hidden files in it."""
    names = [name for name in archive.namelist() if name[-1] != "/" and not any(map(is_litter, Path(name).parts))]
    if len(names) != 1 or Path(names[0]).suffix.lower() in (*_PACKAGES, *MATRICES):
        raise DataError(f"{path} should hold one CSV file, but holds {listing(names, 3) or 'nothing'}. Unpack it.")
    return names[0]


@contextmanager
def explaining_failure(path: Path, encoding: str | None = None) -> Iterator[None]:
    try:
        yield
    except (CuefusionError, MemoryError):
        raise
    except Exception as error:  # Each library has many ways to fail on a damaged file.
        if isinstance(error, ImportError) and (package := _PACKAGES.get(path.suffix.lower())):
            raise DataError(f"Reading {path} needs {package}: pip install {package}") from error
        if isinstance(error, UnicodeError) and encoding:
            raise DataError(
                f"{path} is not text in the encoding {encoding.removesuffix('-sig')}. Save it as "
                "CSV in UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16."
            ) from error
        reason = getattr(error, "strerror", None) or " ".join(str(error).split()).partition(", you must")[0]
        raise DataError(f"Cannot read {path}: {reason.rstrip('.')}.") from error
