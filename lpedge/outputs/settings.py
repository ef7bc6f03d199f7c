"""Settings of the outputs. Each field is the TOML key of the same name; times are in seconds.

Constructing one checks its values and raises LpedgeError with the key, the value and the fix.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit

from lpedge.errors import LpedgeError

PROTOCOLS = ("lcus", "kmtronic", "numato", "waveshare", "custom", "lpedge")
MODEM_LINES = ("cts", "dsr", "cd", "ri")
LOOPS = ("none", "modbus", "controller", *MODEM_LINES)
COMMANDS = ("open", "snapshot")
LONGEST_CUSTOM_FRAME = 64
_BROKER_PORTS = {"mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True, slots=True)
class SerialSettings:
    """One [[serial]] table."""

    port: str
    protocol: str  # one of PROTOCOLS
    name: str = ""  # in logs and status; by default the last part of `port`
    baud: int = 9600
    parity: str = "none"  # "none", "even" or "odd"
    stop_bits: int = 1
    channel: int = 1  # the board's first relay is 1, whatever its own protocol calls it
    unit: int = 1  # Modbus address
    pulse: float = 0.5
    boot_delay: float = 0.0  # for a controller that resets when the port opens
    on: str | None = None  # "custom" only, like the next three
    off: str | None = None  # "" for a board that times the pulse itself
    reply: str | None = None  # that the board gives to `on`
    encoding: str = "hex"  # of on, off and reply: "hex" or "text"
    loop: str = "none"  # one of LOOPS
    loop_input: int = 1  # of a Modbus board
    loop_inverted: bool = False

    def __post_init__(self) -> None:
        check = _Check("serial", self)
        if not self.port.startswith("/") or not self.port.isprintable():
            raise check.error("port", "give the device's full path, such as /dev/serial/by-id/...")
        if not self.name:
            object.__setattr__(self, "name", os.path.basename(self.port))
        if self.name in ("mqtt", "outbox"):
            raise check.error("name", "that name is taken; choose another")
        check.among("protocol", PROTOCOLS)
        check.among("parity", ("none", "even", "odd"))
        check.among("encoding", ("hex", "text"))
        check.among("loop", LOOPS)
        check.between("baud", 1200, 1_000_000)
        check.between("stop_bits", 1, 2)
        check.between("channel", 1, 32)
        check.between("loop_input", 1, 32)
        check.between("unit", 1, 247)
        check.between("pulse", 0.1, 10)
        check.between("boot_delay", 0, 30)
        needed = {"modbus": "waveshare", "controller": "lpedge"}.get(self.loop, self.protocol)
        if needed != self.protocol:
            raise check.error("loop", f'this needs protocol = "{needed}"; otherwise use a modem line such as "cts"')
        self._check_frames(check)

    def _check_frames(self, check: _Check) -> None:
        for key in ("on", "off", "reply"):
            if self.protocol != "custom" and getattr(self, key) is not None:
                raise check.error(key, 'remove it, or set protocol = "custom"')
            try:
                frame = self.frame(key)
            except ValueError:
                raise check.error(key, 'write hex pairs such as "A0 01 01 A2", or set encoding = "text"') from None
            if len(frame) > LONGEST_CUSTOM_FRAME:
                raise check.error(key, f"use at most {LONGEST_CUSTOM_FRAME} bytes")
        if self.protocol != "custom":
            return
        if not self.frame("on"):
            raise check.error("on", "give the frame that switches the relay on")
        if self.off is None:
            raise check.error("off", 'give the frame that switches the relay off, or "" if the board times the pulse')
        if self.frame("on") in self.frame("off"):
            raise check.error("off", 'it is sent at every start, so it must not hold the "on" frame')

    @property
    def may_be_renamed(self) -> bool:
        """Whether the port's name depends on the order in which USB devices are found."""
        return bool(re.fullmatch(r"/dev/tty(USB|ACM)\d+", self.port))

    def frame(self, key: str) -> bytes:
        """The bytes of `on`, `off` or `reply`."""
        text = getattr(self, key) or ""
        return text.encode() if self.encoding == "text" else bytes.fromhex(text)

    def wire_time(self, size: int) -> float:
        """Seconds that `size` bytes take on the line."""
        return size * (9 + (self.parity != "none") + self.stop_bits) / self.baud


def check_ports(ports: Sequence[SerialSettings]) -> None:
    """Refuse two [[serial]] tables that share a port or a name."""
    for index, settings in enumerate(ports):
        check = _Check("serial", settings)
        for earlier in ports[:index]:
            if os.path.realpath(earlier.port) == os.path.realpath(settings.port):
                raise check.error("port", "an earlier [[serial]] table has this port; keep one of them")
            if earlier.name == settings.name:
                raise check.error("name", "an earlier [[serial]] table has this name; give each its own")


