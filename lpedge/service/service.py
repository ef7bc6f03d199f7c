"""The service's life: start, reload and stop. `loop.py` has what happens to each frame."""

import contextlib
import functools
import gc
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from lpedge.camera import CameraSettings, Source, open_source
from lpedge.errors import LpedgeError
from lpedge.outputs import Command, Outputs
from lpedge.service import wire
from lpedge.service.answers import Answers
from lpedge.service.clock import Clock, SystemTime
from lpedge.service.config import Config, check_files, load_config
from lpedge.service.drawn import Drawn
from lpedge.service.files import sole_use_of
from lpedge.service.health import Health
from lpedge.service.housekeeping import Housekeeping
from lpedge.service.loop import Loop
from lpedge.service.notify import Notifier
from lpedge.service.pipeline import Pipeline, Step
from lpedge.service.recall import just_served
from lpedge.service.relay_off import remember_ports
from lpedge.service.search import Recognizes, make_recognizer
from lpedge.store import LiveList

SWITCH_INTERVAL_S = 0.0005  # Python's default lets any busy thread keep the loop or a port waiting for 5 ms


class Service:
    """One box. `run` takes the calling thread for the frame loop.

    A `recognizer`, `source` or `system_time` given here stands in for the real one. Unless `paced`, frames are taken
    as fast as the source gives them, and their own stamps are the time. `on_step` is called on the loop's thread.
    """

    loop: Loop  # these exist once `ready` is set
    clock: Clock
    health: Health
    drawn: Drawn

    def __init__(
        self,
        config: Config,
        *,
        recognizer: Recognizes | None = None,
        source: Source | None = None,
        system_time: SystemTime | None = None,
        paced: bool = True,
        on_step: Callable[[Step], None] = lambda step: None,
    ) -> None:
        self.config = config
        self.ready = threading.Event()
        self.started_at = time.monotonic()
        self._stand_in_recognizer = recognizer
        self._stand_in_source = source
        self._system_time = system_time
        self._paced = paced
        self._on_step = on_step
        self._answers = Answers(self)
        self._notifier = Notifier()
        self._changing = threading.Lock()  # one reload or drawing at a time, and none while stopping
        self._errands: dict[str, threading.Thread] = {}
        # Plain flags, as a signal handler must not take a lock that the interrupted loop may hold.
        self._stop_asked = self._reload_asked = self._thread_died = False

    def stop(self) -> None:
        """Safe in a signal handler and from any thread."""
        self._stop_asked = True

    def reload_soon(self) -> None:
        """Safe in a signal handler. The result goes to the journal and the log."""
        self._reload_asked = True

    def run(self) -> None:
        """Until `stop`, or until a recording has ended and its last events are delivered."""
        with contextlib.ExitStack() as stack:
            self._start(stack)
            loop = self.loop
            while not (self._stop_asked or loop.source.ended):
                loop.turn()
                if not self._thread_died:  # otherwise the gate works on until the watchdog restarts the service
                    self._notifier.progress(time.monotonic())
                if self._reload_asked:
                    self._reload_asked = not self._errand("reload", lambda: self.reload("signal"))
            loop.finish_pulses(self.config.longest_pulse_s, lambda: self._stop_asked)

    def status(self) -> wire.Message:
        return self._answers.state()

    def reload(self, origin: str) -> None:
        """Not for the loop's thread. Raises LpedgeError, and changes nothing, if the new settings cannot be used."""
        with self._changing:
            try:
                config, recognizer, recording = self._prepare_reload()
            except LpedgeError as error:
                self.health.note("fault", f"reload refused, so the old settings stay: {error}", origin)
                self.health.set("configuration", f"the file is not the one in force: {error}", quietly=True)
                raise
            old, drawn = self.config, Drawn(config)
            rewired = (config.serial, config.mqtt, config.keep_plates_s) != (old.serial, old.mqtt, old.keep_plates_s)

            def apply() -> Outputs | None:
                if config.camera != old.camera:
                    self.loop.change_source(lambda: recording or open_camera(config.camera))
                self.loop.pipeline.recognizer = recognizer
                self.loop.pipeline.configure(drawn.settings)
                self.health.writer.retention = config.retention
                self.config, self.drawn = config, drawn
                # Before the next frame, or the new rules would open the old gate.
                return self.loop.detach_outputs() if rewired else None

            old_outputs = self.loop.call(apply)
            if rewired:
                self._replace_outputs(old_outputs)
            drawn.forget_stale()
            self.health.set("configuration", None, quietly=True)
            self.health.set("zone", drawn.fault)
            self.health.note("reload", "the configuration was read again", origin)

    def draw(self, origin: str, zone: Any, approach: Any) -> None:
        """Not for the loop's thread."""
        with self._changing:
            self.drawn.draw(zone, approach)
            self.loop.call(lambda: self.loop.pipeline.configure(self.drawn.settings))
            self.health.set("zone", None)
            keys = [key for key, value in (("zone", zone), ("approach", approach)) if value is not None]
            self.health.note("zone", f"new {' and '.join(keys)}", origin)

    def _start(self, stack: contextlib.ExitStack) -> None:
        """What is pushed on `stack` is undone in reverse: the relays go off before the slower parts are closed."""
        config = self.config
        stack.enter_context(sole_use_of(config.state_dir))
        recognizer = self._recognizer_for(config)
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(SWITCH_INTERVAL_S)

        self.clock = Clock(config.state_dir, self._system_time)
        # A recording starts again from its beginning, but a lane goes on.
        served = just_served(config.state_dir, self.clock.current) if config.camera.live else []
        self.health = stack.enter_context(contextlib.closing(Health(config, self.clock)))
        stack.enter_context(self._accounted_for())
        plates = LiveList(config.state_dir, self.health.list_alarm)
        stack.callback(plates.close)
        self.drawn = Drawn(config)
        self.drawn.forget_stale()
        self.health.set("zone", self.drawn.fault)

        pipeline = Pipeline(recognizer, self.drawn.settings, plates.lookup, paced=self._paced)
        pipeline.lane.recall(served)
        source = self._stand_in_source or open_camera(config.camera)
        self.loop = Loop(source, pipeline, self.clock, self.health)
        self.loop.on_step, self.loop.on_command = self._on_step, self._obey
        stack.callback(lambda: self.loop.source.close())
        stack.callback(
            Housekeeping(config.state_dir, self.loop, self.health, plates, self._answers, self._notifier).close
        )
        remember_ports(config.state_dir, config.serial)
        self._attach_outputs()
        stack.callback(self._stop_outputs)
        gc.freeze()  # a full collection would otherwise walk every imported module, between a frame and its pulse
        stack.callback(gc.unfreeze)
        self._notifier.ready()
        self.ready.set()

    @contextlib.contextmanager
    def _accounted_for(self) -> Iterator[None]:
        """Log the start, the stop, and the death of any thread in between."""

        def thread_died(death: threading.ExceptHookArgs) -> None:
            self._thread_died = True
            name = death.thread.name if death.thread else "?"
            self.health.set(f"thread {name}", f"ended by {death.exc_type.__name__}; the journal has the cause")
            usual_hook(death)

        died_before = (self.config.state_dir / wire.SOCKET_NAME).exists()
        detail = f"camera {self.config.camera.name}, mode {self.config.lane.mode}"
        self.health.note("start", detail + ("; the last run did not stop in order" if died_before else ""))
        usual_hook, threading.excepthook = threading.excepthook, thread_died
        why = "on an unexpected error; the journal has the cause"
        try:
            yield
            why = "on request" if self._stop_asked else "the recording ended"
        except LpedgeError as error:
            why = str(error)
            raise
        finally:
            threading.excepthook = usual_hook
            self.health.note("stop", why)

    def _recognizer_for(self, config: Config) -> Recognizes:
        return self._stand_in_recognizer or make_recognizer(config.vision)

    def _prepare_reload(self) -> tuple[Config, Recognizes, Source | None]:
        """Everything about a reload that can fail."""
        old = self.config
        if old.path is None:
            raise LpedgeError("This service was not started from a file.")
        config = load_config(old.path)
        if config.state_dir != old.state_dir:
            raise LpedgeError(f'state_dir = "{config.state_dir}": changing it takes a restart of the service')
        check_files(config)
        recognizer = self.loop.pipeline.recognizer if config.vision == old.vision else self._recognizer_for(config)
        is_new_recording = config.camera != old.camera and not config.camera.live
        return config, recognizer, open_camera(config.camera) if is_new_recording else None

    def _attach_outputs(self) -> None:
        config = self.config
        for part in self.health.problems:
            if part.startswith("output "):
                self.health.set(part, None, quietly=True)  # the new ones report for themselves
        self.loop.outputs = Outputs(
            config.serial,
            config.mqtt,
            config.state_dir,
            self.loop.report,
            keep_plates=config.keep_plates_s,
            now=lambda: self.clock.current.now(),
        )
        self.loop.ledger.ports = config.serial
        self.loop.outputs.start()

    def _replace_outputs(self, old: Outputs | None) -> None:
        """An opening that falls in the gap is logged as failed, and its vehicle gets another on a fresh frame."""
        if old:
            old.stop()
        remember_ports(self.config.state_dir, self.config.serial)
        self.loop.call(self._attach_outputs)

    def _stop_outputs(self) -> None:
        self._notifier.stopping()
        while not self._changing.acquire(timeout=0.02):
            self.loop.attend()
        self.loop.end_passages()
        self.loop.attend()
        if outputs := self.loop.detach_outputs():
            outputs.stop()
        self.loop.attend()

    def _obey(self, command: Command) -> None:
        if command.name == "snapshot":
            self._errand("snapshot", self._answers.publish_snapshot)
            return
        try:
            self.loop.pulse("mqtt", command.received_at)
        except LpedgeError as error:
            self.health.note("fault", f"an open command was not carried out: {error}", "mqtt")

    def _errand(self, name: str, job: Callable[[], None]) -> bool:
        """Do a job off the loop, unless the last of that name is still at it."""
        if name in self._errands and self._errands[name].is_alive():
            return False
        self._errands[name] = threading.Thread(target=functools.partial(_quietly, job), name=name, daemon=True)
        self._errands[name].start()
        return True


def open_camera(settings: CameraSettings) -> Source:
    """A live camera is never refused, as it may yet come. Anything else was taken for a file, perhaps wrongly."""
    try:
        return open_source(settings)
    except LpedgeError as error:
        # The error quotes the source in a spelling of its own, so a password cannot be cut out of it.
        cause = error if settings.name == settings.source else f"{settings.name} is no file that can be played"
        raise LpedgeError(
            f'[camera] source: {cause}. Use "picamera2", rtsp://..., /dev/video0, "simulated", a video or a folder'
        ) from None


def _quietly(job: Callable[[], None]) -> None:
    with contextlib.suppress(LpedgeError):  # which the job has logged
        job()
