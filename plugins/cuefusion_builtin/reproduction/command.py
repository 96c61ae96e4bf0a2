"""`cuefusion reproduce`."""

import os
from pathlib import Path

import click

from cuefusion.api import DataError, check_writable, heavy_work, listing, print_columns, protect, working
from cuefusion_builtin.reproduction.filipovych_ribeiro import Figure3
from cuefusion_builtin.reproduction.nilsback_caputo import NilsbackCaputo
from cuefusion_builtin.reproduction.table import Table

# For each table, the folder in DATA that it reads.
_TABLES = {
    "1": "coil-100",
    "2": "coil-100",
    "3": "caltech/objects",
    "4": "eth-80/images",
    "5": "caltech/objects",
    "figure-3": "caltech/background",
}


def _files_under(folder: Path) -> list[Path]:
    return [Path(parent, name) for parent, _, names in os.walk(folder, followlinks=True) for name in names]


@click.command("reproduce")
@click.argument("data", type=click.Path(file_okay=False, path_type=Path))
@click.option("--table", "chosen", multiple=True, type=click.Choice(list(_TABLES)), help="Only this one. Repeatable.")
@click.option(
    "--chart",
    type=click.Path(dir_okay=False, path_type=Path),
    default="figure-3.png",
    show_default=True,
    help="Where Figure 3's chart goes.",
)
@heavy_work
def command(data: Path, chosen: tuple[str, ...], chart: Path) -> None:
    """Run the published experiments, and print our results beside the papers'.

    Tables 1 to 5 are Nilsback and Caputo's. DATA holds coil-100/ for Tables 1 and 2, caltech/objects/ for 3 and 5,
    and eth-80/images/ for 4. figure-3 is Filipovych and Ribeiro's, from caltech/objects/faces/ and
    caltech/background/.
    """

    def figure_3() -> Table:
        figure = Figure3.measure(data)
        figure.save_chart(chart)
        click.echo(f"Wrote {chart}.", err=True)
        return figure.table()

    names = [name for name in _TABLES if name in chosen or not chosen]
    if absent := sorted({_TABLES[name] for name in names if not (data / _TABLES[name]).is_dir()}):
        raise DataError(f"{data} lacks {listing(absent)}. Choose the tables that you have data for with --table.")
    if "figure-3" in names:
        # Not all of DATA, which may be the folder that holds the last run's chart.
        folders = {data / Path(name).parts[0] for name in _TABLES.values()}
        protect(file for folder in folders for file in _files_under(folder))
        check_writable(chart)
    paper = NilsbackCaputo(data)
    in_order = (paper.table_1, paper.table_2, paper.table_3, paper.table_4, paper.table_5, figure_3)
    makers = dict(zip(_TABLES, in_order, strict=True))
    for name in names:
        with working():
            table = makers[name]()
        click.echo(f"{table.title}\n")
        print_columns([table.header, *table.rows], indent="  ")
        click.echo("".join(f"\n  {note}" for note in table.notes) + "\n" * bool(table.notes))
