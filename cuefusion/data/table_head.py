"""What a table's header and first rows tell of its columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import zip_longest
from pathlib import Path

import attrs

from cuefusion.contracts.component import resolve
from cuefusion.contracts.input_kind import InputKind
from cuefusion.data.cells import Delimited
from cuefusion.data.dataset import Reading, names_a_role, plain_name, position_of
from cuefusion.data.folders import is_sample
from cuefusion.data.formats import file_of, stem_of
from cuefusion.data.listed_files import ListedFiles
from cuefusion.data.spelling import BLANKS, made_unique, tidy
from cuefusion.data.typed_cells import Typed
from cuefusion.errors import DataError
from cuefusion.samples.columns import columns_matching
from cuefusion.samples.numerals import PADDED, decimal_mark, is_number

_CELLS_SAMPLED = 20_000
_PLAIN, _NO_THOUSANDS = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d+)?"), re.compile(r"\.(\d\d?|\d{4,})\b")
_VAGUE = ("path", "file")


def _shown_mark(cells: list[str]) -> str | None:
    """The decimal mark of cells that are all numbers. Most columns are plain, and need no parsing for that."""
    text = " ".join(cells)
    if "." not in text and "," not in text:
        return None
    if all(map(_PLAIN.fullmatch, cells)) and _NO_THOUSANDS.search(text):
        return "."
    return decimal_mark(cells)[0] if all(map(is_number, cells)) else None


class TableHead:
    """The names, roles and likely contents of a table's columns."""

    def __init__(self, body: Delimited | Typed, reading: Reading, trained: Mapping[str, InputKind]) -> None:
        """`trained` has the kinds of the columns that a model needs, so that they are read as in its training."""
        self.body, self.path, self.stem, self._reading = body, body.path, stem_of(body.path), reading
        self._listed = ListedFiles(file_of(self.path).parent)
        self.names = made_unique(header := list(map(tidy, body.header)))
        features = [name for name, kind in trained.items() if not kind.suffixes and names_a_role(name)]
        try:
            self.roles = attrs.evolve(reading, keep=[*reading.keep, *features]).roles(header)
        except DataError as error:
            raise DataError(f"Cannot read {self.path}: {error}") from error
        self.stated = {at: name for pattern, name in reading.kinds.items() for at in self.matching([pattern])}
        self._known = {at: trained[name] for name, at in self.by_name(trained).items()}
        marks = {
            **reading.decimals,
            **{name: kind.decimals[name] for name, kind in trained.items() if name in kind.decimals},
        }
        self._trained_marks = {at: marks[name] for name, at in self.by_name(marks).items()}
        self._is_new = bool(trained)
        self._known |= {at: resolve("input", name) for at, name in self.stated.items()}
        self.named_files = [at for name in reading.images if (at := position_of(name, header)) is not None]
        if not header[0] and 0 not in self.roles.values():
            self.roles.setdefault("id", 0)  # pandas and R write row names under an empty heading.
        self.file_columns = self._find_files()
        claimed = {*self.roles.values(), *self._known, *self.file_columns}
        if body.index and 0 not in {*claimed, *self.matching([*reading.keep, *reading.ignore])}:
            self.roles.setdefault("id", 0)

    def by_name(self, names: Collection[str]) -> dict[str, int]:
        """Where those of these columns are that the table has."""
        positions = {plain_name(name): at for at, name in enumerate(self.names if names else ())}
        positions |= {name: at for at, name in enumerate(self.names)}
        return {name: at for name in names if (at := positions.get(name, positions.get(plain_name(name)))) is not None}

    def matching(self, patterns: Sequence[str]) -> list[int]:
        """The columns that names, patterns or ranges stand for."""
        found = [
            columns_matching(pattern, self.names)
            or [at for at, name in enumerate(self.names) if fnmatchcase(plain_name(name), plain_name(pattern))]
            for pattern in patterns
        ]
        return list(dict.fromkeys(column for columns in found for column in columns))

    def _find_files(self) -> list[int]:
        """The columns that name files. Unless one has the role of the image, the first that could takes it."""
        if (image := self.roles.get("image")) is not None and self._is_no_file(image):
            del self.roles["image"]
        taken = {*self.roles.values(), *self._known, *self.matching(self._reading.ignore)}
        guessed = [
            at
            for at, cells in enumerate(self._first_cells)
            if at not in taken and cells and "." in cells[0][-6:] and all(is_sample(Path(cell)) for cell in cells)
        ]
        if "image" not in self.roles and not self._reading.images:
            is_manifest = not any(is_number(cell) for at in self._features for cell in self._first_cells[at])
            for at in (at for at in guessed if is_manifest or (not self._reading.views and self.has_files(at))):
                self.roles.setdefault("image", at)
        if "image" not in self.roles and self._reading.mask is None:
            self.roles.pop("mask", None)
        known = [at for at, kind in self._known.items() if kind.suffixes]
        return sorted(
            {*guessed, *known, *self.named_files, *(at for role, at in self.roles.items() if role == "image")}
        )

    @cached_property
    def _first_cells(self) -> list[list[str]]:
        """For each column, those of its first cells that are not blank."""
        rows = self.body.first_rows[: max(2, _CELLS_SAMPLED // len(self.names))]
        columns = zip_longest(self.names, *rows, fillvalue="")
        return [[text for cell in cells if (text := cell.strip()) not in BLANKS] for _, *cells in columns]

    def _is_no_file(self, column: int) -> bool:
        """A column that is only called "path" or "file" may hold pages of a site, or case numbers."""
        is_vague = self.names[column].lower() in _VAGUE and not self._reading.images and self._first_cells[column]
        return (
            bool(is_vague)
            and not any(map(is_sample, map(Path, self._first_cells[column])))
            and not self._listed.has_any(self._first_cells[column], below=False)
        )

    def id_of_files(self) -> str | None:
        """The only column besides the label and the group, if it holds ids that are the names of files."""
        others = set(range(len(self.names))) - {self.roles.get(role) for role in ("label", "group")}
        if len(others) != 1 or self.file_columns or self._known or self._reading.images or self._reading.id:
            return None
        name, cells = self.names[at := others.pop()], self._first_cells[at]
        is_id = at == self.roles.get("id") or plain_name(name).endswith(("id", "name"))
        return name if is_id and cells and all(self._listed.has_any([cell]) for cell in cells) else None

    def has_files(self, column: int) -> bool:
        """Whether any of the first files that a column names is there."""
        return self._listed.has_any(self._first_cells[column])

    @cached_property
    def _verbatim(self) -> set[int]:
        """The columns that are no numbers however they look. Leading zeros mark a code, such as a postcode."""
        padded = {at for at, cells in enumerate(self._first_cells) if any(map(PADDED.fullmatch, cells))}
        return ({*padded, *self.body.categorical} - set(self._known)) | self._stated_text | set(self.file_columns)

    @cached_property
    def _first_marks(self) -> dict[int, str]:
        """The marks that the first rows show, in the columns of nothing but numbers that may be read."""
        columns = ((at, self._first_cells[at]) for at in self._witnesses if at not in self.body.numeric)
        return {at: mark for at, cells in columns if (mark := _shown_mark(cells))}

    @cached_property
    def _plain_mark(self) -> str:
        """The mark of most columns, with which pandas parses plain numbers far faster than `parse_number`."""
        counts = Counter(self._first_marks.values())
        return self._reading.decimal or ("," if counts[","] > counts["."] else ".")

    @cached_property
    def _witnesses(self) -> set[int]:
        """The columns whose mark says something of the others'. Those that a model does not read have no say."""
        features = set(self._features) - set(self.matching(self._reading.ignore))
        return features & set(self._known) if self._is_new else features

    @property
    def _stated_text(self) -> set[int]:
        return {at for at, kind in self._known.items() if not kind.numeric}

    @property
    def _features(self) -> list[int]:
        others = {*self.roles.values(), *self._stated_text}
        return [at for at in range(len(self.names)) if at not in others]
