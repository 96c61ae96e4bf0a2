"""`cuefusion reproduce`."""

from pathlib import Path

import click

from cuefusion.cli.options import heavy_work
from cuefusion.cli.terminal import print_columns, working

# For each table, the folder in DATA that it reads.
_TABLES = {"1": "coil-100", "2": "coil-100", "3": "caltech/objects", "4": "eth-80/images", "5": "caltech/objects"}


@click.command("reproduce")
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--table", "chosen", multiple=True, type=click.Choice(list(_TABLES)), help="Only this one. Repeatable.")
@heavy_work
def command(data: Path, chosen: tuple[str, ...]) -> None:
    """Run the published experiments, and print our results beside the papers'.

    Tables 1 to 5 are Nilsback and Caputo's. DATA holds coil-100/ for Tables 1 and 2, caltech/objects/ for 3 and 5,
    and eth-80/images/ for 4.
    """
    from cuefusion.errors import DataError, listing
    from cuefusion.reproduction.nilsback_caputo import NilsbackCaputo

    names = [name for name in _TABLES if name in chosen or not chosen]
    if absent := sorted({_TABLES[name] for name in names if not (data / _TABLES[name]).is_dir()}):
        raise DataError(f"{data} lacks {listing(absent)}. Choose the tables that you have data for with --table.")
    paper = NilsbackCaputo(data)
    makers = {"1": paper.table_1, "2": paper.table_2, "3": paper.table_3, "4": paper.table_4, "5": paper.table_5}
    for name in names:
        with working():
            table = makers[name]()
        click.echo(f"{table.title}\n")
        print_columns([table.header, *table.rows], indent="  ")
        click.echo("".join(f"\n  {note}" for note in table.notes) + "\n" * bool(table.notes))
