"""The latency plot's numbers. The template draws them."""

from collections.abc import Mapping, Sequence
from typing import Any

from lpedge.service import latency
from lpedge.service.latency import Summary
from lpedge.service.latency_report import bin_timings, longest_span


def latency_plot(timings: Mapping[str, Sequence[float]]) -> dict[str, Any]:
    """The "histogram" of the longest span measured, if there is one, and the summaries of the "spans" and "stages"."""
    span = longest_span(timings)
    summaries = {name: Summary.of(values) for name, values in timings.items()}
    return {
        "histogram": span and bin_timings(span, timings[span]),
        "spans": {name: summaries[name] for name in latency.SPANS if name in summaries},
        "stages": {name: summary for name, summary in summaries.items() if name not in latency.SPANS},
    }
