"""`lpedge doctor`: what is wrong, and how to fix it."""

import contextlib
import dataclasses
import json
import os
import pwd
from pathlib import Path

import click

from lpedge.cli._options import config_path_option
from lpedge.service.document import DEFAULT_PATH

SERVICE_USER = "lpedge"
_LABELS = {"ok": ("ok", "green"), "warning": ("warn", "yellow"), "failure": ("FAIL", "red")}


@click.command("doctor")
@config_path_option
@click.option("--json", "as_json", is_flag=True, help="One JSON object per finding.")
def command(config_path: Path, as_json: bool) -> None:
    """Check the camera, ports, permissions, broker, clock, disk, power and libraries, and say how to fix each.

    It never moves the gate, and is safe beside the running service. The exit status is 1 if anything fails.
    """
    from lpedge.service.doctor import examine

    if os.geteuid() == 0 and Path(os.path.abspath(config_path)) == DEFAULT_PATH:
        _become_the_service_user()
    failed = False
    for finding in examine(config_path):
        failed |= finding.verdict == "failure"
        if as_json:
            click.echo(json.dumps(dataclasses.asdict(finding)))
            continue
        label, colour = _LABELS[finding.verdict]
        lines = [*finding.text.splitlines(), *([f"Fix: {finding.fix}"] if finding.fix else [])]
        click.echo(click.style(f"{label:6}", fg=colour) + f"{finding.part:15}" + f"\n{'':21}".join(lines))
    click.get_current_context().exit(int(failed))


def _become_the_service_user() -> None:
    """Root may open everything, so it would find no fault with permissions."""
    with contextlib.suppress(KeyError):
        user = pwd.getpwnam(SERVICE_USER)
        os.initgroups(user.pw_name, user.pw_gid)
        os.setgid(user.pw_gid)
        os.setuid(user.pw_uid)
        os.chdir("/")
        os.environ["HOME"] = user.pw_dir
