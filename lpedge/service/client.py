"""How other processes talk to the running service. Each call is one short connection, so any thread may make it."""

import contextlib
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lpedge.errors import LpedgeError
from lpedge.records import Image, Plate
from lpedge.service import wire
from lpedge.service.latency import unpack

LONGEST_REPLY = 4_000_000

Points = Sequence[Sequence[float]]


class NotRunning(LpedgeError):
    """No service listens in the state directory."""


@dataclass(frozen=True, slots=True)
class View:
    """The newest frame, whole and unblurred, with the plates last found. Those outside the zone have no text."""

    pixels: Image
    serial: int  # grows with every frame; pass it as `after` to wait for another
    age_s: float
    plates: tuple[Plate, ...]


class Client:
    """Every method raises NotRunning, or LpedgeError with the service's reason for refusing."""

    def __init__(self, state_dir: Path, timeout: float = 30.0) -> None:
        self._state_dir = state_dir
        self._timeout = timeout

    def status(self) -> wire.Message:
        """Health and settings in force. docs/service.md lists the keys."""
        return self._ask("status")[0]

    def frame(self, after: int | None = None) -> View | None:
        """None if there is no frame yet, or it is still the one whose serial is `after`."""
        import numpy as np  # here, so that the other requests start quickly

        reply, payload = self._ask("frame", after=after)
        if not payload:
            return None
        pixels = np.frombuffer(payload, np.uint8).reshape(reply["height"], reply["width"])
        plates = tuple(Plate(**{key: _tupled(value) for key, value in plate.items()}) for plate in reply["plates"])
        return View(pixels, reply["serial"], reply["age_s"], plates)

    def pulse(self, origin: str, output: str | None = None) -> list[wire.Message]:
        """Open the real gate once, and log who asked. Returns each output's "output", "outcome" and "detail"."""
        return self._ask("pulse", origin=origin, output=output)[0]["deliveries"]

    def reload(self, origin: str) -> None:
        """Read the configuration file again. If it is refused, the old settings stay."""
        self._ask("reload", origin=origin)

    def set_zone(self, origin: str, zone: str | Points | None = None, approach: str | Points | None = None) -> None:
        """Set either or both, written as in the configuration. They apply at once and outlive a restart."""
        self._ask("zone", origin=origin, zone=zone, approach=approach)

    def set_clock(self, origin: str, seconds_since_1970: float) -> None:
        """Tell the service the time. It holds until the box restarts or synchronises."""
        self._ask("clock", origin=origin, time=seconds_since_1970)

    def erase(self, plate: str) -> None:
        """Blank a plate in the events that wait in memory for the broker or the disk."""
        self._ask("erase", plate=plate)

    def latency(self) -> dict[str, list[float]]:
        """The latest timings in milliseconds, by stage: see `lpedge.service.latency`."""
        return unpack(self._ask("latency")[0]["timings"])

    def _ask(self, name: str, **arguments: Any) -> tuple[wire.Message, bytes]:
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM) as channel, channel.makefile("rb") as stream:
                channel.settimeout(self._timeout)
                with wire.address_in(self._state_dir) as address:
                    channel.connect(address)
                with contextlib.suppress(BrokenPipeError):  # a service that hangs up has said why
                    wire.send(channel, {"ask": name, **arguments})
                reply = wire.receive(stream, LONGEST_REPLY)
                payload = stream.read(reply.get("bytes", 0)) if reply else b""
        except (FileNotFoundError, ConnectionRefusedError):
            raise NotRunning(
                f"The service is not running on {self._state_dir}. Start it with `sudo systemctl start lpedge`."
            ) from None
        except PermissionError:
            raise LpedgeError(f"This user may not reach the service in {self._state_dir}. Use sudo.") from None
        except (OSError, wire.Garbled) as error:
            raise LpedgeError(f"The service did not answer: {error}") from error
        if reply is None or len(payload) != reply.get("bytes", 0):
            raise LpedgeError("The service stopped before it had answered.")
        if "error" in reply:
            raise LpedgeError(reply["error"])
        return reply, payload


def _tupled(value: Any) -> Any:
    return tuple(map(_tupled, value)) if isinstance(value, list) else value
