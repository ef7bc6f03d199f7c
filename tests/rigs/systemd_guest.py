"""Runs as root inside the container of systemd.sh: one box's life, from a bare system to an uninstall."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from lpedge.service.client import Client
from tests.outputs.cable import LCUS_OFF, LCUS_ON, Cable
from tests.outputs.helpers import wait_until

CONFIGURATION = Path("/etc/lpedge/lpedge.toml")
PORT = Path("/dev/serial/by-id/relay")
PASSWORD = "correct horse battery"
PATIENCE = 120


def run(command, fails=False, **options):
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert bool(done.returncode) == fails, f"{command}\n{done.stdout}"
    return done.stdout.strip()


def unit(name, of="lpedge"):
    return run(f"systemctl show --value -p {name} {of}")


def status():
    return Client(Path("/var/lib/lpedge")).status()


def wait_for_restart(old_process):
    give_up_at = time.monotonic() + PATIENCE
    while unit("MainPID") in (old_process, "0") or unit("ActiveState") != "active":
        assert time.monotonic() < give_up_at, "it was not restarted"
        time.sleep(0.2)


def wheels_of(version, fault=None):
    """A copy of the folder whose lpedge is this tree's, as `version`. `fault` is (file, old text, new text)."""
    folder = Path(f"/var/tmp/wheels {version}")
    folder.mkdir()
    for path in Path("/wheels").iterdir():
        if not path.name.startswith("lpedge-"):
            (folder / path.name).symlink_to(path)
    with tempfile.TemporaryDirectory() as scratch:
        run(f"python3 -m wheel unpack -d {scratch} /wheels/lpedge-*.whl")
        [tree] = Path(scratch).iterdir()
        run(f"find {tree}/lpedge -type f ! -name '*.so' -delete && cp -R lpedge {tree}")
        [info] = tree.glob("*.dist-info")
        metadata = info / "METADATA"
        metadata.write_text(re.sub(r"(?m)^Version: .*", f"Version: {version}", metadata.read_text()))
        info.rename(tree / f"lpedge-{version}.dist-info")
        if fault:
            path, old, new = tree / fault[0], *fault[1:]
            assert old in path.read_text()
            path.write_text(path.read_text().replace(old, new))
        run(f"python3 -m wheel pack -d '{folder}' {tree}")
    return f"WHEELS='{folder}'"


def configure(source="picamera2", pulse=0.5, mode="any"):
    CONFIGURATION.write_text(
        f'[camera]\nsource = "{source}"\n[lane]\nzone = "all"\n[access]\nmode = "{mode}"\n'
        f'[[serial]]\nport = "{PORT}"\nprotocol = "lcus"\npulse = {pulse}\n'
    )


def page():
    script = "import urllib.request as r; print(r.urlopen('http://127.0.0.1:8080').read().decode())"
    return run(f'python3 -c "{script}" || true')


def install(relay):
    run("dpkg -s python3-pil", fails=True)
    Path("/root/password").write_text(PASSWORD + "\n")
    said = run(f"make install {wheels_of('1.0')} WEB=yes WEB_PASSWORD_FILE=/root/password")
    assert "python3-pil" in said and "lpedge is installed" in said, said
    assert run("systemctl is-enabled lpedge lpedge-web").split() == ["enabled"] * 2
    assert CONFIGURATION.read_bytes() == Path("lpedge/service/example.toml").read_bytes()
    assert run(f"stat -c '%U:%G %a' {CONFIGURATION}") == "root:lpedge 640"
    assert run(f"stat -c %U /proc/{unit('MainPID')}") == "lpedge"
    assert unit("MemoryMax") != "infinity" and not status()["armed"]
    assert 'type="password"' in page()
    assert run("find . -newer /root/password") == "", "root left files in the source tree"

    python = "/opt/lpedge/current/bin/python"
    places = run(f"{python} -c 'import numpy, cv2, PIL; print(numpy.__file__, cv2.__file__, PIL.__file__)'")
    assert places.count("/usr/lib/python3/dist-packages/") == 3, places
    Path("/var/tmp/numpy-9.0.dist-info").mkdir()
    Path("/var/tmp/numpy-9.0.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: numpy\nVersion: 9.0\n")
    Path("/var/tmp/numpy-9.0.dist-info/WHEEL").write_text("Wheel-Version: 1.0\nTag: py3-none-any\n")
    run("cd /var/tmp && mkdir numpy && mv numpy-9.0.dist-info numpy && python3 -m wheel pack numpy")
    assert "numpy<0" in run(f"{python} -m pip install --no-index --find-links /var/tmp --upgrade numpy", fails=True)
    return "with no network; exposure " + re.findall(r"\d\.\d", run("systemd-analyze security lpedge | tail -1"))[-1]


