"""An open serial port whose writes cannot block for ever or leave late."""

from __future__ import annotations

import contextlib
import errno
import os
import termios
import time

import serial

from lpedge.outputs.settings import SerialSettings

PORT_ERRORS = (OSError, termios.error, ValueError)  # pyserial lets all three through
STALL_TIME = 0.5
_DRAIN_POLL = 0.001
_PARITIES = {"none": serial.PARITY_NONE, "even": serial.PARITY_EVEN, "odd": serial.PARITY_ODD}
_ADVICE = {
    errno.ENOENT: "it is not plugged in, or has another name: see /dev/serial/by-id",
    errno.EACCES: "permission denied: add the service's user to the group dialout",
    errno.EAGAIN: "another program has it open",
    errno.EBUSY: "another program has it open",
    errno.EIO: "it was unplugged",
}


class Stalled(OSError):
    """A frame did not leave in time, and what remained of it was withdrawn."""

    def __init__(self, partly_sent: bool) -> None:
        super().__init__("it does not drain")
        self.partly_sent = partly_sent


def describe(settings: SerialSettings, error: Exception) -> str:
    number = error.args[0] if error.args else None
    return f"{settings.port}: {_ADVICE.get(number, error) if isinstance(number, int) else error}"


class Device:
    """pyserial sets the port up. Reads and writes use its non-blocking descriptor, to know how much has left."""

    def __init__(self, settings: SerialSettings) -> None:
        self._settings = settings
        self._serial = serial.Serial(
            settings.port, settings.baud, parity=_PARITIES[settings.parity], stopbits=settings.stop_bits, exclusive=True
        )

    def close(self) -> None:
        with contextlib.suppress(*PORT_ERRORS):
            self._serial.close()

    def fileno(self) -> int:
        return self._serial.fileno()

    def read(self) -> bytes:
        """What has arrived. Call it only once the descriptor is readable."""
        try:
            data = os.read(self.fileno(), 4096)
        except BlockingIOError:
            return b""
        if not data:
            raise OSError(errno.EIO, "end of file")
        return data

    def modem_line(self, name: str) -> bool:
        return bool(getattr(self._serial, name))

    def write(self, data: bytes, deadline: float | None = None) -> bool:
        """Wait until the kernel has passed all of `data` on. After `deadline` it writes nothing and returns False."""
        now = time.monotonic()
        give_up_at = now + STALL_TIME + self._settings.wire_time(len(data))
        if deadline is not None:
            if now >= deadline:
                return False
            give_up_at = min(give_up_at, deadline)
        written = 0
        while True:
            if written < len(data):
                with contextlib.suppress(BlockingIOError):
                    written += os.write(self.fileno(), data[written:])
            if written == len(data) and not self._serial.out_waiting:
                return True
            time.sleep(_DRAIN_POLL)
            if time.monotonic() >= give_up_at:
                queued = self._serial.out_waiting
                if written == len(data) and not queued:
                    return True
                raise Stalled(partly_sent=self._withdraw(written, queued))

    def _withdraw(self, written: int, queued: int) -> bool:
        """Discard the queued bytes, which would otherwise leave whenever the port recovers. True if any got away."""
        if not written:
            return False
        self._serial.reset_output_buffer()
        return queued < written or self._serial.out_waiting > 0  # a USB adapter cannot recall what it handed on
