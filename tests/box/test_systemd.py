"""What can be shown of the units and the installer without root. tests/rigs/systemd.sh runs them for real."""

import importlib
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.box.commands import invoke

FOLDER = Path(__file__).parents[2] / "systemd"
UNIT = (FOLDER / "lpedge.service").read_text()
HOUR = 3600


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    return importlib.import_module


def setting(name):
    return re.findall(rf"(?m)^{name}=(.*)", UNIT)


def test_unit_outlasts_hangs_and_leaks_and_hides_no_device():
    assert setting("Type") == ["notify"] and setting("Restart") == ["always"]
    assert setting("StartLimitIntervalSec") == ["0"] and setting("WatchdogSec") and setting("MemoryMax")
    assert setting("ExecStopPost")[0].endswith("lpedge gate off")
    assert not setting("(?:PrivateDevices|DeviceAllow|DevicePolicy|ProtectClock|PrivateUsers|After)")


def test_every_command_in_the_units_exists():
    units = "".join(path.read_text() for path in FOLDER.glob("*.service"))
    commands = re.findall(r"(?m)^Exec.*bin/lpedge (.*)", units)
    assert len(commands) == 4 and [invoke(*command.split(), "--help").exit_code for command in commands] == [0] * 4


def test_gate_off_loads_neither_the_hub_nor_the_broker_s_side(box):
    command = [sys.executable, "-X", "importtime", "-m", "lpedge", "gate", "off", "--config", box.path]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "lpedge.outputs.device" in loaded
    assert not re.findall(r"outputs\.(?:hub|mqtt)|lpedge\.store|numpy|paho|voluptuous", loaded)


@pytest.fixture
def machine(tmp_path, load, monkeypatch):
    """Stands for / after the service has stopped. Returns the decision, and the file of the unit's processes."""
    last_resort = load("last_resort")
    monkeypatch.setattr(last_resort, "DYING_S", 0)
    processes = tmp_path / "sys/fs/cgroup/system.slice/lpedge.service/cgroup.procs"
    for folder in (processes.parent, tmp_path / "proc/self", tmp_path / "run"):
        folder.mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text("0::/system.slice/lpedge.service\n")
    processes.write_text(f"{os.getpid()}\n")
    return lambda result, uptime_s: last_resort.reason_to_reboot(result, uptime_s, tmp_path), processes


def test_process_that_outlives_sigkill_reboots_the_box_at_most_once_an_hour(machine):
    reason, processes = machine
    processes.write_text(f"412\n{os.getpid()}\n")
    assert "stuck in the kernel" in reason("watchdog", 30 * HOUR)
    assert [reason("watchdog", uptime_s) for uptime_s in range(20, HOUR, 400)] == [None] * 9
    assert "stuck in the kernel" in reason("exit-code", HOUR)
    assert reason("timeout", HOUR) is None  # it was stopped by hand


def test_only_repeated_hangs_reboot_and_crashes_never_do(machine):
    reason, _ = machine
    assert not any(reason(result, HOUR + second) for second in range(9) for result in ("exit-code", "signal"))
    assert not any(reason("watchdog", HOUR + 500 * count) for count in range(9))
    assert [bool(reason("watchdog", 9 * HOUR + 20 * count)) for count in range(3)] == [False, False, True]


@pytest.mark.parametrize("web", [False, True])
def test_pip_is_never_asked_for_what_apt_provides(load, web):
    lines = ["numpy>=1.24", "opencv_python_headless", "Pillow>=9", "click>=8", 'pytest; extra == "dev"']
    lines += ['flask>=3; extra == "web"', 'tomli; python_version < "3.12" and extra == "web"']
    wanted = load("installer.wheels").requirements("".join(f"Requires-Dist: {line}\n" for line in lines), web)
    assert wanted == ["click>=8", "flask>=3", 'tomli; python_version < "3.12"'][: 3 if web else 1]


def test_armv6_is_refused_before_anything_is_run(load, monkeypatch):
    installer = load("installer.__main__")
    monkeypatch.setattr(platform, "machine", lambda: "armv6l")
    monkeypatch.setattr(subprocess, "run", None)
    with pytest.raises(installer.Refusal, match=r"ARMv6.*Zero 2 W"):
        installer.install(None, None, None)


def test_the_release_in_use_is_kept_where_opt_is_a_link(load, tmp_path, monkeypatch):
    switch, home = load("installer.switch"), tmp_path / "opt/lpedge"
    for name in ("release-old", "release-new"):
        (tmp_path / "disk/lpedge" / name).mkdir(parents=True)
    home.parent.symlink_to(tmp_path / "disk")
    (home / "current").symlink_to(home / "release-new")
    monkeypatch.setattr(switch, "CURRENT", home / "current")
    switch.remove_unused_releases()
    assert sorted(os.listdir(home)) == ["current", "release-new"]


def test_upgrade_is_judged_by_what_worked_before(load):
    worse = load("installer.switch")._what_is_worse
    assert worse({"output mqtt": "down"}, {"output mqtt": "down", "camera": "no frame"}) == "camera: no frame"
    assert not worse({"camera": "unplugged"}, {"camera": "no frame"}) and not worse(None, {"camera": "no frame"})
    assert worse({}, None)
