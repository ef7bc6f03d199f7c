"""Changing from one release to another, and back if the new one does not come up."""

import json
import os
import shutil
import time
from pathlib import Path

from installer.system import COMMAND, CURRENT, SERVICE, UNITS, WEB_SERVICE, Refusal, attempt, lpedge_in, run, say

STEADY_S = 20.0  # longer than the watchdog's period, so that a loop which hangs at once is caught
PATIENCE_S = 60.0  # for whatever worked before to work again


def current() -> Path | None:
    return CURRENT.resolve() if CURRENT.exists() else None


def remove_unused_releases() -> None:
    for release in CURRENT.parent.glob("release-*"):
        if release.resolve() != current():  # /opt may itself be a link, to a larger disk
            shutil.rmtree(release)


def is_installed(unit: str) -> bool:
    return (UNITS / unit).exists()


def switch_to(release: Path, web: bool) -> None:
    """A unit that somebody had stopped or disabled stays so."""
    old, old_units = current(), [unit for unit in (SERVICE, WEB_SERVICE) if is_installed(unit)]
    units = [SERVICE, WEB_SERVICE] if web else [SERVICE]
    running = [unit for unit in old_units if _property(unit, "ActiveState") != "inactive"]
    starting = [unit for unit in units if unit in running or unit not in old_units]
    problems_before = _problems(old) if old else None
    began = int(time.time())
    try:
        put_in_place(release, units)
        if starting:
            say("Starting it, and watching that it stays up.")
            _start_and_watch(starting, release, problems_before)
    except BaseException as failure:
        journal = attempt("journalctl", f"--since=@{began}", "-n25", "-qocat", *(f"-u{unit}" for unit in units)).stdout
        put_in_place(old, old_units if old else [])
        if running:
            run("systemctl", "start", *running, failure="Neither the new version nor the old one starts.")
        if not isinstance(failure, Refusal):
            raise
        outcome = "The old version is back." if old else "Nothing was installed."
        raise Refusal(f"{journal}\nThe new version did not come up: {failure}\n{outcome}") from None
    for unit in set(units) - set(starting):
        say(f"{unit} was stopped, and stays so.")


def put_in_place(release: Path | None, units: list[str]) -> None:
    """Stop everything, then make this release and these of its units the installed ones."""
    present = [unit for unit in (SERVICE, WEB_SERVICE) if is_installed(unit)]
    os.sync()  # the release is whole on the card before anything points to it
    for unit in reversed(present):  # the gate last
        run("systemctl", "stop", unit)
        attempt("systemctl", "reset-failed", unit)
        if unit not in units:
            run("systemctl", "disable", unit)
            (UNITS / unit).unlink()
    if release:
        _link(CURRENT, release)
        _link(COMMAND, CURRENT / "bin/lpedge")
        for unit in units:
            shutil.copyfile(release / "systemd" / unit, UNITS / f".{unit}.new").replace(UNITS / unit)
    else:
        CURRENT.unlink(missing_ok=True)
        if COMMAND.is_symlink() and COMMAND.readlink() == CURRENT / "bin/lpedge":
            COMMAND.unlink()
    run("systemctl", "daemon-reload")
    for unit in set(units) - set(present):
        run("systemctl", "enable", unit)


def _start_and_watch(units: list[str], release: Path, problems_before: dict[str, str] | None) -> None:
    for unit in units:
        if attempt("systemctl", "start", unit).returncode:
            raise Refusal(f"{unit} failed to start.")
    began = time.monotonic()
    processes = {unit: _property(unit, "MainPID") for unit in units}
    while True:
        time.sleep(2)
        for unit, process in processes.items():
            if process == "0" or _property(unit, "MainPID") != process:
                raise Refusal(f"{unit} started and then stopped.")
        if time.monotonic() - began < STEADY_S:
            continue
        if SERVICE not in units or not (worse := _what_is_worse(problems_before, _problems(release))):
            return
        if time.monotonic() - began > PATIENCE_S:
            raise Refusal(worse)


def _what_is_worse(before: dict[str, str] | None, now: dict[str, str] | None) -> str:
    if now is None:
        return "it does not answer."
    return "; ".join(f"{part}: {text}" for part, text in now.items() if before is not None and part not in before)


def _problems(release: Path) -> dict[str, str] | None:
    """By part, as the running service reports them. None if it does not."""
    report = attempt(*lpedge_in(release), "gate", "status", "--json").stdout
    return json.loads(report)["problems"] if report else None


def _property(unit: str, name: str) -> str:
    return run("systemctl", "show", "--value", "--property", name, unit).strip()


def _link(link: Path, target: Path) -> None:
    draft = link.with_name(f".{link.name}.new")
    draft.unlink(missing_ok=True)
    draft.symlink_to(target)
    draft.replace(link)
