import pytest

from lpedge.camera import CameraSettings
from lpedge.errors import LpedgeError


@pytest.mark.parametrize(
    ("source", "kind", "live"),
    [
        ("picamera2", "picamera2", True),
        ("RTSP://cam.invalid/1", "stream", True),
        ("/dev/v4l/by-id/usb-cam", "usb", True),
        ("simulated", "simulated", False),
        ("clips/a.mp4", "file", False),
    ],
)
def test_kinds(source, kind, live):
    assert (CameraSettings(source).kind, CameraSettings(source).live) == (kind, live)


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("admin:secret@cam.invalid:554/1", "admin:secret@cam.invalid:554/1"),
        ("admin:se@cret/#?x@cam.invalid/1", "admin:se%40cret%2F%23%3Fx@cam.invalid/1"),
        ("admin:secret%40100%@cam.invalid/1", "admin:secret%40100%25@cam.invalid/1"),
        ("cam.invalid/user=admin&password=x@secret", "cam.invalid/user=admin&password=x@secret"),
        ("admin:secret@cam.invalid/a?token=secret", "admin:secret@cam.invalid/a?token=secret"),
    ],
)
def test_a_password_is_escaped_for_the_camera_and_hidden_from_people(typed, url):
    settings = CameraSettings(f"rtsp://{typed}")
    assert settings.url == f"rtsp://{url}"
    assert settings.name in ("rtsp://cam.invalid", "rtsp://cam.invalid:554", "rtsp://...")
    assert "cret" not in repr(settings)


@pytest.mark.parametrize(
    "source",
    [
        "ftp://admin:secret@cam.invalid/",
        "rtsp://admin:secret",
        "rtsp://admin:secret/x=1@cam.invalid",
        "rtsp:/admin:secret@cam.invalid",
        "rtsp://",
    ],
)
def test_a_bad_url_is_refused_without_its_password(source):
    with pytest.raises(LpedgeError, match=r"camera\.source") as caught:
        CameraSettings(source)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("key", "value"), [("width", 641), ("height", 0), ("fps", float("nan")), ("max_shutter_ms", 2000), ("source", " ")]
)
def test_a_bad_value_is_refused_by_its_key(key, value):
    with pytest.raises(LpedgeError, match=f"camera.{key} is"):
        CameraSettings(**{key: value})


def test_a_stream_typed_without_its_scheme_keeps_its_password_to_itself():
    settings = CameraSettings("camera.example/user=admin&password=secret&channel=1")
    assert settings.name == "camera.example/user=admin&password=..."
