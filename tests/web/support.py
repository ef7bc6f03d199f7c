"""The page of a box under test: through Flask's test client, or as the real command."""

import contextlib
import html
import re
import socket
import subprocess
import sys

from werkzeug.security import generate_password_hash

from lpedge.service.config import load_config
from lpedge.web import password
from lpedge.web.app import create_app
from tests.outputs.helpers import PATIENCE, wait_until

PASSWORD = "open the gate"


def set_password(box):
    """With a cheap hash, since nearly every test signs in."""
    (box.state_dir / password.FILE_NAME).write_text(generate_password_hash(PASSWORD, "scrypt:1024:1:1"))


def value_of(name, response):
    return html.unescape(re.search(rf'name="{name}"[^>]* value="([^"]*)"', response.text)[1])


def mistakes(response):
    """By the field that each stands beside."""
    return {name: html.unescape(text) for name, text in re.findall(r'id="(\w+)-mistake"[^>]*>([^<]+)', response.text)}


def words(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


class Visitor:
    def __init__(self, box, app=None, address="192.0.2.7"):
        self.app = app or create_app(load_config(box.path))
        self.site = self.app.extensions["lpedge"]
        self.client = self.app.test_client()
        self.client.environ_base["REMOTE_ADDR"] = address
        self.token = ""

    def signed_in(self):
        assert self.client.post("/login", data={"password": PASSWORD}).status_code == 303
        self.token = value_of("token", self.get("/password"))
        return self

    def get(self, path, **query):
        self.site.forget_status()
        return self.client.get(path, query_string=query or None, follow_redirects=True)

    def post(self, path, **form):
        return self.client.post(path, data={"token": self.token} | form, follow_redirects=True)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def serving(config_path):
    """Runs `lpedge web`, and gives its address. It must stop in order, having printed no traceback."""
    command = [sys.executable, "-m", "lpedge", "web", "--config", config_path]
    journal = config_path.with_name("web-journal")  # a pipe could fill up, or keep its reader waiting for ever
    with journal.open("w") as file, subprocess.Popen(command, stderr=file) as process:
        try:
            wait_until(lambda: "\n" in journal.read_text() or process.poll() is not None, 3 * PATIENCE)
            first_line = journal.read_text().partition("\n")[0]
            assert first_line.startswith("Serving on "), journal.read_text()
            yield first_line.split()[-1]
            process.terminate()
            process.wait(PATIENCE)
        finally:
            process.kill()
    assert process.returncode == 0 and "Traceback" not in journal.read_text(), journal.read_text()
