"""The `tarsus` command, built with Typer.

Each subcommand has one thin module, which parses the options, calls the library and prints the result. It
imports the library only when it runs, so that `--help` is fast. Read `options` (the shared options) and
`console` (printing) first, then `run`. `studies/` and `friction/` hold more subcommands. This module
registers them all, and turns errors and signals into exit codes.
"""

import atexit
import gc
import io
import os
import signal
import sys
import threading
import warnings
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from tarsus.cli import beam, check, export, friction, hardware, new, pad, report, run, view
from tarsus.cli.studies import compare, excite, identify, margins, optimize, size, sweep, train
from tarsus.errors import SimulationError, TarsusError, TarsusWarning, located
from tarsus.version import __version__


class _Tarsus(TyperGroup):
    def invoke(self, context: Any) -> Any:
        """Report a value that the option parser rejects in the same form as any other error."""
        try:
            return super().invoke(context)
        except typer.BadParameter as error:
            if not (error.message and error.param and error.ctx):  # a missing argument: show the usage
                raise
            cure = f"See {error.ctx.command_path} --help."
            raise TarsusError(f"{error.message.rstrip('.')}. {cure}", error.param.opts[0]) from None


app = typer.Typer(
    cls=_Tarsus,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    run.run,
    check.check,
    new.new,
    hardware.hardware,
    report.report,
    view.view,
    export.export,
    train.train,
    compare.compare,
    margins.margins,
    size.size,
    pad.pad,
    optimize.optimize,
    identify.identify,
    excite.excite,
    sweep.sweep,
):
    app.command()(command)
app.add_typer(beam.app, name="beam")
app.add_typer(friction.app, name="friction")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"tarsus {__version__}")
        raise typer.Exit


@app.callback()
def _tarsus(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Simulate legged robots as the hardware really is.

    Try `tarsus run biped`, then `tarsus report run.h5`.
    """


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"warning: {message}", file=sys.stderr)


def _abandon_compiler() -> None:
    """Exit at once if a kernel is being compiled. A normal exit would wait for LLVM, or free its memory."""
    if any(thread.name == "tarsus-compiler" for thread in threading.enumerate()):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(130)


def _as_option(where: str) -> str:
    """Name the option that the user typed (`--control-rate`), where an error names a Python argument."""
    option = "--" + where.replace("_", "-").replace(" ", "-")
    return option if where and any(word.partition("=")[0] == option for word in sys.argv) else where


def _end_on_signals_as_on_ctrl_c() -> None:
    """Treat SIGTERM and SIGHUP like Ctrl-C, so that recordings are closed and results are written."""
    terminals = [descriptor for descriptor in (1, 2) if os.isatty(descriptor)]

    def interrupt(*_: object) -> None:
        if not isinstance(sys.exception(), KeyboardInterrupt):  # a second signal must not stop the cleanup
            raise KeyboardInterrupt

    def hang_up(*_: object) -> None:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # the shell and the terminal each send one
        for descriptor in terminals:  # writing to a terminal that has gone would raise
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        interrupt()

    signal.signal(signal.SIGTERM, interrupt)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, hang_up)


def main() -> None:
    """Bad input exits with 2, a failed simulation with 1, an interruption with 130."""
    _end_on_signals_as_on_ctrl_c()
    gc.set_threshold(500_000)  # most objects come from imports and never die, so collect rarely
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a pipe on Windows has no μ
    with warnings.catch_warnings():
        warnings.simplefilter("default", TarsusWarning)
        warnings.showwarning = _show_warning
        try:
            app(prog_name="tarsus")
        except TarsusError as error:
            print(f"error: {located(error.message, _as_option(error.where))}", file=sys.stderr)
            sys.exit(1 if isinstance(error, SimulationError) else 2)
        except SystemExit as end:
            if end.code == 130:
                _abandon_compiler()
            raise
