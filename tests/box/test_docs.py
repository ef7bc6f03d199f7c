"""Follows docs/install.md and docs/operating.md, command by command.

`systemctl` acts on a service in a thread. `make` would change this machine, so here its commands are only checked
against the Makefile; `make test-systemd` runs them.
"""

import contextlib
import re
import shlex
import subprocess
import tomllib
from pathlib import Path

import pytest
import tomlkit

from lpedge.service.doctor import libraries
from tests.box.commands import invoke
from tests.outputs.cable import WaveshareBoard
from tests.outputs.helpers import wait_until
from tests.service.box import CAMERA
from tests.service.tags import FIRST, LISTED

ROOT = Path(__file__).parents[2]
INSTALL, OPERATING = ((ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("install.md", "operating.md"))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def commands(page):
    return [shlex.split(line)[1:] for block in blocks(page, "sh") for line in block.splitlines()]


@pytest.fixture
def follow(box, monkeypatch):
    """Sets the box up as the guide does. Returns a function that runs a page's commands, and gives their output."""
    monkeypatch.chdir(box.folder)
    monkeypatch.setattr(libraries, "_try_importing", lambda modules: (modules, None))  # picamera2 is a fake
    [tables] = map(tomllib.loads, blocks(INSTALL, "toml"))
    tables["camera"] |= CAMERA
    tables["serial"][0]["port"] = box.relay.port
    box.path.write_text(tomlkit.dumps({"state_dir": "state"} | tables))
    box.relay.board = WaveshareBoard()
    box.plates.remove(LISTED, origin="test")

    def start():
        service.enter_context(box.in_thread())
        wait_until(lambda: box.client.status()["outputs"][0]["connected"])

    def follow(page):
        said = ""
        for program, *arguments in commands(page):
            if program == "systemctl":
                {"start": start, "stop": service.close, "reload": lambda: box.client.reload("test")}[arguments[0]]()
            elif program != "make":
                result = invoke(*arguments, "--config", box.path)
                assert (program, result.exit_code) == ("lpedge", 0), result.output
                said += result.output
        return said

    with contextlib.ExitStack() as service:
        start()
        yield follow


def test_guide_leads_to_a_test_pulse_and_a_first_opening(follow, box):
    follow(INSTALL)
    assert len(box.relay.board.pulses) == 1
    wait_until(lambda: box.plates.find(FIRST))
    box.scene.arrive(FIRST)
    wait_until(lambda: len(box.relay.board.pulses) == 2)


def test_operating_commands_move_no_gate(follow, box):
    said = follow(OPERATING)
    assert "Restored the box" in said and box.relay.board.pulses == []
    box.relay.unplug()
    [shown] = blocks(OPERATING, "text")
    shown = re.sub(r"/dev/serial/\S+", box.relay.port, shown).replace("/etc/lpedge/lpedge.toml", str(box.path))
    report = invoke("doctor", "--config", box.path).output
    assert [line for line in shown.splitlines() if line.removesuffix("none") not in report] == []


@pytest.mark.parametrize(
    "command", [words for words in commands(INSTALL + OPERATING) if words[0] == "make"], ids=" ".join
)
def test_make_passes_each_documented_option_to_the_installer(command):
    recipe = subprocess.check_output([*command, "--dry-run"], cwd=ROOT, text=True)
    assert f"installer {command[1]}" in recipe
    assert all(f'"{option.partition("=")[2]}"' in recipe for option in command[2:])


@pytest.mark.parametrize("page", [INSTALL, OPERATING], ids=["install", "operating"])
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([\w.-]*)#?([\w-]*)\)", page):
        text = (ROOT / "docs" / name).read_text(encoding="utf-8") if name else page
        headings = [
            re.sub(r"[^\w ]", "", line).strip().lower().replace(" ", "-") for line in re.findall(r"(?m)^#.*", text)
        ]
        assert not anchor or anchor in headings, f"{name}#{anchor}"
