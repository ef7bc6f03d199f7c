"""A latency measurement as data, as text and as a picture."""

import dataclasses
from collections.abc import Collection, Sequence
from typing import Any

import cv2
import numpy as np

from lpedge.records import Image
from lpedge.service import latency
from lpedge.service.latency import Summary
from lpedge.service.measure import Measurement

BINS = 12
_BAR = 48  # characters
_INK, _FAINT, _BLUE, _RED = (40, 40, 40), (205, 205, 205), (180, 120, 50), (50, 50, 210)


def make_report(measurement: Measurement, budget_ms: float | None) -> dict[str, Any]:
    """Fit for JSON. The budget is for the p99 of the longest span measured up to the last serial byte."""
    timings, before, after = measurement.timings, measurement.before, measurement.after
    camera = after["camera"]
    shown = longest_span(timings)
    judged = None if shown == latency.TO_DECISION else shown
    summaries = {name: dataclasses.asdict(Summary.of(values)) for name, values in timings.items()}
    return {
        "subject": measurement.subject,
        "camera": camera["name"],
        "size": camera["size"],
        "times_from": "receipt" if camera["from_receipt"] else "exposure",
        "stages_ms": {name: summary for name, summary in summaries.items() if name not in latency.SPANS},
        "spans_ms": {name: summaries[name] for name in latency.SPANS if name in summaries},
        "histogram": shown and bin_timings(shown, timings[shown]),
        "budget_ms": budget_ms,
        "judged": judged,
        "within_budget": None if budget_ms is None else bool(judged and summaries[judged]["p99"] <= budget_ms),
        "frames": camera["frames"],
        "frames_searched": camera["searched"],
        "frames_dropped": camera["dropped"],
        "cpu_percent": round(
            100 * (after["cpu_s"] - before["cpu_s"]) / max(after["uptime_s"] - before["uptime_s"], 0.01), 1
        ),
        "resident_mb": round(after["resident_mb"], 1),
        "temperature_c": after["temperature_c"],
        "throttling": after["throttling"],
    }


def as_text(report: dict[str, Any]) -> str:
    lines = [_title(report), "", f"{'milliseconds':44}{'count':>7}{'p50':>9}{'p95':>9}{'p99':>9}{'worst':>9}"]
    for name, row in _rows(report):
        figures = "".join(f"{row[key]:9.2f}" for key in ("p50", "p95", "p99", "worst"))
        lines.append(f"{name:44}{row['count']:7}{figures}")
    if latency.COMPUTED_WIRE_TIME in report["stages_ms"]:
        lines.append("The port is a pty, which has no baud rate: the serial spans include the computed wire time.")
    if histogram := report["histogram"]:
        edges, counts = histogram["edges_ms"], histogram["counts"]
        lines += ["", _label(histogram["of"], report)]
        for low, high, count in zip(edges, edges[1:], counts, strict=False):
            lines.append(f"{low:8.2f} -{high:8.2f} ms {count:6} {'#' * -(-_BAR * count // max(counts))}".rstrip())
    else:
        lines += ["", "No vehicle has been decided yet, so there are only the stages."]
    temperature, throttling = report["temperature_c"], report["throttling"]
    return "\n".join(
        [
            *lines,
            "",
            f"frames       {report['frames']} taken, {report['frames_searched']} searched, "
            f"{report['frames_dropped']} dropped",
            f"CPU          {report['cpu_percent']}% of one core",
            f"memory       {report['resident_mb']} MB resident",
            f"temperature  {'not reported by this machine' if temperature is None else f'{temperature:.1f} C'}",
            f"throttling   {'not reported by this machine' if throttling is None else ', '.join(throttling) or 'none'}",
        ]
    )


def as_picture(report: dict[str, Any]) -> Image:
    """A bar from zero to p50 with marks at p99 and the worst for each row, and the histogram below."""
    rows = _rows(report)
    left, width, row_height = 380, 560, 24
    axis = 70 + row_height * len(rows)
    picture = np.full((axis + (320 if report["histogram"] else 60), left + width + 60, 3), 255, np.uint8)
    _write(picture, _title(report), 20, 28)
    _write(picture, "bar: p50    line: to p99    dot: worst", left, 54)
    budget = report["budget_ms"]
    longest = max([row["worst"] for _, row in rows] + [budget or 0, 0.001])
    scale = width / longest
    _draw_axis(picture, left, width, 64, axis, 0, longest)
    for index, (name, row) in enumerate(rows):
        y = 78 + index * row_height
        p50, p99, worst = (left + round(row[key] * scale) for key in ("p50", "p99", "worst"))
        _write(picture, name, 20, y + 5)
        cv2.line(picture, (p50, y), (p99, y), _INK, 2)
        cv2.rectangle(picture, (left, y - 7), (p50, y + 7), _BLUE, cv2.FILLED)
        cv2.circle(picture, (worst, y), 3, _INK, cv2.FILLED, cv2.LINE_AA)
    if budget:
        x = left + round(budget * scale)
        cv2.line(picture, (x, 64), (x, axis), _RED, 2)
        _write(picture, "budget", x - 24, axis + 38, _RED)
    if histogram := report["histogram"]:
        top, bottom, counts = axis + 80, axis + 280, histogram["counts"]
        _write(picture, _label(histogram["of"], report), 20, (top + bottom) // 2)
        _draw_axis(picture, left, width, top, bottom, histogram["edges_ms"][0], histogram["edges_ms"][-1])
        for index, count in enumerate(counts):
            x, y = left + index * width // BINS, bottom - round((bottom - top) * count / max(counts))
            if count:
                cv2.rectangle(picture, (x + 1, y), (x + width // BINS - 1, bottom), _BLUE, cv2.FILLED)
                _write(picture, str(count), x + 8, y - 6)
    return picture


def longest_span(timings: Collection[str]) -> str | None:
    """Of those measured, up to the last serial byte."""
    return next((span for span in (latency.TO_SERIAL, latency.TO_BROKER, latency.TO_DECISION) if span in timings), None)


def bin_timings(name: str, milliseconds: Sequence[float]) -> dict[str, Any]:
    counts, edges = np.histogram(milliseconds, BINS)
    return {"of": name, "edges_ms": edges.round(3).tolist(), "counts": counts.tolist()}


def _title(report: dict[str, Any]) -> str:
    size = f" at {report['size'][0]}x{report['size'][1]}" if report["size"] else ""
    return f"{report['camera']}{size}: {report['subject']}"


def _rows(report: dict[str, Any]) -> list[tuple[str, dict[str, float]]]:
    return [(_label(name, report), row) for name, row in (report["stages_ms"] | report["spans_ms"]).items()]


def _label(name: str, report: dict[str, Any]) -> str:
    """A stream does not tell when its frame was exposed, so camera, encoder and network are left out."""
    if report["times_from"] == "exposure":
        return name
    return "camera, from receipt" if name == "camera" else name.replace("exposure to", "from receipt to")


def _draw_axis(picture: Image, left: int, width: int, top: int, bottom: int, low: float, high: float) -> None:
    for quarter in range(5):
        x = left + width * quarter // 4
        cv2.line(picture, (x, top), (x, bottom), _FAINT)
        _write(picture, f"{low + (high - low) * quarter / 4:.1f} ms", x - 24, bottom + 18)


def _write(picture: Image, text: str, x: int, y: int, colour: tuple[int, int, int] = _INK) -> None:
    cv2.putText(
        picture,
        text.encode("ascii", "replace").decode(),
        (x, y),
        cv2.FONT_HERSHEY_SIMPLEX,
        0.48,
        colour,
        1,
        cv2.LINE_AA,
    )
