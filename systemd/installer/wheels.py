"""What comes from pip: lpedge and its small libraries, into a virtual environment over apt's large ones."""

import email
import re
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

from installer import debs
from installer.system import SOURCE, run, say

# pip's copies of these would break picamera2, or stop fitting libcamera at the next `apt upgrade`.
FROM_APT = (
    *("numpy", "pillow", "picamera2", "simplejpeg", "rpi-libcamera", "rpi-kms"),
    *("opencv-python", "opencv-python-headless", "opencv-contrib-python", "opencv-contrib-python-headless"),
)
_SOURCES = ("pyproject.toml", "setup.py", "README.md", "LICENSE", "cython_ext", "lpedge")


def requirements(metadata: str, web: bool) -> list[str]:
    """Those in a wheel's METADATA that are for pip to install."""
    wanted = []
    for line in email.message_from_string(metadata).get_all("Requires-Dist", ()):
        name = re.split(r"[^\w.-]", line)[0].lower().replace("_", "-")
        extra = re.search(r"""\s*(;|and)\s*extra == ["']([\w.-]+)["']""", line)
        if name not in FROM_APT and (not extra or (web and extra[2] == "web")):
            wanted.append(line.replace(extra[0], "") if extra else line)
    return wanted


def build(folder: Path, web: bool) -> None:
    """Put wheels of this source tree and of its requirements in `folder`."""
    debs.install(debs.BUILD_TOOLS)
    say("Compiling lpedge. On a Pi this takes several minutes.")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        scratch = Path(name)
        source = scratch / "source"  # a copy, so that root leaves nothing in the tree
        source.mkdir()
        run("cp", "-R", *(SOURCE / part for part in _SOURCES), source)
        pip = _make_environment(scratch / "venv")
        run(*pip, "wheel", "--no-deps", "--wheel-dir", scratch / "built", source, failure="lpedge did not compile.")
        [wheel] = scratch.glob("built/*.whl")
        with zipfile.ZipFile(wheel) as archive:
            [metadata] = (archive.read(name) for name in archive.namelist() if name.endswith(".dist-info/METADATA"))
        run(*pip, "wheel", "--wheel-dir", folder, *requirements(metadata.decode(), web), failure="A download failed.")
        for earlier in folder.glob("lpedge-*.whl"):
            earlier.unlink()
        shutil.copyfile(wheel, folder / wheel.name)


def install(release: Path, folder: Path, web: bool) -> None:
    """Make `release` a virtual environment with lpedge in it, from the wheels in `folder` alone."""
    say(f"Installing into {release}")
    pip = _make_environment(release, "--system-site-packages")
    # No version is below 0. In the environment's pip.conf, this binds a later `pip install` too.
    (release / "from-apt.txt").write_text("".join(f"{name}<0\n" for name in FROM_APT))
    (release / "pip.conf").write_text(f"[install]\nconstraint = {release}/from-apt.txt\n")
    add = *pip, "install", "--no-index", "--find-links", folder, "--ignore-installed", "--no-warn-conflicts"
    add += "--constraint", release / "from-apt.txt"  # again, as $PIP_CONSTRAINT would override the file
    failure = f"{folder} lacks a wheel for this box. Fill it with `make wheels` on one with the same system."
    run(*add, "--no-deps", "lpedge", failure=failure)
    [metadata] = release.glob("lib/*/site-packages/lpedge-*.dist-info/METADATA")
    run(*add, *requirements(metadata.read_text(encoding="utf-8"), web), failure=failure)


def _make_environment(folder: Path, *options: str) -> tuple[object, ...]:
    """Returns the command for its pip."""
    run(sys.executable, "-m", "venv", *options, folder)
    return folder / "bin/python", "-m", "pip", "--quiet", "--disable-pip-version-check", "--no-cache-dir"
