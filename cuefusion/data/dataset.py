"""Samples read from files, and the options that say how to read them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import attrs
import numpy as np

from cuefusion.arrays import Array
from cuefusion.contracts.input_kind import InputKind
from cuefusion.data.folders import file_kinds
from cuefusion.errors import DataError, listing, suggestion, warn
from cuefusion.samples.view import ONLY_VIEW
from cuefusion.samples.views import Views

Wanted: TypeAlias = Mapping[str, Sequence[InputKind]]
"""For data that must match what a model was trained on: the kinds of input that will read each view."""

_USUAL_NAMES = {
    "label": ("label", "labels", "class", "target", "category", "y", "gt", "gnd", "truth", "truelabel"),
    "id": ("id", "ids", "sampleid", "sample"),
    "group": ("group", "groups", "subject", "subjectid", "patient", "patientid", "participant", "participantid"),
    "image": ("image", "imagepath", "path", "filepath", "filename", "file"),
    "mask": ("mask", "maskpath"),
}
ROLES = tuple(_USUAL_NAMES)


@attrs.frozen(kw_only=True)
class Reading:
    """How to read files. A column is given by name or, counting from 0, by position."""

    label: str | None = None
    id: str | None = None
    group: str | None = None
    image: str | Sequence[str] | None = None
    """One column of files, or several. A mask belongs to the first."""
    mask: str | None = None
    views: Mapping[str, Sequence[str]] = attrs.Factory(dict)
    """Views made of columns, which are given by names, patterns such as "gene_*" or ranges such as "10:20"."""
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    """Columns that are features although they look like ids or labels."""
    kinds: Mapping[str, str] = attrs.Factory(dict)
    """What some columns are, where the guess is wrong, such as {"zip": "categories"}."""
    encoding: str = "utf-8-sig"
    decimal: str | None = None
    decimals: Mapping[str, str] = attrs.Factory(dict)
    """For a test part, the decimal mark that each column had in training."""
    value_range: tuple[float, float] | None = None
    predicting: bool = False
    """Whether labels are beside the point, so that it does not matter which of several columns holds them."""

    @property
    def images(self) -> list[str]:
        return [self.image] if isinstance(self.image, str) else list(self.image or ())

    @property
    def _given(self) -> dict[str, str]:
        names = {role: getattr(self, role) for role in ROLES} | {"image": next(iter(self.images), None)}
        return {role: name for role, name in names.items() if name is not None}

    def roles(self, names: Sequence[str]) -> dict[str, int]:
        """Which of these columns or arrays hold the labels, the ids and so on."""
        plain = [plain_name(name) for name in names]
        given = self._given
        found = {role: position for role, name in given.items() if (position := position_of(name, names)) is not None}
        taken = {*found.values(), *(position_of(name, names) for name in (*self.ignore, *self.keep, *self.kinds))}
        for role in (role for role in ROLES if role not in given):
            usual = [at for name in _usual_names(role) for at in range(len(names)) if plain[at] == name]
            if usual := [at for at in usual if at not in taken]:
                # "label" itself settles the matter, but "class" beside "y" does not.
                if len(usual) > 1 and (plain[usual[0]] != role or plain[usual[1]] == role):
                    if self.predicting and role in ("label", "group"):
                        continue
                    choices = listing(repr(names[at]) for at in usual)
                    raise DataError(f"The {role} could be any of {choices}. Say which with --{role}.")
                found[role] = usual[0]
        return found

    def check_found(self, found: Sequence[str], names: Sequence[str], place: str) -> None:
        """Refuse an option that names a column which the data lacks."""
        absent = [(role, name) for role, name in self._given.items() if role not in found]
        for role, name in absent + [("image", name) for name in self.images[1:] if position_of(name, names) is None]:
            raise DataError(f"There is no {name!r} in {place} to take the {role} from. {suggestion(name, names)}")


def trained_columns(view: str, kinds: Sequence[InputKind]) -> dict[str, InputKind]:
    """The columns that a trained view reads, with their kinds. A list of texts or files goes by the view's name."""
    columns = {name: kind for kind in kinds for name in kind.columns_ or ()}
    columns |= {name: own for kind in kinds for name, own in kind.column_kinds.items()}
    return columns if columns or kinds[0].numeric or view == ONLY_VIEW else {view: kinds[0]}


def reads_files_alone(kinds: Sequence[InputKind]) -> bool:
    """Whether a trained view could be given as bare files."""
    return len(kinds) == 1 and bool(kinds[0].suffixes or kinds[0].holds == "any")


def _usual_names(role: str) -> Sequence[str]:
    """A column of files may also be named after what any installed kind of file holds, as "image" is."""
    own = [f"{kind.holds}{end}" for kind in file_kinds() for end in ("", "path")] if role == "image" else []
    return list(dict.fromkeys([*_USUAL_NAMES[role], *own]))


def plain_name(name: str) -> str:
    """A name without the case, spaces and underscores that vary from one export to the next."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFC", name)).casefold()


def names_a_role(name: str) -> bool:
    return any(plain_name(name) in usual for usual in _USUAL_NAMES.values())


def position_of(column: str, names: Sequence[str]) -> int | None:
    if column in names:
        return names.index(column)
    if plain_name(column) in (plain := [plain_name(name) for name in names]):
        return plain.index(plain_name(column))
    if re.fullmatch(r"-?\d+", column) and -len(names) <= int(column) < len(names):
        return int(column) % len(names)
    return None


@attrs.frozen(eq=False)
class Dataset:
    """What `fit`, `predict` and `evaluate` take, read from files."""

    data: Views
    ids: list[str]
    """Each sample as the user knows it: its id, its file's path, or its row, counting from 1."""
    labels: Array | None = None
    groups: Array | None = None
    test: Dataset | None = None
    """The samples that the files set aside for testing."""
    roles: Mapping[str, str] = attrs.Factory(dict)
    """The column or array that gave the labels, the ids and so on."""

    @classmethod
    def of_files(cls, paths: Sequence[Any], labels: Sequence[str] | None = None) -> Dataset:
        return cls(Views({ONLY_VIEW: list(paths)}), list(map(str, paths)), None if labels is None else np.array(labels))

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Array) -> Dataset:
        """Some samples, by mask or positions."""
        labels, groups = (None if values is None else values[rows] for values in (self.labels, self.groups))
        ids = [self.ids[row] for row in np.arange(len(self))[rows]]
        return attrs.evolve(self, data=self.data[rows], ids=ids, labels=labels, groups=groups)

    def without(self, unwanted: Array, reason: str) -> Dataset:
        """The samples outside a mask. The others are named in a warning."""
        if unwanted.all():
            raise DataError(f"All of the samples {reason}.")
        if not unwanted.any():
            return self
        warn(f"These samples {reason}, and are left out: {listing(self.take(unwanted).ids)}.")
        return self.take(~unwanted)
