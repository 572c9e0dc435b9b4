"""`tarsus friction`: one module for each subcommand."""

import typer

from tarsus.cli.friction import encoder, extract, plot, synthesize, train

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Learn friction from pushes and scans.")
for command in (
    extract.extract,
    train.train,
    plot.plot,
    synthesize.synthesize,
    encoder.encoder,
):
    app.command()(command)
