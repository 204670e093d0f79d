"""All the commands, in the order of the help. Each returns its exit status."""

import typer

from segment.cli import checking, comparing, editing, mapping, teaching

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)

app.command()(mapping.fit)
app.command()(mapping.apply)
app.command()(editing.relabel)
app.command()(teaching.ask)
app.command()(teaching.teach)
app.command()(teaching.split)
app.command()(teaching.edit)
app.command()(comparing.change)
app.command()(checking.check_points)
app.command()(checking.assess)
