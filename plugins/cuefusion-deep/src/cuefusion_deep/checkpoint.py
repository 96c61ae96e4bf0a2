"""Finds a network's files, and identifies them by their content."""

import hashlib
import json
import os
from functools import cache
from pathlib import Path
from typing import Any

import attrs

from cuefusion.api import DataError, GraphError

# Nothing else is downloaded or opened, so a repository's Python files and pickles are never run.
_NETWORK_FILES = ("config.json", "model.safetensors.index.json", "model*.safetensors")
IMAGE_FILES = (*_NETWORK_FILES, "preprocessor_config.json")
TEXT_FILES = (
    *_NETWORK_FILES,
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
    *("modules.json", "sentence_bert_config.json", "1_Pooling/config.json"),
)


@attrs.frozen
class Checkpoint:
    """A folder with a network's configuration and weights."""

    folder: Path
    commit: str | None
    """On the hub. None for a local folder."""
    digest: str
    """SHA-256 over the names and contents of the files that decide the features."""

    def settings(self, file: str) -> Any:
        path = self.folder / file
        try:
            return json.loads(path.read_bytes()) if path.exists() else {}
        except ValueError as error:
            raise GraphError(f"The network's file {path} is not valid JSON: {error}.") from error


def model_field(default: str) -> Any:
    """The setting that names a network."""
    return attrs.field(default=default, converter=_as_text, validator=attrs.validators.min_len(1))


def find(
    model: str, files: tuple[str, ...], revision: str | None, digest: str | None, commit: str | None
) -> Checkpoint:
    """A cue's network. Once training has recorded a `digest` and a `commit`, only those very files will do."""
    if digest is None:
        return _located(model, files, revision, download=True)
    checkpoint = _located(model, files, commit, download=commit is not None)
    if checkpoint.digest != digest:
        raise DataError(
            f"The network {model!r} is not the one that this model was trained with: its digest is "
            f"{checkpoint.digest[:16]}, not {digest[:16]}. Restore the original files, or train again."
        )
    return checkpoint


def _as_text(model: str | os.PathLike[str]) -> str:
    return os.fspath(model)


def _located(model: str, files: tuple[str, ...], revision: str | None, download: bool) -> Checkpoint:
    """The local folder `model` if there is one, and otherwise the hub's model of that name."""
    folder, commit = Path(model).expanduser(), None
    if not folder.is_dir():
        if not download or model.startswith((".", "~")) or folder.is_absolute():
            raise GraphError(f"The network's folder {model!r} does not exist.")
        folder = _downloaded(model, files, revision)
        commit = folder.name
    paths = sorted(path for pattern in files for path in folder.glob(pattern))
    if folder / "config.json" not in paths or not any(path.suffix == ".safetensors" for path in paths):
        raise GraphError(f"The network {model!r} needs config.json and model.safetensors. No other format is read.")
    stamps = tuple((path.relative_to(folder), path.stat().st_size, path.stat().st_ctime_ns) for path in paths)
    return Checkpoint(folder.absolute(), commit, _digest(folder.absolute(), stamps))


@cache
def _downloaded(model: str, files: tuple[str, ...], revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(model, revision=revision, allow_patterns=list(files)))
    except (OSError, ValueError) as error:
        raise GraphError(f"The network {model!r} is not a folder, and the hub did not supply it: {error}") from error


@cache
def _digest(folder: Path, stamps: tuple[tuple[Path, int, int], ...]) -> str:
    """Sizes and times are in the key so that files replaced while the program runs are read again."""
    listing = hashlib.sha256()
    for path, *_ in stamps:
        with (folder / path).open("rb") as file:
            listing.update(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {path.as_posix()}\n".encode())
    return listing.hexdigest()
