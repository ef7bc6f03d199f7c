from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from lpedge.lane import LaneSettings
from lpedge.lane.access import judge
from lpedge.store import Entry
from tests.lane.scene import RESIDENT, Car, Gate


def reason(*entries, when="2027-01-04T12:00+01:00", plate=RESIDENT, **settings):
    time = when and datetime.fromisoformat(when).timestamp()
    return judge(plate, lambda _: entries, LaneSettings(timezone=ZoneInfo("Europe/Berlin"), **settings), time).reason


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("2027-01-03T23:59:59+01:00", "not_yet_valid"),
        ("2027-01-03T23:00:00+00:00", "listed"),
        ("2027-01-05T23:59:59+01:00", "listed"),
        ("2027-01-06T00:00:00+01:00", "expired"),
    ],
)
def test_dates_are_whole_days_in_the_sites_zone(when, expected):
    assert reason(Entry.parse(RESIDENT, valid_from="2027-01-04", valid_until="2027-01-05"), when=when) == expected


@pytest.mark.parametrize(
    ("hours", "when", "inside"),
    [
        ("Mon-Fri 08:00-18:00", "2027-01-04T08:00+01:00", True),
        ("Mon-Fri 08:00-18:00", "2027-01-04T18:00+01:00", False),
        ("Mon-Fri 08:00-18:00", "2027-01-09T12:00+01:00", False),
        ("Mon-Fri 08:00-18:00", "2027-07-05T06:00+00:00", True),  # summer time
        ("Mon-Fri 08:00-18:00", "2027-01-04T06:00+00:00", False),
        ("Fri 22:00-06:00", "2027-01-09T05:59+01:00", True),  # Saturday morning
        ("Fri 22:00-06:00", "2027-01-08T05:00+01:00", False),  # Friday morning
        ("Sun 22:00-06:00", "2027-01-04T05:00+01:00", True),  # over the end of the week
        ("Sat 22:00-06:00", "2027-03-28T05:59+02:00", True),  # the short night
        ("Sat 22:00-06:00", "2027-03-28T06:00+02:00", False),
        ("Sat 22:00-06:00", "2027-10-31T05:59+01:00", True),  # the long night
        ("Sun 02:00-03:00", "2027-10-31T02:30+02:00", True),  # the hour that comes twice
        ("Sun 02:00-03:00", "2027-10-31T02:30+01:00", True),
    ],
)
def test_weekly_hours_follow_the_clock_on_the_wall(hours, when, inside):
    assert reason(Entry.parse(RESIDENT, hours=hours), when=when) == ("listed" if inside else "outside_hours")


def test_the_repeated_hour_does_not_revive_an_entry():
    assert reason(Entry.parse(RESIDENT, valid_until="2027-10-31 02:30"), when="2027-10-31T02:10+01:00") == "expired"


def test_a_timed_block_holds_only_in_its_time():
    block = Entry.parse(RESIDENT, "block", hours="Sat-Sun")
    assert reason(Entry(RESIDENT), block) == "listed"
    assert reason(Entry(RESIDENT), block, when="2027-01-09T12:00+01:00") == "blocked"


def test_without_a_clock_blocks_and_untimed_entries_work_and_timed_ones_refuse():
    assert reason(Entry(RESIDENT), when=None) == "listed"
    assert reason(Entry(RESIDENT), Entry.parse(RESIDENT, "block", valid_until="2020-01-01"), when=None) == "blocked"
    for timed in ({"hours": "daily"}, {"valid_from": "2020-01-01"}, {"valid_until": "2099-01-01"}):
        assert reason(Entry.parse(RESIDENT, **timed), when=None) == "clock_not_set"


def test_events_are_marked_until_the_clock_is_set_and_the_waiting_car_then_enters():
    gate = Gate(Entry.parse(RESIDENT, hours="Mon 11:00-13:00"))
    gate.clock_trusted = False
    gate.run(5, Car()).clock_trusted = True
    gate.run(6, Car())
    assert [(event.reason, event.clock_trusted) for event in gate.events] == [
        ("clock_not_set", False),
        ("listed", True),
    ]


def test_look_alikes_are_opt_in_and_refuse_when_two_entries_fit():
    one, other = Entry("A812CDE"), Entry("AB1ZCDE")
    assert reason(one) == "not_listed"
    assert reason(one, look_alikes=True) == "listed_look_alike"
    assert reason(one, other, look_alikes=True) == "ambiguous"
    assert reason(one, other, Entry(RESIDENT), look_alikes=True) == "listed"
    assert reason(Entry("AB12CDF"), look_alikes=True) == "not_listed"
    assert reason(Entry(RESIDENT), Entry("A812CDE", "block"), look_alikes=True) == "blocked"
    assert reason(Entry.parse(RESIDENT, valid_until="2020-01-01"), one, look_alikes=True) == "expired"


def test_a_look_alike_match_keeps_the_read_and_the_entry_apart():
    (event,) = Gate("A812CDE", look_alikes=True).run(4, Car()).events
    assert (event.plate, event.entry, event.reason) == (RESIDENT, "A812CDE", "listed_look_alike")
