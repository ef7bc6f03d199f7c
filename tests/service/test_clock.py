import time

import pytest

from lpedge.errors import LpedgeError
from lpedge.service import machine
from lpedge.service.clock import Clock, SystemTime
from tests.service.puppet import PuppetTime

YEAR = 365 * 86400


@pytest.mark.parametrize(
    ("rtc_error", "source"),
    [
        (None, "unset"),
        (3, "rtc"),
        (86400, "unset"),
    ],
)
def test_rtc_is_trusted_only_if_it_kept_the_time(tmp_path, rtc_error, source):
    system = PuppetTime(synchronised=False)
    system.rtc = rtc_error and system.now() + rtc_error
    assert Clock(tmp_path, system).current.source == source


def test_rtc_that_agrees_on_1970_is_not_trusted(tmp_path):
    system = PuppetTime()
    system.jump(60 - time.time())
    system.rtc = system.now()
    assert not Clock(tmp_path, system).current.trusted


def test_synchronisation_outlives_the_network_and_the_service_but_not_a_jump_or_a_boot(tmp_path):
    system = PuppetTime()
    clock = Clock(tmp_path, system)
    system.synchronised = False
    assert clock.check() is None
    assert clock.current.trusted and Clock(tmp_path, system).current.trusted
    system.boot = "second boot"
    assert not Clock(tmp_path, system).current.trusted
    system.jump(-3600)
    assert clock.check() == pytest.approx(-3600, abs=1)
    assert not clock.current.trusted


def test_time_set_by_hand_ignores_the_system_until_that_synchronises(tmp_path):
    system = PuppetTime(synchronised=False)
    Clock(tmp_path, system).set_by_hand(time.time() + YEAR)
    system.jump(5000)
    clock = Clock(tmp_path, system)
    assert (clock.current.source, clock.current.now()) == ("set by hand", pytest.approx(time.time() + YEAR, abs=30))
    system.synchronise()
    clock.check()
    assert (clock.current.source, clock.current.now()) == ("synchronised", pytest.approx(time.time(), abs=30))
    with pytest.raises(LpedgeError, match="synchronised"):
        clock.set_by_hand(time.time())


def test_milliseconds_are_not_taken_for_seconds(tmp_path):
    with pytest.raises(LpedgeError, match="between"):
        Clock(tmp_path, PuppetTime(synchronised=False)).set_by_hand(1000 * time.time())


def test_damaged_memory_of_the_time_counts_as_none(tmp_path):
    (tmp_path / "clock.json").write_bytes(b"\xff[")
    assert Clock(tmp_path, PuppetTime(synchronised=False)).current.source == "unset"


def put(path, text):
    path.parent.mkdir(parents=True)
    path.write_text(text)


def test_system_time_falls_back_on_timesyncd_where_the_kernel_may_not_be_asked(tmp_path, monkeypatch):
    system = SystemTime(tmp_path)
    monkeypatch.setattr(system, "_kernel_state", lambda: -1)
    assert (system.is_synchronised(), system.rtc_time()) == (False, None)
    put(tmp_path / "run/systemd/timesync/synchronized", "")
    put(tmp_path / "sys/class/rtc/rtc0/since_epoch", "1800000000\n")
    assert (system.is_synchronised(), system.rtc_time()) == (True, 1_800_000_000)


def test_temperature_and_throttling_are_read_as_a_pi_writes_them(tmp_path):
    assert (machine.temperature_c(tmp_path), machine.throttling(tmp_path)) == (None, None)
    put(tmp_path / "class/thermal/thermal_zone0/temp", "81250\n")
    put(tmp_path / "devices/platform/soc/soc:firmware/get_throttled", "50004\n")
    assert machine.temperature_c(tmp_path) == 81.25
    assert machine.throttling(tmp_path) == ["under-voltage earlier", "throttled"]
