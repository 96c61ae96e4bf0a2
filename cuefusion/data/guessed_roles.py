"""Questions a column that has its role by name alone, where it could as well be a feature."""

import re

import pandas as pd

from cuefusion.data.dataset import Reading, plain_name
from cuefusion.data.tables import Table
from cuefusion.errors import DataError, warn
from cuefusion.samples.view import UNKNOWN

_CODE = re.compile(r"\S*\d\S*")
_FEWEST_GROUPS = 5


def check_guessed_roles(table: Table, reading: Reading, joined: bool) -> None:
    """A group on which visits are `joined` to their subjects is beyond doubt."""
    others = [plain_name(name) for at, name in enumerate(table.names) if at not in table.roles.values()]
    names = {role: table.names[at] for role, at in table.roles.items() if getattr(reading, role) is None}
    if "label" in names:
        _refuse_measurement(table, names["label"], others)
    if others and plain_name(name := names.get("label", "")) == "category":
        warn(
            f"In {table.path}, {name!r} is taken for the label. If it is a feature, name the label with --label. "
            f"If not, give --label {name}."
        )
    is_vague = plain_name(name := names.get("group", "")) in ("group", "subject")
    if is_vague and not joined and not _are_subjects(table.text("group")):
        warn(
            f"In {table.path}, {name!r} is taken for the group, which no fold splits. If it is a feature, give "
            f"--keep {name}. If not, give --group {name}."
        )


def _are_subjects(cells: list[str]) -> bool:
    """Codes such as s01 are. Words may be a school's subjects, and a few numbers the arms of a trial."""
    values = set(cells) - {""}
    return len(values) >= min(_FEWEST_GROUPS, len(cells)) and all(map(_CODE.fullmatch, values))


def _refuse_measurement(table: Table, name: str, others: list[str]) -> None:
    """A column named y or target may be a measurement, and then every value would become a class."""
    cells = pd.Series(table.text("label"), dtype=str)
    values = pd.to_numeric(cells[~cells.isin(UNKNOWN)].str.replace(",", "."), errors="coerce")
    if values.isna().any():
        return
    count = values.nunique()
    thin = count > len(values) / 3 and plain_name(name) not in ("label", "labels", "class")
    coordinate = plain_name(name) == "y" and "x" in others and len(others) > 1
    if coordinate or (count > 10 and (thin or (values % 1).any())):
        raise DataError(
            f"In {table.path}, {name!r} would be the label, but looks like a measurement, with {count} values in "
            f"{len(values)} rows. Name the column of labels with --label, or make this one a feature with --keep."
        )
