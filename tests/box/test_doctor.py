import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from lpedge.camera import CameraSettings
from lpedge.outputs import SerialSettings
from lpedge.service import machine
from lpedge.service.config import load_config, make_config
from lpedge.service.doctor import board, connections, examine, libraries, permissions
from tests.box.commands import contents, invoke, unprivileged
from tests.outputs.broker import Broker, write_passwords
from tests.outputs.cable import LCUS_OFF
from tests.outputs.helpers import wait_until
from tests.service.puppet import PuppetTime, Scene
from tests.service.tags import FIRST


@pytest.fixture
def sound_libraries(monkeypatch):
    """The fake picamera2 lives only in this process, and each real check costs a second."""
    monkeypatch.setattr(libraries, "_try_importing", lambda modules: (modules, None))


def about(part, findings):
    [finding] = [finding for finding in findings if finding.part == part]
    assert (finding.fix is None) == (finding.verdict == "ok")
    return finding


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_stopped_box_is_examined_without_a_trace(box, broker):
    listener = broker.subscribe()
    box.configure(camera={"source": "simulated", "width": 320, "height": 180}, mqtt={"url": broker.url})
    before = contents(box.state_dir)
    findings = {
        each["part"]: each
        for each in map(json.loads, invoke("doctor", "--json", "--config", box.path).output.splitlines())
    }
    assert {"camera", "ports", "permissions", "broker", "clock", "disk", "power", "libraries"} <= findings.keys()
    assert {findings[part]["verdict"] for part in ("camera", "ports", "permissions", "broker", "libraries")} == {"ok"}
    assert "320x180" in findings["camera"]["text"] and "systemctl start" in findings["service"]["fix"]
    listener.publish("last", b"")
    assert [message.topic for message in wait_until(lambda: listener.messages)] == ["last"]
    assert box.relay.received == b"" and contents(box.state_dir) == before


def test_running_service_is_not_disturbed(box, broker, sound_libraries):
    listener = broker.subscribe()
    box.configure(mqtt={"url": broker.url})
    with box.in_thread():
        wait_until(lambda: all(output["connected"] for output in box.client.status()["outputs"]))
        cameras = len(box.scene.board.cameras)
        findings = list(examine(box.path))
        assert {about(part, findings).verdict for part in ("service", "camera", "ports", "broker", "clock")} == {"ok"}
        assert box.relay.received == LCUS_OFF and len(box.scene.board.cameras) == cameras
        box.scene.arrive(FIRST)
        box.wait_for_pulses(1)
        assert listener.payloads("status") == [b"online"] and not box.log("fault")


def test_running_service_s_faults_come_with_fixes(box, broker, sound_libraries):
    broker.stop()
    box.configure(lane=None, mqtt={"url": broker.url})
    box.relay.unplug()
    with box.in_thread(PuppetTime(synchronised=False), plugged_in=False):
        box.wait_for_problem("camera")
        box.wait_for_problem("output mqtt")
        findings = list(examine(box.path))
        result = invoke("doctor", "--config", box.path)
    assert "ribbon" in about("camera", findings).fix and "is not there" in about("ports", findings).text
    assert "cannot connect" in about("broker", findings).text and "set-clock" in about("clock", findings).fix
    assert "Draw the zone" in about("service", findings).fix
    assert result.exit_code == 1 and result.output.count("FAIL") == 3


def test_camera_is_tried_and_let_go_while_the_service_is_stopped(monkeypatch):
    scene = Scene()
    for name, module in scene.modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    camera = CameraSettings(width=320, height=180, tuning="default")
    assert connections.check_camera(camera, None).verdict == "ok"
    assert connections.check_camera(camera, None).verdict == "ok" and not scene.board.broken_rules
    scene.board.busy = True
    assert "another program" in connections.check_camera(camera, None).text


def test_no_password_is_shown(box, tmp_path, sound_libraries):
    write_passwords(tmp_path / "passwords", "gate", "right")
    with Broker(tmp_path, f"password_file {tmp_path / 'passwords'}") as broker, Broker(tmp_path, running=False) as dead:
        mqtt = {"url": broker.url, "username": "gate", "password": "hunter2"}
        box.configure(camera={"source": f"rtsp://viewer:hunter2@127.0.0.1:{dead.port}/x"}, mqtt=mqtt)
        said = invoke("doctor", "--config", box.path).output
    assert "refused the connection" in said and "cannot connect" in said and "hunter2" not in said


def test_bad_configuration_is_a_finding(box):
    box.configure(access={"mod": "any"})
    assert "did you mean mode" in about("configuration", examine(box.path)).text


def test_ports(box, tmp_path):
    def check(port):
        return list(connections.check_ports([SerialSettings(str(port), "lcus")], None, tmp_path))

    stable = tmp_path / "dev/serial/by-id/usb-relay"
    stable.parent.mkdir(parents=True)
    stable.symlink_to("/dev/ttyUSB97")
    missing, unstable = check("/dev/ttyUSB97")
    assert str(stable) in missing.fix and unstable.fix == f'Set port = "{stable}"'
    assert "not a serial device" in about("ports", check(box.path)).text
    write(tmp_path / "sys/class/tty/console/active", f"tty1 {Path(box.relay.port).resolve().name}\n")
    assert "raspi-config" in about("ports", check(box.relay.port)).fix