@dataclass(frozen=True, slots=True)
class MqttSettings:
    """The [mqtt] table. Show `address`, never `url`, which may hold a password."""

    url: str = field(repr=False)  # mqtt://[user:password@]host[:port], or mqtts:// for TLS
    topic: str = "lpedge/gate1"
    username: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)
    password_file: str | None = None
    ca_file: str | None = None  # by default the system's authorities
    cert_file: str | None = None
    key_file: str | None = None
    client_id: str = ""  # by default made from the topic
    version: str = "5"  # or "3.1.1"
    send_opens: bool | None = None  # by default only where there is no serial output
    commands: tuple[str, ...] = ()  # any of COMMANDS
    home_assistant: bool = False
    discovery_prefix: str = "homeassistant"
    late_after: float = 5.0  # an event older than this is marked late
    outbox_events: int = 10_000

    def __post_init__(self) -> None:
        check = _Check("mqtt", self)
        secure = self._split_url().scheme == "mqtts"
        for key in ("topic", "discovery_prefix"):
            topic = getattr(self, key)
            if not topic.isprintable() or set(topic) & set("+#$") or not all(map(str.strip, topic.split("/"))):
                raise check.error(key, 'use names joined by "/", without + # $ or a "/" at either end')
            if len(topic) > 200:
                raise check.error(key, "use at most 200 characters")
        for key in ("ca_file", "cert_file", "key_file"):
            if getattr(self, key) and not secure:
                raise check.error(key, "it would have no effect; start the url with mqtts://")
        if self.key_file and not self.cert_file:
            raise check.error("key_file", "set cert_file too")
        passwords = sum(map(bool, (self._split_url().password, self.password, self.password_file)))
        if passwords > 1:
            raise LpedgeError("[mqtt] has more than one password: keep one of url, password and password_file")
        if passwords and not (self.username or self._split_url().username):
            raise LpedgeError("[mqtt] has a password but no user: set username")
        object.__setattr__(self, "commands", tuple(self.commands))
        if not set(self.commands) <= set(COMMANDS):
            raise check.error("commands", f"list any of {_quoted(COMMANDS)}")
        check.among("version", ("5", "3.1.1"))
        check.between("late_after", 0.1, 60)
        check.between("outbox_events", 1, 100_000)

    def _split_url(self) -> SplitResult:
        try:
            url = urlsplit(self.url.strip())
            stray = url.path.strip("/") or url.query or url.fragment
            if url.scheme in _BROKER_PORTS and url.hostname and url.port != 0 and not stray:
                return url
        except ValueError:
            pass  # its text could quote the password
        raise LpedgeError(
            "[mqtt] url is not valid (not shown, as it may hold a password): write mqtt://host:port or "
            "mqtts://host:port, and put a password with special characters under the key password"
        )

    @property
    def secure(self) -> bool:
        return self._split_url().scheme == "mqtts"

    @property
    def host(self) -> str:
        return self._split_url().hostname or ""

    @property
    def port(self) -> int:
        url = self._split_url()
        return url.port or _BROKER_PORTS[url.scheme]

    @property
    def address(self) -> str:
        """The url without its credentials."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self._split_url().scheme}://{host}:{self.port}"

    def credentials(self) -> tuple[str | None, str | None]:
        """The user and password. Reads `password_file`, so it may raise OSError or UnicodeError."""
        url = self._split_url()
        password = self.password or unquote(url.password or "")
        if self.password_file:
            with open(self.password_file, encoding="utf-8-sig") as file:
                password = file.readline().rstrip("\n")
        return self.username or unquote(url.username or "") or None, password or None


def _quoted(names: Collection[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


class _Check:
    def __init__(self, table: str, settings: object) -> None:
        self._table = table
        self._settings = settings

    def error(self, key: str, fix: str) -> LpedgeError:
        value = getattr(self._settings, key)
        return LpedgeError(f"[{self._table}] {key} {'is missing' if value is None else f'= {value!r}'}: {fix}")

    def among(self, key: str, choices: Collection[str]) -> None:
        if getattr(self._settings, key) not in choices:
            raise self.error(key, f"use one of {_quoted(choices)}")

    def between(self, key: str, least: float, most: float) -> None:
        if not least <= getattr(self._settings, key) <= most:
            raise self.error(key, f"use a value from {least} to {most}")
