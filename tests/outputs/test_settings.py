import traceback

import pytest

from lpedge.errors import LpedgeError
from lpedge.outputs import MqttSettings, SerialSettings, check_ports


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"port": "ttyUSB0"}, "port = 'ttyUSB0': give the device's full path"),
        ({"protocol": "lcsu"}, 'use one of "lcus"'),
        ({"pulse": 500}, "pulse = 500: use a value from 0.1 to 10"),
        ({"pulse": float("nan")}, "pulse = nan"),
        ({"channel": 0}, "channel = 0"),
        ({"loop": "modbus"}, 'needs protocol = "waveshare"'),
        ({"on": "01"}, 'set protocol = "custom"'),
        ({"protocol": "custom", "off": "01"}, "on is missing"),
        ({"protocol": "custom", "on": "01"}, "off is missing"),
        ({"protocol": "custom", "on": "01", "off": "01"}, 'must not hold the "on" frame'),
        ({"protocol": "custom", "on": "AT+CH1=1", "off": ""}, 'encoding = "text"'),
    ],
)
def test_bad_serial_setting_is_named(changes, message):
    with pytest.raises(LpedgeError, match=message):
        SerialSettings(**{"port": "/dev/gate", "protocol": "lcus"} | changes)


def test_one_port_under_two_names_is_refused(tmp_path):
    (tmp_path / "alias").symlink_to(tmp_path / "port")
    with pytest.raises(LpedgeError, match="has this port"):
        check_ports([SerialSettings(str(tmp_path / name), "lcus") for name in ("port", "alias")])


@pytest.mark.parametrize(
    "changes",
    [
        {"topic": "gate/#"},
        {"topic": "gate/"},
        {"topic": ""},
        {"commands": ["close"]},
        {"ca_file": "/ca.pem"},
        {"password": "p"},
        {"outbox_events": 0},
    ],
)
def test_bad_mqtt_setting_is_named(changes):
    with pytest.raises(LpedgeError, match=next(iter(changes))):
        MqttSettings("mqtt://127.0.0.1", **changes)


@pytest.mark.parametrize(
    "url",
    [
        "http://u:SECRET@h",
        "mqtt://u:SECRET/x@h",
        "mqtt://u:1#SECRET@h",
        "u:SECRET@h",
        "mqtt://u:[SECRET@h",
        "mqtt://u:SECRET",
    ],
)
def test_bad_url_is_never_quoted(url):
    with pytest.raises(LpedgeError) as raised:
        MqttSettings(url)
    assert "SECRET" not in "".join(traceback.format_exception(raised.value))


def test_credentials_come_from_the_url_but_are_not_shown():
    settings = MqttSettings("mqtts://gate:SECRET%2F1@[::1]")
    assert settings.credentials() == ("gate", "SECRET/1") and settings.address == "mqtts://[::1]:8883"
    assert "SECRET" not in repr(settings) + repr(MqttSettings("mqtt://h", username="SECRET", password="SECRET"))


@pytest.mark.parametrize("content", [b"pass word", b"pass word\n", b"\xef\xbb\xbfpass word\r\n\r\n"])
def test_password_file_as_editors_save_it(tmp_path, content):
    (tmp_path / "password").write_bytes(content)
    settings = MqttSettings("mqtt://gate@h", password_file=str(tmp_path / "password"))
    assert settings.credentials() == ("gate", "pass word")