def test_permissions():
    with tempfile.TemporaryDirectory() as name:  # pytest's own folder is closed to other users
        folder = Path(name)
        for path, mode in {"state/plates.db": 0o444, "secret": 0o000, "key": 0o644, "dev/media0": 0o000}.items():
            write(folder / path)
            (folder / path).chmod(mode)
        for path in (folder, folder / "state", folder / "dev"):
            path.chmod(0o777)
        mqtt = {"url": "mqtts://127.0.0.1", "username": "u", "password_file": "secret", "cert_file": "gone"}
        config = make_config({"state_dir": "state", "camera": {}, "mqtt": mqtt | {"key_file": "key"}}, folder / "a")
        state, secret, missing, public, camera = unprivileged(lambda: list(permissions.check(config, folder)))
    assert "plates.db" in state.text and "chown -R" in state.fix
    assert f"chmod 640 {folder}/secret" in secret.fix and "mqtt.cert_file" in missing.fix
    assert public.fix == f"sudo chmod o= {folder}/key" and "media0" in camera.text


@pytest.mark.parametrize(("word", "verdict"), [("0", "ok"), ("50000", "warning"), ("50005", "failure"), ("8", "ok")])
def test_power(tmp_path, word, verdict):
    write(tmp_path / "sys/devices/platform/soc/soc:firmware/get_throttled", word)
    write(tmp_path / "sys/class/thermal/thermal_zone0/temp", "83000")
    assert about("power", board.check_power(tmp_path)).verdict == verdict
    assert "heat sink" in about("temperature", board.check_power(tmp_path)).fix


@pytest.mark.parametrize(("free_mb", "verdict"), [(10, "failure"), (400, "warning"), (5000, "ok")])
def test_disk(tmp_path, monkeypatch, free_mb, verdict):
    monkeypatch.setattr(machine, "free_disk_mb", lambda folder: free_mb)
    assert board.check_disk(tmp_path / "not made yet").verdict == verdict


def test_clock_of_a_stopped_box_is_judged_and_not_written_down(box):
    config = load_config(box.path)
    assert board.check_clock(config, None, PuppetTime()).verdict == "ok"
    assert "RTC" in board.check_clock(config, None, PuppetTime(synchronised=False)).fix
    assert not (box.state_dir / "clock.json").exists()


def test_kernel_that_ignores_the_memory_limit(tmp_path):
    write(tmp_path / "sys/fs/cgroup/cgroup.controllers", "cpuset cpu io pids\n")
    assert "cgroup_enable=memory" in about("memory", board.check_memory_limit(tmp_path)).fix
    write(tmp_path / "sys/fs/cgroup/cgroup.controllers", "cpu memory\n")
    assert not list(board.check_memory_limit(tmp_path))


@pytest.fixture
def system(tmp_path, monkeypatch):
    """apt's folder with a picamera2 that needs numpy 1, and pip's folder ahead of it."""
    apt, pip = tmp_path / "apt", tmp_path / "pip"
    pip.mkdir()
    for name in ("cv2", "PIL", "libcamera"):
        write(apt / f"{name}.py")
    write(apt / "numpy.py", "__version__ = '1.24.2'")
    clash = "raise ValueError('numpy.dtype size changed')"
    write(apt / "picamera2.py", f"import libcamera, numpy\nif numpy.__version__ > '2': {clash}")
    monkeypatch.setenv("PYTHONPATH", f"{pip}{os.pathsep}{apt}")
    monkeypatch.setattr(sys, "path", [str(pip), str(apt), *(path for path in sys.path if "-packages" not in path)])
    return apt, pip


def pip_install(folder, name, module, text=""):
    write(folder / f"{module}.py", text)
    write(folder / f"{module}-1.dist-info/METADATA", f"Name: {name}\n")
    write(folder / f"{module}-1.dist-info/top_level.txt", module)


def test_pips_numpy_over_apts_is_named_with_the_opencv_that_brought_it(system):
    apt, pip = system
    pip_install(pip, "numpy", "numpy", "__version__ = '2.4.6'")
    pip_install(pip, "opencv-python-headless", "cv2")
    finding = about("libraries", libraries.check(CameraSettings(), apt))
    assert finding.verdict == "failure" and "pip's copy of numpy" in finding.text and "size changed" in finding.text
    assert finding.fix.endswith("pip uninstall numpy opencv-python-headless")
    assert about("libraries", libraries.check(CameraSettings("simulated"), apt)).verdict == "ok"
    shutil.rmtree(pip)
    assert "numpy 1.24.2" in about("libraries", libraries.check(CameraSettings(), apt)).text


@pytest.mark.parametrize(("code", "verdict"), [("", "warning"), ("import os; os._exit(139)", "failure")])
def test_pips_camera_bindings_are_named_before_and_after_an_upgrade_breaks_them(system, code, verdict):
    apt, pip = system
    pip_install(pip, "rpi-libcamera", "libcamera", code)
    finding = about("libraries", libraries.check(CameraSettings(), apt))
    assert finding.verdict == verdict and finding.fix.endswith("pip uninstall rpi-libcamera")


def test_missing_picamera2_comes_from_apt(system):
    apt, _ = system
    (apt / "picamera2.py").write_text("import not_there")
    assert about("libraries", libraries.check(CameraSettings(), apt)).fix.endswith("python3-picamera2")
