"""Checks of what the box is wired to: camera, serial ports and broker. `status` is the running service's, if any."""

import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from lpedge.camera import CameraSettings
from lpedge.errors import LpedgeError
from lpedge.outputs import MqttSettings, SerialSettings
from lpedge.service.doctor import permissions
from lpedge.service.doctor.findings import Finding, failure, good, warning
from lpedge.service.wire import Message

FIRST_FRAME_S = 25.0  # a stream gives up by itself after 20
STALE_FRAME_S = 5.0
_CAMERA_FIXES = {
    "picamera2": "With the power off, reseat both ends of the ribbon. Then check: rpicam-hello --list-cameras",
    "stream": "Check the camera's power and cable, and try the URL of source under [camera] in a video player",
    "usb": "Plug the camera in, and set source under [camera] to its name in /dev/v4l/by-id",
}


def check_camera(settings: CameraSettings, status: Message | None) -> Finding:
    try:
        name, (width, height) = _camera_in_service(status["camera"]) if status else _try_camera(settings)
    except LpedgeError as error:
        return failure("camera", str(error), _CAMERA_FIXES.get(settings.kind, "Correct source under [camera]"))
    return good("camera", f"{name} gives frames of {width}x{height}")


def _camera_in_service(camera: Message) -> tuple[str, Sequence[int]]:
    if camera["fault"] or camera["age_s"] is None or camera["age_s"] > STALE_FRAME_S:
        raise LpedgeError(camera["fault"] or f"{camera['name']}: no fresh frame; it may still be starting")
    return camera["name"], camera["size"]


def _try_camera(settings: CameraSettings) -> tuple[str, Sequence[int]]:
    from lpedge.service.service import open_camera  # here, as it needs the libraries that may be broken

    give_up_at = time.monotonic() + FIRST_FRAME_S
    with open_camera(settings) as source:
        while not (source.fault or source.ended) and time.monotonic() < give_up_at:
            if frame := source.read(0.1):
                return source.name, frame.pixels.shape[::-1]
        raise LpedgeError(source.fault or f"{source.name}: no frame came")


def check_ports(ports: Sequence[SerialSettings], status: Message | None, root: Path = Path("/")) -> Iterator[Finding]:
    """No port is opened: that alone resets some controllers."""
    if not ports:
        yield good("ports", "none is configured")
    for port in ports:
        yield _check_port(port, status, root)
        if port.may_be_renamed:
            same = [name for name in _stable_names(root) if os.path.realpath(name) == os.path.realpath(port.port)]
            fix = f'Set port = "{same[0]}"' if same else "Use its name in /dev/serial/by-id"
            yield warning("ports", f"{port.port} can change its name, or swap with another device", fix)


def _check_port(port: SerialSettings, status: Message | None, root: Path) -> Finding:
    device = Path(os.path.realpath(port.port))
    if not os.path.exists(device):
        present = ", ".join(_stable_names(root)) or "none"
        return failure("ports", f"{port.port} is not there", f"Plug it in, or correct port. Plugged in now: {present}")
    if not device.is_char_device():
        return failure("ports", f"{port.port} is not a serial device", "Set port to a name in /dev/serial/by-id")
    if not os.access(device, os.R_OK | os.W_OK):
        return failure("ports", f"{port.port}: permission denied", permissions.fix_for_device(device))
    if device.name in _consoles(root):
        fix = "In sudo raspi-config, under Interface Options, switch off the serial login shell; then reboot"
        return failure("ports", f"{port.port} is also the system's console", fix)
    output = _output(status, port.name)
    if output is None:
        return good("ports", f"{port.port} is there and permitted; `lpedge gate test` tries it")
    if output["fault"] or not output["connected"]:
        fix = "Check the cable, and protocol, baud and unit under [[serial]]; stop any other program that uses the port"
        return failure("ports", output["fault"] or f"{port.port} is not connected yet", fix)
    return good("ports", f"{port.port} is connected")


def _stable_names(root: Path) -> list[str]:
    return [str(path) for kind in ("by-id", "by-path") for path in sorted(root.glob(f"dev/serial/{kind}/*"))]


def _consoles(root: Path) -> list[str]:
    active = root / "sys/class/tty/console/active"
    return active.read_text().split() if active.exists() else []


def check_broker(settings: MqttSettings | None, status: Message | None) -> Iterator[Finding]:
    if settings is None:
        yield good("broker", "none is configured")
        return
    output = _output(status, "mqtt")
    if output:
        fault = output["fault"] or (None if output["connected"] else f"{output['address']} is not connected yet")
    else:
        fault = _try_broker(settings)
    if fault:
        yield failure("broker", fault, "Check that the broker runs, and url, username and password under [mqtt]")
    else:
        yield good("broker", f"{settings.address} accepts the login")
    if output and output["dropped"]:
        fix = "If the broker is often away for long, raise outbox_events under [mqtt]"
        yield warning("broker", f"{output['dropped']} events never reached it", fix)


def _try_broker(settings: MqttSettings) -> str | None:
    from lpedge.outputs.mqtt.connection import try_broker

    try:
        try_broker(settings)
    except LpedgeError as error:
        return f"broker {settings.address}: {error}"
    return None


def _output(status: Message | None, name: str) -> Message | None:
    return next((output for output in status["outputs"] if output["name"] == name), None) if status else None
