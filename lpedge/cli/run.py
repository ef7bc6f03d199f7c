"""`lpedge run`: the service."""

import os
import signal
from typing import TYPE_CHECKING

import click

from lpedge.cli._options import config_option

if TYPE_CHECKING:
    from lpedge.service.config import Config
    from lpedge.service.service import Service


@click.command("run")
@config_option
@click.option("--check", is_flag=True, help="Only check the configuration. It touches no camera, port or data.")
def command(config: "Config", check: bool) -> None:
    """Watch the lane and work the gate.

    SIGHUP reloads the configuration. A video or folder plays at its own rate, and then the command ends.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # before numpy loads: its pool would only take memory
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")  # at these sizes a pool costs more than it saves
    from lpedge.service.config import check_files
    from lpedge.service.search import make_recognizer
    from lpedge.service.service import Service, open_camera

    if check:
        check_files(config)
        if not config.camera.live:
            open_camera(config.camera).close()
        make_recognizer(config.vision)
        click.echo(f"{config.path} is in order.")
    else:
        serve(Service(config))


def serve(service: "Service") -> None:
    """Run it as the whole of this process: with signals, and a journal on standard error."""
    from lpedge.service.journal import journal

    signal.signal(signal.SIGTERM, lambda *_: service.stop())
    signal.signal(signal.SIGINT, lambda *_: service.stop())
    signal.signal(signal.SIGHUP, lambda *_: service.reload_soon())
    with journal():
        service.run()
