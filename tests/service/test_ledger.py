"""A vehicle gets another opening only when the first is known to have opened nothing."""

from unittest.mock import Mock

import pytest

from lpedge.outputs import Delivery
from lpedge.service.latency import Timings
from lpedge.service.ledger import Ledger
from tests.outputs.helpers import make_opening

# The outcome, whether a byte left the box, and when the far end answered.
UNSENT, LATE = ("failed", False, None), ("expired", True, 1.0)
UNANSWERED, OPENED, DENIED = ("expired", True, None), ("acknowledged", True, 1.0), ("refused", True, 1.0)


@pytest.mark.parametrize(
    ("results", "is_lost"),
    [
        ([UNSENT], True),
        ([LATE], True),
        ([LATE, UNSENT], True),
        ([UNANSWERED], False),
        ([DENIED], False),
        ([LATE, OPENED], False),
        ([LATE, UNANSWERED], False),
    ],
)
def test_which_openings_are_lost(results, is_lost):
    lost, opening = [], make_opening()
    ledger = Ledger(Mock(), Timings(), lost.append)
    ledger.offered(opening, ["port"] * len(results))
    for outcome, left_box, answered_at in results:
        ledger.delivered(Delivery(opening.id, opening.passage, "port", outcome, left_box, acknowledged_at=answered_at))
    assert lost == [opening.id] * is_lost
