"""Whether this process's user can use the files and devices that the service needs."""

import contextlib
import grp
import os
import pwd
import shlex
import stat
from collections.abc import Iterator
from pathlib import Path

from lpedge.service.backup import named_files
from lpedge.service.config import Config
from lpedge.service.doctor.findings import Finding, failure, good, warning

_PI_CAMERA_DEVICES = ("dev/media*", "dev/video*", "dev/v4l-subdev*", "dev/dma_heap/*")


def check(config: Config, root: Path = Path("/")) -> Iterator[Finding]:
    found = [*_check_state(config.state_dir), *_check_files(config), *_check_camera(config, root)]
    yield from found or [good("permissions", f"{_user()} can use the state, the files and the camera's devices")]


def fix_for_reading(path: Path) -> str | None:
    """None unless it is permission that is lacking."""
    try:
        os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
    except PermissionError:
        name = shlex.quote(str(path))
        return f"Run this with sudo. If you did: sudo chgrp {_user()} {name} && sudo chmod 640 {name}"
    except OSError:
        pass
    return None


def fix_for_device(device: Path) -> str:
    group = device.stat().st_gid
    with contextlib.suppress(KeyError):
        if group and group not in os.getgroups():
            return f"sudo usermod -aG {grp.getgrgid(group).gr_name} {_user()} && sudo systemctl restart lpedge"
    return f'Add a udev rule that gives {device} GROUP="dialout" (a camera: "video") and MODE="0660"'


def _check_state(state_dir: Path) -> Iterator[Finding]:
    nearest = next(path for path in (state_dir, *state_dir.parents) if os.path.exists(path))
    name, user = shlex.quote(str(state_dir)), _user()
    if not os.access(nearest, os.R_OK | os.W_OK | os.X_OK):
        fix = f"sudo install -d -m 750 -o {user} {name}"
        yield failure("permissions", f"{user} cannot write to {state_dir}", fix)
    elif foreign := [path for path in state_dir.glob("*") if path.exists() and not os.access(path, os.R_OK | os.W_OK)]:
        yield failure("permissions", f"{user} cannot write to {min(foreign)}", f"sudo chown -R {user}: {name}")


def _check_files(config: Config) -> Iterator[Finding]:
    files = {member.removeprefix("files/"): path for member, path in named_files(config).items()}
    for key, path in files.items():
        if fix := fix_for_reading(path):
            yield failure("permissions", f"{_user()} cannot read {path}", fix)
        elif not path.exists():
            yield failure("permissions", f"{path} does not exist", f"Create it, or correct {key}")

    secrets = [path for key, path in files.items() if key.endswith(("password_file", "key_file"))]
    mqtt = config.mqtt
    if config.path and ("@" in config.camera.source or (mqtt and (mqtt.password or "@" in mqtt.url))):
        secrets.append(config.path)
    for path in filter(_is_public, secrets):
        yield warning("permissions", f"every user can read {path}", f"sudo chmod o= {shlex.quote(str(path))}")


def _is_public(path: Path) -> bool:
    with contextlib.suppress(OSError):
        return bool(path.stat().st_mode & stat.S_IROTH) and all(up.stat().st_mode & stat.S_IXOTH for up in path.parents)
    return False


def _check_camera(config: Config, root: Path) -> Iterator[Finding]:
    devices = [Path(config.camera.source)] if config.camera.kind == "usb" else []
    if config.camera.kind == "picamera2":
        devices = [device for pattern in _PI_CAMERA_DEVICES for device in sorted(root.glob(pattern))]
    if denied := [device for device in devices if device.exists() and not os.access(device, os.R_OK | os.W_OK)]:
        yield failure("permissions", f"{_user()} cannot open {denied[0]}", fix_for_device(denied[0]))


def _user() -> str:
    with contextlib.suppress(KeyError):
        return pwd.getpwuid(os.getuid()).pw_name
    return str(os.getuid())
