"""`tarsus report`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tarsus.cli import options
from tarsus.cli.console import counted, print_fields, print_json
from tarsus.errors import TarsusError
from tarsus.user_paths import refuse_to_overwrite

if TYPE_CHECKING:
    from tarsus.studies.identification.comparing.against import Overlay

_LISTED = 40


def report(
    run: options.RunArgument,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The page to write. Default: beside RUN, as .html.")
    ] = None,
    against: Annotated[
        Path | None,
        typer.Option(metavar="LOG", help="A measured log (a table or a bag) to compare with the run."),
    ] = None,
    offset: Annotated[
        str | None,
        typer.Option(metavar="S", help="The log's time at the run's time zero. Default: estimated."),
    ] = None,
    pairs: options.ColumnMap = None,
    json: options.Json = False,
) -> None:
    """Write a recording's report: one HTML file that works offline."""
    if against is None and (pairs or offset is not None):
        raise TarsusError(
            "This option is for a log. Give the log with --against.", "--map" if pairs else "--offset"
        )

    from tarsus.api.report import report_figures, run_report
    from tarsus.formats.logs import parse_mapping
    from tarsus.recording.recording import Recording

    mapping = parse_mapping(pairs or ())
    recording, page = Recording.load(run), out or run.with_suffix(".html")
    refuse_to_overwrite(page, run, against or run)
    overlay = run_report(recording, page, against, mapping, offset)
    if json:
        print_json({"page": str(page), "report": str(page)} | report_figures(recording, overlay))
        return
    if overlay:
        _print_overlay(overlay)
    print(f"Wrote {page}. Open it in a browser.")


def _print_overlay(overlay: "Overlay") -> None:
    print(overlay.description)
    rows = [
        (name, f"{found.rms:10.4g} {found.peak:10.4g} {found.bias:10.4g}  {found.target.unit}")
        for name, found in overlay.channels.items()
    ]
    print_fields([("channel", f"{'RMS':>10} {'peak':>10} {'bias':>10}"), *rows])
    if overlay.unmatched:
        print(f"Left out, {counted(len(overlay.unmatched), 'column')} (--map COLUMN=CHANNEL names one):")
        print_fields(list(overlay.unmatched.items())[:_LISTED])
        if len(overlay.unmatched) > _LISTED:
            print(f"  ... (tarsus check {overlay.log} lists all)")
