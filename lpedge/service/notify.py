"""What the service tells systemd: ready, alive, stopping, and one line of status."""

import contextlib
import os
import socket


class Notifier:
    """Does nothing where systemd did not start this process. Never blocks."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        # A quarter of the period leaves room for three lost feeds.
        self._feed_every_s = int(os.environ.get("WATCHDOG_USEC", "0")) / 4e6
        self._next_feed = 0.0
        self._status = ""

    def ready(self) -> None:
        self._send("READY=1")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def status(self, line: str) -> None:
        """Set the line that `systemctl status` shows."""
        if line != self._status:
            self._status = line
            self._send("STATUS=" + " ".join(line.split()))

    def progress(self, now: float) -> None:
        """Feed the watchdog. Only the frame loop may call this, so that a stuck loop gets the service restarted."""
        if self._feed_every_s and now >= self._next_feed:
            self._next_feed = now + self._feed_every_s
            self._send("WATCHDOG=1")

    def _send(self, message: str) -> None:
        if self._address:
            with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(message.encode(), socket.MSG_DONTWAIT, self._address)
