"""The service's status as one line for each part of the box."""

from typing import NamedTuple

from lpedge.service.wire import Message
from lpedge.web.wording import duration


class Part(NamedTuple):
    name: str
    tone: str
    state: str
    detail: str


def checkup(status: Message) -> list[Part]:
    """The usual parts, then any other trouble, so that none goes unshown."""
    troubles = {part: ("warn", text) for part, text in (status["alarms"] | status["warnings"]).items()}
    troubles |= {part: ("bad", text) for part, text in status["problems"].items()}

    def part(key: str, name: str, state: str, detail: str = "", tone: str = "good") -> Part:
        tone, detail = troubles.pop(key, (tone, detail))
        return Part(name, tone, state, detail)

    parts = [part("camera", "Camera", *_camera(status["camera"]))]
    for output in status["outputs"]:
        name = "Broker" if output["protocol"] == "mqtt" else f"Port {output['name']}"
        parts.append(part(f"output {output['name']}", name, *_output(output)))
    protocols = {output["protocol"] for output in status["outputs"]}
    if protocols <= {"mqtt"}:
        parts.append(Part("Ports", "plain", "None set up", ""))
    if "mqtt" not in protocols:
        parts.append(Part("Broker", "plain", "None set up", ""))
    if status["loop"] is not None:
        parts.append(Part("Loop detector", "good", "Occupied" if status["loop"] else "Clear", ""))

    degrees, free_mb = status["temperature_c"], status["disk_free_mb"]
    if degrees is None:
        parts.append(Part("Temperature", "plain", "Not reported", ""))
    else:
        parts.append(part("temperature", "Temperature", f"{degrees:.0f} °C", ", ".join(status["throttling"] or ())))
    parts.append(part("disk", "Disk", "Unknown" if free_mb is None else f"{free_mb / 1000:,.2f} GB free"))
    parts.append(
        Part("Service", "good", f"Up {duration(status['uptime_s'])}", f"{status['resident_mb']:.0f} MB in use")
    )
    if status["log_dropped"]:
        parts.append(Part("Lost records", "warn", f"{status['log_dropped']:,}", "the log could not be written"))
    troubles.pop("clock", None)  # it has a card of its own
    return parts + [
        Part(key.capitalize(), tone, "Fault" if tone == "bad" else "Warning", text)
        for key, (tone, text) in troubles.items()
    ]


def _camera(camera: Message) -> tuple[str, str, str]:
    if camera["fault"] or camera["size"] is None:
        return "No picture", camera["name"], "warn"
    detail = f"{camera['name']}: {camera['frames']:,} frames, {camera['dropped']:,} dropped"
    if "shutter_ms" in camera:
        detail += f"; shutter {camera['shutter_ms']:g} ms, gain {camera['gain']:g}"
    return "{} \N{MULTIPLICATION SIGN} {}".format(*camera["size"]), detail, "good"


def _output(output: Message) -> tuple[str, str, str]:
    detail = f"{output['protocol']} on {output['address']}"
    if output["protocol"] == "mqtt":
        detail = f"{output['address']}: {output['waiting']:,} events waiting, {output['dropped']:,} dropped"
    return ("Connected", detail, "good") if output["connected"] else ("Down", detail, "bad")