def reload(relay):
    process = unit("MainPID")
    configure()
    run("systemctl reload lpedge")
    relay.wait_for(LCUS_OFF)
    configure(mode="all")
    run("systemctl reload lpedge", fails=True)
    assert status()["mode"] == "any" and unit("MainPID") == process and LCUS_ON not in relay.received
    return "a good file applies and a bad one is refused, in the same process"


def opening(relay):
    configure("simulated")
    run("systemctl reload lpedge")
    wait_until(lambda: LCUS_ON in relay.received, PATIENCE)
    findings = [json.loads(line) for line in run("lpedge doctor --json").splitlines()]
    assert "lpedge can use" in next(each["text"] for each in findings if each["part"] == "permissions")
    resident_mb = status()["resident_mb"]
    configure()
    run("systemctl reload lpedge")
    wait_until(lambda: relay.received.endswith(LCUS_OFF))
    return f"a simulated car gets a pulse inside the sandbox; {resident_mb:.0f} MB resident on apt's OpenCV"


def doctor(relay):
    assert "python3-picamera2" in run("lpedge doctor", fails=True)
    run("touch /var/lib/lpedge/made-by-root")
    assert "sudo chown -R lpedge: /var/lib/lpedge" in run("lpedge doctor", fails=True)
    run("rm /var/lib/lpedge/made-by-root")
    return "run by root, it judges as the service's user"


def kill_in_mid_pulse(relay):
    configure(pulse=10)
    run("systemctl reload lpedge")
    off_s, back_s = [], []
    for _ in range(6):  # more than systemd's own limit of five starts
        process = unit("MainPID")
        relay.chunks.clear()
        run("lpedge gate test")
        wait_until(lambda: relay.received.endswith(LCUS_ON))
        killed_at = time.monotonic()
        os.kill(int(process), signal.SIGKILL)
        wait_until(lambda: relay.received.endswith(LCUS_OFF))
        off_s.append(relay.chunks[-1][0] - killed_at)
        wait_for_restart(process)
        back_s.append(time.monotonic() - killed_at)
        assert relay.received.count(LCUS_ON) == 1
    assert unit("StartLimitIntervalUSec") == "0"
    figures = f"off after {min(off_s):.2f} to {max(off_s):.2f} s, ready after {min(back_s):.1f} to {max(back_s):.1f} s"
    assert max(off_s) <= 1 and max(back_s) <= 10, figures
    return f"{figures}, at a load of {os.getloadavg()[0]:.1f}"


def hang():
    process = unit("MainPID")
    os.kill(int(process), signal.SIGSTOP)
    return process


def watchdog(relay):
    began = time.monotonic()
    wait_for_restart(hang())
    assert "Watchdog timeout" in run("journalctl -b -u lpedge")
    return f"a frozen process is replaced after {time.monotonic() - began:.0f} s"


def upgrade(relay):
    run("lpedge plates add AB12CDE")
    process, wheels = unit("MainPID"), wheels_of("2.0")
    configure(mode="all")
    assert "nothing was changed" in run(f"make install {wheels}", fails=True)
    assert unit("MainPID") == process and run("lpedge --version").endswith("1.0")

    configure()
    before = CONFIGURATION.read_bytes(), run("cat /var/lib/lpedge/web-password"), run("lpedge events --kind passage")
    run(f"make install {wheels}")
    assert run("lpedge --version").endswith("2.0") and "AB12CDE" in run("lpedge plates list")
    assert before[0] == CONFIGURATION.read_bytes() and before[1] == run("cat /var/lib/lpedge/web-password")
    assert before[2] == run("lpedge events --kind passage") and unit("ActiveState", "lpedge-web") == "active"
    return "refused for a bad configuration without a stop; then done, with the data kept"


