"""The argument and options that say what data to read, and how."""

from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

from cuefusion.cli.terminal import as_text

Command = Callable[..., None]


class _DataPath(click.Path):
    """A file or folder that exists, or a sheet of a workbook that does."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from cuefusion.data.formats import is_sheet

        return Path(value) if is_sheet(Path(value)) else super().convert(value, param, ctx)


_EXISTING = _DataPath(exists=True, path_type=Path)


def _as_views(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, list[str]]:
    views: dict[str, list[str]] = {}
    for value in values:
        name, _, columns = value.partition("=")
        if not name or not columns:
            raise click.BadParameter(f"{value!r} should look like gene=gene_* or shape=height,width or first=0:10")
        views.setdefault(name, []).extend(columns.split(","))
    return views


def _as_kinds(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs = [value.rpartition("=")[::2] for value in values]
    if not all(map(all, pairs)):
        raise click.BadParameter("it should look like zip=categories or note=text")
    return dict(pairs)


_FOR_ANY_DATA = {
    "id": click.option("--id", metavar="COLUMN", help="The column that names samples and joins tables."),
    "image": click.option(
        "--image", metavar="COLUMN", multiple=True, help="A column of image paths, relative to the table. Repeatable."
    ),
    "mask": click.option("--mask", metavar="COLUMN", help="The column of mask paths."),
    "encoding": click.option("--encoding", metavar="NAME", help="The tables' encoding, if it is not UTF-8."),
    "decimal": click.option("--decimal", type=click.Choice(".,"), help="The decimal mark, where it is in doubt."),
    "value_range": click.option(
        "--value-range", type=(float, float), metavar="BLACK WHITE", help="For images of more than 8 bits."
    ),
}
_FOR_TRAINING = {
    "label": click.option("--label", metavar="COLUMN", help="The column of labels, by name; -1 is the last."),
    "group": click.option("--group", metavar="COLUMN", help="The column of groups, which no fold splits."),
    "views": click.option(
        "--view",
        "views",
        metavar="NAME=COLUMNS",
        multiple=True,
        callback=_as_views,
        help="A view made of some columns: names, patterns such as gene_*, or ranges such as 0:10. Repeatable.",
    ),
    "ignore": click.option("--ignore", metavar="COLUMN", multiple=True, help="A column to leave out. Repeatable."),
    "keep": click.option(
        "--keep",
        metavar="COLUMN",
        multiple=True,
        help="A feature that only looks like an id, a group or a label. Repeatable.",
    ),
    "kinds": click.option(
        "--kind",
        "kinds",
        metavar="COLUMN=KIND",
        multiple=True,
        callback=_as_kinds,
        help="What a column is: numbers, categories, dates, text, image or id. Repeatable.",
    ),
    **_FOR_ANY_DATA,
    "test": click.option("--test", multiple=True, type=_EXISTING, help="Labelled data to test on."),
    "skip_unreadable": click.option("--skip-unreadable", is_flag=True, help="Go on without unreadable images."),
}


def labelled_data(command: Command) -> Command:
    """Add DATA and its options. The command gets `read_data`, which is `read_dataset` with all of them filled in."""

    def read(data: tuple[Path, ...], scored_by: Any = None, **options: Any) -> Any:
        from cuefusion.data.datasets import read_cohort, read_dataset

        if scored_by is None:
            dataset = read_dataset(data, **options)
        else:
            dataset = read_cohort(data, scored_by.kinds, scored_by.classes, **options)
        roles = [f"the {role} from {repr(name) if name else 'the row names'}" for role, name in dataset.roles.items()]
        if roles:
            click.echo(as_text(f"Taking {', '.join(roles)}."), err=True)
        return dataset

    return click.argument("data", nargs=-1, required=True, type=_EXISTING)(_passing(read, _FOR_TRAINING, command))


def new_data(command: Command) -> Command:
    """Add INPUT and its options. The command gets `read_data`, which takes a model's kinds of input."""

    def read(data: tuple[Path, ...], kinds: Any, **options: Any) -> Any:
        from cuefusion.data.datasets import read_inputs

        return read_inputs(data, kinds, **options)

    argument = click.argument("data", metavar="INPUT...", nargs=-1, required=True, type=click.Path(path_type=Path))
    return argument(_passing(read, _FOR_ANY_DATA, command))


def _passing(read: Callable[..., Any], options: dict[str, Any], command: Command) -> Command:
    @wraps(command)
    def run(*, data: tuple[Path, ...], **others: Any) -> None:
        given = {name: value for name in options if (value := others.pop(name))}
        command(read_data=partial(read, data, **given), **others)

    for option in reversed(options.values()):
        run = option(run)
    return run
