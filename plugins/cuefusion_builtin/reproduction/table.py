"""What an experiment gives."""

import attrs


@attrs.frozen
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = attrs.Factory(list)
