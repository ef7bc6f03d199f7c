"""Whether the picture libraries import, and whether a copy from pip hides one that apt's picamera2 needs."""

import importlib.machinery
import importlib.metadata
import importlib.util
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from lpedge.camera import CameraSettings
from lpedge.service.doctor.findings import Finding, failure, good, warning

APT_FOLDER = Path("/usr/lib/python3/dist-packages")
_ALWAYS = {"numpy": "python3-numpy", "cv2": "python3-opencv", "PIL": "python3-pil"}  # module: apt's package
_PI_CAMERA = {"picamera2": "python3-picamera2"}
_CAMERA_STACK = ("numpy", "picamera2", "libcamera", "simplejpeg", "pykms", "av")
_IMPORT = """
import importlib, sys
for name in sys.argv[1:]:
    print(name, end=" ", flush=True)
    print(getattr(importlib.import_module(name), "__version__", ""))
"""
_PATIENCE_S = 120


def check(camera: CameraSettings, apt_folder: Path = APT_FOLDER) -> Iterator[Finding]:
    uses_picamera2 = camera.kind == "picamera2"
    needed = _ALWAYS | _PI_CAMERA if uses_picamera2 else _ALWAYS
    hidden = [name for name in _CAMERA_STACK if uses_picamera2 and _hides_apts(name, apt_folder)]
    versions, complaint = _try_importing(list(needed))
    if hidden:
        text = f"pip's copy of {' and '.join(hidden)} hides apt's, which picamera2 was built for"
        if complaint:
            yield failure("libraries", f"{text}: {complaint}", _fix_for_hidden(hidden))
        else:
            yield warning("libraries", f"{text}; the next upgrade can break the camera", _fix_for_hidden(hidden))
    elif complaint:
        name = versions[-1] if versions else "numpy"
        fix = f"sudo apt install --reinstall --no-install-recommends {needed.get(name, needed['numpy'])}"
        if _in_apt(name, apt_folder) and not importlib.util.find_spec(name):
            fix = "apt has it, but this environment was made without --system-site-packages: use sudo make install"
        yield failure("libraries", f"{name} cannot be imported: {complaint}", fix)
    else:
        yield good("libraries", ", ".join(versions))


def _try_importing(modules: list[str]) -> tuple[list[str], str | None]:
    """In another process, as a misfit can crash. Returns a line for each that was tried, and why the last failed."""
    command = [sys.executable, "-P", "-c", _IMPORT, *modules]
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=_PATIENCE_S)
    except subprocess.TimeoutExpired:
        return modules[-1:], "importing hangs"
    last_words = done.stderr.strip().rpartition("\n")[2] or f"Python ended with status {done.returncode}"
    return [line.strip() for line in done.stdout.splitlines()], last_words if done.returncode else None


def _in_apt(module: str, apt_folder: Path) -> bool:
    return importlib.machinery.PathFinder.find_spec(module, [str(apt_folder)]) is not None


def _hides_apts(module: str, apt_folder: Path) -> bool:
    in_use = importlib.machinery.PathFinder.find_spec(module)
    origin = in_use and in_use.origin
    return bool(origin) and _in_apt(module, apt_folder) and not Path(str(origin)).is_relative_to(apt_folder)


def _fix_for_hidden(modules: list[str]) -> str:
    """pip's OpenCV goes too: it needs the numpy that it brought."""
    providers = importlib.metadata.packages_distributions()
    names = {name for module in modules for name in providers.get(module, [module])[:1]}
    names |= {name for name in providers.get("cv2", ()) if "numpy" in modules and name.startswith("opencv-")}
    in_use = importlib.machinery.PathFinder.find_spec(modules[0])
    if in_use and str(in_use.origin).startswith("/usr/local/lib/python3"):
        return f"sudo /usr/bin/python3 -m pip uninstall --break-system-packages {' '.join(sorted(names))}"
    return f"sudo {shlex.quote(sys.executable)} -m pip uninstall {' '.join(sorted(names))}"
