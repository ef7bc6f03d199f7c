"""The three jobs behind `make install`, `make wheels` and `make uninstall`."""

import argparse
import fcntl
import os
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from installer import debs, switch, system, wheels
from installer.system import CONFIGURATION, HOME, SOURCE, STATE, USER, Refusal, attempt, lpedge_in, run, say


def install(web: str | None, folder: Path | None, web_password_file: Path | None) -> None:
    system.check_machine()
    _need_systemd()
    if folder and not list(folder.glob("lpedge-*.whl")):
        raise Refusal(f"{folder} holds no wheel of lpedge. Fill it with `sudo make wheels WHEELS=FOLDER`.")
    if web_password_file and not web_password_file.is_file():
        raise Refusal(f"{web_password_file}: no such file.")
    is_upgrade, had_web = switch.current() is not None, switch.is_installed(system.WEB_SERVICE)
    wants_web = web == "yes" if web else had_web or bool(web_password_file) or (not is_upgrade and _offer_web())

    packages = folder / "debs" if folder and (folder / "debs").exists() else None  # wheels alone spare the compiling
    debs.install(debs.LIBRARIES, if_offered=debs.PI_CAMERA, folder=packages)
    HOME.mkdir(exist_ok=True)
    release = Path(tempfile.mkdtemp(prefix=time.strftime("release-%Y%m%d-"), dir=HOME))
    try:
        _fill(release, folder, wants_web)
        _prepare_box(release)
        _check(release)
        if wants_web:
            _set_web_password(release, web_password_file)
        switch.switch_to(release, wants_web)
    finally:
        switch.remove_unused_releases()

    say("lpedge is upgraded." if is_upgrade else "lpedge is installed.")
    if not is_upgrade:
        say(f"Next: edit {CONFIGURATION}, then run `sudo systemctl reload lpedge` and `sudo lpedge doctor`.")
    if wants_web and not had_web:
        say('The page answers only on this box until you set listen = "0.0.0.0:8080" under [web]: see docs/web.md.')


def fill_folder(folder: Path) -> None:
    system.check_machine()
    if (folder / "debs").exists() and not (folder / "debs/Packages").exists():
        raise Refusal(f"{folder}/debs is not the installer's, and would be replaced. Name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    wheels.build(folder, web=True)
    debs.download(folder / "debs")
    say(f"Take {folder} and this source tree to the site, and run `sudo make install WHEELS=FOLDER` there.")


def uninstall(purge: str) -> None:
    _need_systemd()
    switch.put_in_place(None, [])
    folders = [HOME]
    if purge == "yes":
        drop_ins = [system.UNITS / f"{unit}.d" for unit in (system.SERVICE, system.WEB_SERVICE)]
        folders += CONFIGURATION.parent, STATE, *drop_ins
        if attempt("id", USER).returncode == 0:
            run("userdel", USER)
    for folder in filter(Path.exists, folders):
        shutil.rmtree(folder)
    if purge == "yes":
        say("lpedge is removed, with its configuration, list and log.")
    else:
        say(f"lpedge is removed. {CONFIGURATION.parent} and {STATE} stay, and plates there no longer expire.")
        say("To delete them too: sudo make uninstall PURGE=yes")


def _need_systemd() -> None:
    if not Path("/run/systemd/system").is_dir():
        raise Refusal("systemd is not running on this machine. To try lpedge without installing it: make demo")


def _offer_web() -> bool:
    question = "Add the web page, for aiming the camera and editing the list from a phone? [Y/n] "
    return sys.stdin.isatty() and not input(question).strip().lower().startswith("n")


def _fill(release: Path, folder: Path | None, web: bool) -> None:
    release.chmod(0o755)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        if not folder:
            wheels.build(Path(scratch), web)
        wheels.install(release, folder or Path(scratch), web)
    # Each release keeps its own units, so that a rollback brings those back too.
    (release / "systemd").mkdir()
    for name in (system.SERVICE, system.WEB_SERVICE, "last_resort.py"):
        shutil.copyfile(SOURCE / "systemd" / name, release / "systemd" / name)


def _prepare_box(release: Path) -> None:
    """The user, the folders and the configuration. Whatever exists is left as it is."""
    if attempt("id", USER).returncode:
        account = "--system", "--user-group", "--home-dir", STATE, "--no-create-home", "--shell", "/usr/sbin/nologin"
        run("useradd", *account, USER)
    run("usermod", "--append", "--groups", ",".join(system.GROUPS), USER)
    if not STATE.exists():
        run("install", "-d", "-m750", "-o", USER, "-g", USER, STATE)
    if not CONFIGURATION.exists():
        [example] = release.glob("lib/*/site-packages/lpedge/service/example.toml")
        run("install", "-d", "-m2750", "-g", USER, CONFIGURATION.parent)  # files added there get the group too
        run("install", "-m640", "-g", USER, example, CONFIGURATION)


def _check(release: Path) -> None:
    say("Checking the configuration and the data.")
    for what, *command in (
        ("configuration", "run", "--check"),
        ("plate list", "plates", "list", "--json"),
        ("log", "events", "--limit", "1"),
    ):
        done = attempt(*lpedge_in(release), *command)  # its output holds plates, so only its complaint is shown
        if done.returncode:
            raise Refusal(f"{done.stderr}The new version cannot use the {what}, so nothing was changed.")


def _set_web_password(release: Path, password_file: Path | None) -> None:
    command = *lpedge_in(release), "web", "set-password"
    if password_file:
        with password_file.open("rb") as file:
            run(*command, "--stdin", stdin=file, failure="The page's password was refused, so nothing was changed.")
    elif not (STATE / "web-password").exists():
        for _ in range(3 if sys.stdin.isatty() else 0):
            if attempt(*command, stdin=None, capture_output=False).returncode == 0:
                return
        say("The page shows nothing until it has a password: sudo lpedge web set-password")


def _path(text: str) -> Path:
    return Path(text).expanduser().absolute()


def main() -> None:
    parser = argparse.ArgumentParser(prog="installer", description=__doc__)
    jobs = parser.add_subparsers(required=True)
    job = jobs.add_parser("install")
    job.set_defaults(job=install)
    job.add_argument("--web", choices=("yes", "no"))
    job.add_argument("--wheels", dest="folder", type=_path)
    job.add_argument("--web-password-file", type=_path)
    job = jobs.add_parser("wheels")
    job.set_defaults(job=fill_folder)
    job.add_argument("folder", type=_path)
    job = jobs.add_parser("uninstall")
    job.set_defaults(job=uninstall)
    job.add_argument("--purge", choices=("yes", "no"), default="no")
    arguments = vars(parser.parse_args())

    if os.geteuid():
        sys.exit("This changes the system, so run it with sudo. To try lpedge without installing it: make demo")
    os.umask(0o022)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # a dropped connection must not leave the gate stopped
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        fcntl.flock(os.open("/run/lpedge-installer.lock", os.O_CREAT, 0o600), fcntl.LOCK_EX | fcntl.LOCK_NB)
        arguments.pop("job")(**arguments)
    except BlockingIOError:
        sys.exit("The installer is already running.")
    except (Refusal, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted.")


if __name__ == "__main__":
    main()
