"""A socket on the loopback address, and the server that answers on it."""

import errno
import logging
import secrets
import socket
from wsgiref.types import WSGIApplication

from waitress.server import create_server

from guided_topics.core.checks import whole_number

from .guard import guarded

LARGEST_REQUEST = 1_000_000
_LOOPBACK = "127.0.0.1"


class Server:
    """Listens from the moment it is made. Port 0 stands for any free one."""

    def __init__(self, app: WSGIApplication, port: int = 0) -> None:
        listening = _listen(whole_number("--port", port, 0, 65535))
        port, token = listening.getsockname()[1], secrets.token_urlsafe(16)
        self.link = f"http://{_LOOPBACK}:{port}/{token}/"
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a short wait is no fault
        self._waitress = create_server(
            guarded(app, token, port),
            sockets=[listening],
            max_request_body_size=LARGEST_REQUEST,
            max_request_header_size=64_000,
        )

    def run(self) -> None:
        """Answer until Ctrl-C."""
        try:
            self._waitress.run()
        finally:
            self._waitress.close()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else "is not open to this user"
        raise ValueError(
            f"Port {port} {cause}. Pass another --port, or leave it out to get a free one."
        ) from None