def rollback(relay):
    faults = {
        "3.0": ("lpedge/service/service.py", "self._notifier.ready()", "os._exit(1)"),
        "4.0": ("lpedge/service/service.py", "self.ready.set()", "threading.Timer(3, os._exit, [1]).start()"),
    }
    for version, fault in faults.items():
        assert "The old version is back" in run(f"make install {wheels_of(version, fault)}", fails=True)
        assert run("lpedge --version").endswith("2.0") and status()["armed"]
        assert len(list(Path("/opt/lpedge").glob("release-*"))) == 1
    return "from a version that never gets ready, and from one that dies soon after"


def uninstall(relay):
    run("lpedge backup /root/box.zip")
    run("make uninstall")
    assert unit("LoadState") == unit("LoadState", "lpedge-web") == "not-found" and relay.received.endswith(LCUS_OFF)
    assert run("find /opt /usr/local /etc/systemd -name '*lpedge*'") == ""
    assert CONFIGURATION.exists() and Path("/var/lib/lpedge/plates.db").exists()
    run("make uninstall PURGE=yes")
    run("id lpedge || getent group lpedge || ls -d /etc/lpedge || ls -d /var/lib/lpedge", fails=True)
    return "keeps the data, unless told to purge"


def new_card(relay):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"n\n")
    assert "Add the web page" in run("make install WHEELS='/var/tmp/wheels 2.0'", stdin=terminal)
    assert unit("LoadState", "lpedge-web") == "not-found"
    assert "Stop it first" in run("lpedge restore /root/box.zip", fails=True)
    run("systemctl stop lpedge && lpedge restore /root/box.zip && systemctl start lpedge")
    assert "AB12CDE" in run("lpedge plates list") and status()["armed"] and set(status()["problems"]) <= {"camera"}
    assert run("find /var/lib/lpedge ! -user lpedge") == "" and Path("/var/lib/lpedge/web-password").exists()
    return "a backup restores onto a fresh install, which was asked about the page"


def add_page(relay):
    Path("/var/lib/lpedge/web-password").unlink()
    keyboard, terminal = os.openpty()
    command = "make", "install", "WHEELS=/var/tmp/wheels 2.0", "WEB=yes"
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal) as installer:
        os.close(terminal)  # so that a read fails once the installer has gone
        for prompt in (b"assword", b"onfirmation"):
            shown = b""
            while not (prompt in shown and shown.endswith(b": ")):
                shown += os.read(keyboard, 1000)
            os.write(keyboard, PASSWORD.encode() + b"\n")
    assert installer.returncode == 0 and 'type="password"' in page()
    assert run("stat -c '%U %a' /var/lib/lpedge/web-password") == "lpedge 640"
    return "its first password is typed at the installer's prompt"


def reboot(relay):
    Path("/run/lpedge-hangs").unlink(missing_ok=True)
    for _ in range(2):
        wait_for_restart(hang())
    hang()
    print("a third hang must reboot the box")
    time.sleep(PATIENCE)
    raise AssertionError("it did not")


def main():
    PORT.parent.mkdir(parents=True)
    with Cable(PORT) as relay:
        shutil.chown(PORT, "root", "dialout")
        PORT.chmod(0o660)
        for step in (install, reload, opening, doctor, kill_in_mid_pulse):
            print(f"{step.__name__}: {step(relay)}")
        relay.chunks.clear()
        for step in (watchdog, upgrade, rollback, uninstall, new_card, add_page, reboot):
            print(f"{step.__name__}: {step(relay)}")
            assert LCUS_ON not in relay.received, "an unasked pulse"


if __name__ == "__main__":
    try:
        main()
    except Exception:
        print(run("journalctl -b -n 60 -u lpedge -u lpedge-web"), file=sys.stderr)
        raise
