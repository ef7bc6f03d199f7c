"""What is wrong with a box, and how to fix it.

It writes nothing and opens no serial port, so it cannot move the gate. While the service runs, the camera and the
broker are judged by the service's own report and are not touched.
"""

from collections.abc import Iterator
from pathlib import Path

from lpedge.errors import LpedgeError
from lpedge.service.client import Client, NotRunning
from lpedge.service.config import load_config
from lpedge.service.doctor import board, connections, libraries, permissions
from lpedge.service.doctor.findings import Finding, failure, good, warning
from lpedge.service.document import ConfigError
from lpedge.service.wire import Message

__all__ = ["Finding", "examine"]

_ANSWER_S = 5.0
_JOURNAL = "sudo journalctl -u lpedge -n 30"
_FIXES = {
    "configuration": "Correct the file, then: sudo systemctl reload lpedge",
    "zone": "Draw the zone again on the web page",
    "list": "Check the memory card. If both copies are lost, restore a backup",
    "log": "Make room on the memory card, or replace it",
}


def examine(config_path: Path) -> Iterator[Finding]:
    try:
        config = load_config(config_path)
    except ConfigError as error:
        fix = permissions.fix_for_reading(config_path) or "Correct the file; the other checks need it"
        yield failure("configuration", str(error), fix)
        yield from board.check_power()
        return
    yield good("configuration", str(config.path))

    status = None
    try:
        status = Client(config.state_dir, _ANSWER_S).status()
    except NotRunning:
        yield warning("service", "not running", f"sudo systemctl start lpedge; if that fails: {_JOURNAL}")
    except LpedgeError as error:
        yield failure("service", str(error), f"Run this with sudo. If you did: {_JOURNAL}")
    else:
        yield from _check_service(status)

    yield from permissions.check(config)
    found = list(libraries.check(config.camera))
    yield from found
    if status or not any(finding.verdict == "failure" for finding in found):  # or it could only fail the same way
        yield connections.check_camera(config.camera, status)
    yield from connections.check_ports(config.serial, status)
    yield from connections.check_broker(config.mqtt, status)
    yield board.check_clock(config, status)
    yield board.check_disk(config.state_dir)
    yield from board.check_power()
    yield from board.check_memory_limit()


def _check_service(status: Message) -> Iterator[Finding]:
    if status["armed"]:
        yield good("service", f"running and armed, mode {status['mode']}")
    elif status["mode"] == "report" and status["zone"]:
        yield good("service", "running, mode report")
    else:
        fix = "Add a [[serial]] table" if status["zone"] else "Draw the zone on the web page, or set zone under [lane]"
        yield warning("service", f"running, but not armed: {status['why_not_armed']}", fix)
    for part, text in status["problems"].items():
        if part != "camera" and not part.startswith("output "):  # those have checks of their own
            yield failure(part, text, _FIXES.get(part, f"sudo systemctl restart lpedge; the cause is in: {_JOURNAL}"))
    for part, text in status["alarms"].items():
        if part not in status["problems"]:
            yield warning(part, text, "Take a backup. If it happens again, replace the memory card")
