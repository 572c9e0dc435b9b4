"""A viser server that only this computer can reach."""

import io
import socket
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

import viser

HOST = "127.0.0.1"


class _PrivateServer(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """Any page may ask for a tunnel to the internet, even without the button. It gets none."""


@contextmanager
def serving(port: int) -> Iterator[viser.ViserServer]:
    """On any free port if this one is taken."""
    with redirect_stdout(io.StringIO()):  # viser's greeting and farewell are no results
        server = _PrivateServer(HOST, port if _is_free(port) else 0, label="Tarsus", verbose=False)
    try:
        server.gui.configure_theme(show_logo=False, show_share_button=False)
        server.gui.main_panel.dock_right()
        yield server
    finally:
        with redirect_stdout(io.StringIO()):
            server.stop()


def _is_free(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return False
    return True
