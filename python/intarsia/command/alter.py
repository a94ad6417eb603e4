"""`intarsia alter`."""

import click

from intarsia.command.help_pages import command
from intarsia.command.options import pairs_option, report_options, table_argument
from intarsia.command.outcome import say_done
from intarsia.command.places import open_table
from intarsia.command.terminal import print_json


@command(short_help="Change a table's columns, properties or tags.")
@table_argument
@pairs_option("--add", metavar="COLUMN=TYPE", help="A new column, which is null in the old rows.")
@pairs_option("--rename", metavar="OLD=NEW", help="Give a column another name.")
@click.option("--drop", metavar="COLUMN", multiple=True, help="Only older versions will have it.")
@click.option("--optional", metavar="COLUMN", multiple=True, help="Let a column hold nulls.")
@pairs_option("--describe", metavar="COLUMN=TEXT", help="Say what a column holds.")
@pairs_option("--retype", metavar="COLUMN=TYPE", help="Convert a column, if no value is lost.")
@pairs_option("--property", "properties", metavar="KEY=VALUE", help="Set a table property.")
@click.option("--unset-property", "unset", metavar="KEY", multiple=True, help="Remove one.")
@click.option("--tag", metavar="NAME", help="Name the current rows, and keep them from expiry.")
@click.option("--drop-tag", metavar="NAME", help="Remove a tag.")
@report_options
def alter(
    table: str,
    add: dict[str, str],
    rename: dict[str, str],
    drop: tuple[str, ...],
    optional: tuple[str, ...],
    describe: dict[str, str],
    retype: dict[str, str],
    properties: dict[str, str],
    unset: tuple[str, ...],
    tag: str | None,
    drop_tag: str | None,
    as_json: bool,
) -> None:
    """Change a table's columns, properties or tags, in one commit.

    --drop, --rename, --optional, --add and --describe may be repeated and combined, and apply in
    that order. The types are string, long, int, double, float, boolean, date, time, timestamp,
    timestamptz, decimal(P,S), binary, uuid and list<TYPE>.

    \b
    Examples:
      intarsia alter air.weather --add checked=boolean --rename temp=temp_f
      intarsia alter air.weather --retype wind_dir=double
      intarsia alter air.weather --tag before-cleanup
    """
    from intarsia.command.type_names import parse_columns

    edits_columns = any([add, rename, drop, optional, describe])
    commits = [edits_columns, bool(properties or unset), tag is not None, drop_tag is not None]
    if sum(commits) + len(retype) != 1:
        raise click.UsageError(
            "Give one kind of change: columns, one --retype, properties, --tag or --drop-tag."
        )
    added, retyped = parse_columns(add), parse_columns(retype)
    handle = open_table(table)
    if edits_columns:
        update = handle.update_schema()
        for name in drop:
            update.drop_column(name)
        for name, new_name in rename.items():
            update.rename_column(name, new_name)
        for name in optional:
            update.make_optional(name)
        for field in added:
            update.add_column(field.name, field.type)
        for name, text in describe.items():
            update.describe_column(name, text)
        update.commit()
    elif retype:
        handle.retype_column(retyped.names[0], retyped.types[0])
    elif tag is not None:
        handle.tag(tag)
    elif drop_tag is not None:
        handle.drop_tag(drop_tag)
    else:
        handle.set_properties(dict.fromkeys(unset) | properties)

    if as_json:
        print_json({"committed_version": handle.version()})
    else:
        say_done(f"Altered {table}", handle)
