"""What comes from apt: everything that must fit the system's libcamera and numpy."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from installer.system import attempt, run, say

LIBRARIES = ("python3-venv", "python3-numpy", "python3-opencv", "python3-pil", "tzdata")
PI_CAMERA = ("python3-picamera2",)  # only Raspberry Pi's archive has it
BUILD_TOOLS = ("python3-venv", "python3-dev", "gcc", "libc6-dev")
_APT = ("apt-get", "-qq", "--yes", "--no-install-recommends", "-o", "DPkg::Lock::Timeout=600")


def install(packages: Sequence[str], *, if_offered: Sequence[str] = (), folder: Path | None = None) -> None:
    """Those that are missing: from the network, or else from a `folder` that `download` filled."""
    packages, if_offered = _missing(packages), _missing(if_offered)
    if not packages and not if_offered:
        return
    with tempfile.TemporaryDirectory() as scratch:
        options = _repository_in(folder, Path(scratch)) if folder else []
        attempt(*_APT, *options, "update")  # old lists may do
        offered = _offered(if_offered, options)
        for package in set(if_offered) - set(offered):
            say(f"apt does not offer {package} here, so it is left out.")
        if packages := [*packages, *offered]:
            say(f"Installing from apt: {' '.join(packages)}")
            advice = "Fill the folder again with `make wheels`" if folder else "With no network, use WHEELS=FOLDER"
            run(*_APT, *options, "--no-remove", "install", *packages, failure=f"apt failed. {advice}.")


def download(folder: Path) -> None:
    """As for a system that has nothing yet, since the site's box may lack what this one has."""
    say("Downloading apt's packages")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        os.chmod(scratch, 0o755)  # apt downloads as a user of its own
        Path(scratch, "archives/partial").mkdir(parents=True)
        Path(scratch, "status").touch()
        run(*_APT, "update")
        options = "-o", f"Dir::Cache={scratch}", "-o", f"Dir::State::status={scratch}/status"
        run(*_APT, *options, "--download-only", "install", *LIBRARIES, *_offered(PI_CAMERA, []))
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        index = []
        for package in sorted(Path(scratch).glob("archives/*.deb")):
            content, name = package.read_bytes(), package.name.replace("%", "_")
            (folder / name).write_bytes(content)
            place = f"Filename: ./{name}\nSize: {len(content)}\nSHA256: {hashlib.sha256(content).hexdigest()}\n"
            index.append(run("dpkg-deb", "--field", package) + place)
    (folder / "Packages").write_text("\n".join(index), encoding="utf-8")


def _missing(packages: Sequence[str]) -> list[str]:
    query = "dpkg-query", "--show", "--showformat", "${db:Status-Status}"
    return [package for package in packages if attempt(*query, package).stdout != "installed"]


def _offered(packages: Sequence[str], options: list[str]) -> list[str]:
    return [package for package in packages if attempt("apt-cache", *options, "show", package).stdout]


def _repository_in(folder: Path, scratch: Path) -> list[str]:
    """apt's options to use that folder alone, leaving the system's own lists as they are."""
    (scratch / "lists/partial").mkdir(parents=True)
    (scratch / "debs").symlink_to(folder)  # its own path may have spaces
    (scratch / "sources.list").write_text(f"deb [trusted=yes] file:{scratch}/debs ./\n")
    settings = (
        f"Dir::Etc::SourceList={scratch}/sources.list",
        "Dir::Etc::SourceParts=-",
        f"Dir::State::Lists={scratch}/lists",
        "Dir::Cache::pkgcache=",
        "Dir::Cache::srcpkgcache=",
        "APT::Sandbox::User=root",
    )
    return [word for setting in settings for word in ("-o", setting)]
