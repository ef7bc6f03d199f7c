"""The real command on a real port."""

import http.client
import socket
import ssl
import subprocess

import pytest
from click.testing import CliRunner

from lpedge.cli import main
from lpedge.service.config import load_config
from lpedge.web.pages.importing import LARGEST_REQUEST
from lpedge.web.server import PATIENCE_S
from tests.web.support import PASSWORD, free_port, serving

FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def answer(connection, *request):
    connection.request(*request)
    response = connection.getresponse()
    response.read()
    return response


def test_tls_serves_on_beside_silent_and_plain_clients_and_refuses_a_huge_upload_unread(box):
    make_certificate = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lpedge"
    files = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(f"{make_certificate} {files}".split(), cwd=box.folder, check=True, capture_output=True)
    address = "127.0.0.1", free_port()
    box.configure(web={"listen": "{}:{}".format(*address), "cert_file": "cert.pem", "key_file": "key.pem"})
    trusting = ssl.create_default_context(cafile=box.folder / "cert.pem")
    with serving(box.path) as url, socket.create_connection(address) as silent:
        assert url.startswith("https://")
        with pytest.raises((OSError, http.client.HTTPException)):
            answer(http.client.HTTPConnection(*address, timeout=2 * PATIENCE_S), "GET", "/login")

        browser = http.client.HTTPSConnection(*address, context=trusting, timeout=2 * PATIENCE_S)
        assert answer(browser, "POST", "/plates/import", b"x" * 1_000_000, FORM).status == 303
        cookie = answer(browser, "POST", "/login", f"password={PASSWORD}", FORM).getheader("Set-Cookie")
        assert "Secure" in cookie and "HttpOnly" in cookie
        assert answer(browser, "GET", "/plates", None, {"Cookie": cookie.partition(";")[0]}).status == 200
        assert answer(browser, "POST", "/plates/import", None, {"Content-Length": LARGEST_REQUEST + 1}).status == 413
        with pytest.raises(BlockingIOError):  # so all that was answered without first giving up on this one
            silent.recv(1, socket.MSG_DONTWAIT)


def test_it_listens_on_loopback_unless_told_otherwise(box):
    assert load_config(box.path).web.host == "127.0.0.1"


def test_a_taken_port_or_a_bad_certificate_is_named(box):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen = {"listen": f"127.0.0.1:{taken.getsockname()[1]}"}
        for web, complaint in (
            (listen, "already in use"),
            (listen | {"cert_file": "none.pem", "key_file": "none.pem"}, "No such file"),
            (listen | {"cert_file": "lpedge.toml", "key_file": "lpedge.toml"}, "PEM certificate"),
        ):
            box.configure(web=web)
            result = CliRunner().invoke(main, ["web", "--config", str(box.path)], catch_exceptions=False)
            assert result.exit_code == 1 and "[web]" in result.output and complaint in result.output


def test_without_the_extra_the_command_says_what_to_install(box, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    assert "pip install '.[web]'" in CliRunner().invoke(main, ["web", "--config", str(box.path)]).output
