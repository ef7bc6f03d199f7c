"""Where things go, and running the system's own tools."""

import contextlib
import os
import platform
import subprocess
import sys
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parents[2]
HOME = Path("/opt/lpedge")
CURRENT = HOME / "current"  # a link to the release in use
COMMAND = Path("/usr/local/bin/lpedge")
CONFIGURATION = Path("/etc/lpedge/lpedge.toml")
STATE = Path("/var/lib/lpedge")
UNITS = Path("/etc/systemd/system")
USER, GROUPS = "lpedge", ("video", "dialout")
SERVICE, WEB_SERVICE = "lpedge.service", "lpedge-web.service"


class Refusal(Exception):
    """Why the installer stops. It is shown without a traceback."""


def say(text: str) -> None:
    with contextlib.suppress(OSError):  # a lost terminal must not stop an upgrade half way
        print(text, flush=True)


def attempt(*command: object, **options: Any) -> subprocess.CompletedProcess[str]:
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
    environment |= {"DEBIAN_FRONTEND": "noninteractive", "PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
    usual = {"stdin": subprocess.DEVNULL, "capture_output": True, "cwd": "/", "env": environment}
    return subprocess.run(list(map(str, command)), text=True, errors="replace", **usual | options)


def run(*command: object, failure: str = "", **options: Any) -> str:
    """The command's output. If it fails, the end of that follows `failure` in a Refusal."""
    done = attempt(*command, **options)
    if done.returncode:
        lines = f"{done.stdout or ''}{done.stderr or ''}".splitlines()[-25:]
        raise Refusal("\n".join([failure or f"This failed: {' '.join(map(str, command))}", *lines]))
    return done.stdout


def lpedge_in(release: Path) -> tuple[object, ...]:
    """The start of a command that runs as the service's user."""
    return "runuser", "-u", USER, "--", release / "bin/lpedge"


def check_machine() -> None:
    if platform.machine().startswith(("armv5", "armv6")):
        raise Refusal("This is an ARMv6 board (a Pi 1 or the first Zero). lpedge needs a Pi 3, a Zero 2 W or later.")
    if sys.version_info < (3, 11):  # noqa: UP036
        raise Refusal("lpedge needs Python 3.11 or newer: use Raspberry Pi OS or Debian, Bookworm or later.")
    if not Path("/usr/bin/apt-get").exists():
        raise Refusal("The installer needs apt: use Raspberry Pi OS or Debian.")
