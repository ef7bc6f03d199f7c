import os
import pickle
import pwd

from click.testing import CliRunner

from lpedge.cli import main


def invoke(*arguments):
    """In this process, which is quicker. An error that is not ours is raised."""
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"}


def unprivileged(job):
    """The result of `job()`, as a user whom permissions bind."""
    if os.geteuid():
        return job()
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            nobody = pwd.getpwnam("nobody")
            os.setgroups([])
            os.setgid(nobody.pw_gid)
            os.setuid(nobody.pw_uid)
            os.write(writing, pickle.dumps(job()))
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        result = pipe.read()
    os.waitpid(child, 0)
    return pickle.loads(result)
