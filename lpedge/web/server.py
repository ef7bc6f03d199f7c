"""Cheroot, CherryPy's threaded server, around the application."""

import contextlib
import logging
import socket
import ssl
from collections.abc import Iterable, Iterator
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import cv2
from cheroot.server import HTTPConnection
from cheroot.ssl.builtin import BuiltinSSLAdapter
from cheroot.wsgi import Server

from lpedge.errors import LpedgeError
from lpedge.service.config import Config, WebSettings
from lpedge.web.app import create_app
from lpedge.web.pages.importing import LARGEST_REQUEST

THREADS = 24  # a browser opens up to six connections, and each may hold a thread until it speaks
PATIENCE_S = 10  # with a client that has fallen silent
LARGEST_HEADERS = 32 * 1024


@contextlib.contextmanager
def listening(config: Config) -> Iterator[Server]:
    """A bound server; call its `serve`. Ctrl-C ends the block quietly."""
    web = config.web
    cv2.setNumThreads(1)  # the other cores are the gate's
    logging.basicConfig(format="%(message)s")
    app = create_app(config)
    for name in app.jinja_env.list_templates():  # compiled now, so that the first visitor does not wait
        app.jinja_env.get_template(name)
    server = Server(
        (web.host, web.port), _drained(app), THREADS, request_queue_size=64, timeout=PATIENCE_S, shutdown_timeout=2
    )
    server.software = server.version = "lpedge"
    server.max_request_header_size, server.max_request_body_size = LARGEST_HEADERS, LARGEST_REQUEST
    server.keep_alive_conn_limit = 64
    if web.cert_file:
        server.ssl_adapter, server.ConnectionClass = _tls(web), _TlsConnection
    try:
        server.prepare()
    except OSError as error:
        raise LpedgeError(
            f'[web] listen = "{web.listen}": {error}. Use an address of this box and a port that is free.'
        ) from None
    try:
        with contextlib.suppress(KeyboardInterrupt):
            yield server
    finally:
        server.stop()


def _tls(web: WebSettings) -> BuiltinSSLAdapter:
    try:
        return _DeferredHandshake(web.cert_file, web.key_file, private_key_password="")  # so that it never prompts
    except OSError as error:
        raise LpedgeError(
            f'[web] cert_file = "{web.cert_file}", key_file = "{web.key_file}": {error.strerror}. '
            "Name a PEM certificate and its unencrypted key, both readable by this user."
        ) from None


class _DeferredHandshake(BuiltinSSLAdapter):
    """Cheroot shakes hands on its one accepting thread, where a phone at the edge of reception stalls everyone."""

    def wrap(self, sock: socket.socket) -> tuple[ssl.SSLSocket, dict[str, str]]:
        wrapped = self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False)
        return wrapped, {"wsgi.url_scheme": "https", "HTTPS": "on"}


class _TlsConnection(HTTPConnection):
    socket: Any

    def communicate(self) -> bool:
        try:
            if self.socket.version() is None:
                self.socket.do_handshake()
        except OSError:  # plain HTTP, silence, or a browser that has yet to accept the certificate
            return False
        return super().communicate()


def _drained(application: WSGIApplication) -> WSGIApplication:
    """Discards a refused upload piece by piece. Cheroot would read it into memory whole."""

    def answer(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        response = application(environ, start_response)
        while environ.get("CONTENT_LENGTH") and environ["wsgi.input"].read(65536):
            pass
        return response

    return answer
