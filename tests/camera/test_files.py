import os
import struct
import zlib

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest

from lpedge.camera import CameraSettings, open_source, playback
from lpedge.camera.files import image_paths, read_image, video_frames
from lpedge.errors import LpedgeError
from tests.camera.waiting import PATIENCE

GREY = cv2.resize(np.random.default_rng(0).integers(0, 256, (12, 16), np.uint8), (160, 120))
BGR = np.dstack([GREY, GREY[::-1], GREY[:, ::-1]])


@pytest.fixture(autouse=True)
def libraries_stay_quiet(capfd):
    yield
    assert capfd.readouterr() == ("", "")


def save(path, pixels):
    path.write_bytes(cv2.imencode(path.suffix.lower(), pixels)[1].tobytes())
    return path


def save_video(path, codec="MJPG", frames=20, fps=50):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), fps, (160, 120))
    for number in range(frames):
        writer.write(np.roll(BGR, 5 * number, axis=1))
    writer.release()
    return path


def difference(a, b):
    assert a.shape == b.shape and a.dtype == np.uint8 and a.flags.c_contiguous
    return np.abs(a.astype(int) - b).mean()


def refusal(call, path):
    with pytest.raises(LpedgeError) as caught:
        call(path)
    assert str(caught.value).startswith(f"{path}: ") and "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("name", ["a.png", "a.JPG", "a.bmp", "a.TIFF", "a.webp", "Straße №1 車.png", "\udcff.png"])
@pytest.mark.parametrize("pixels", [GREY, BGR], ids=["grey", "colour"])
def test_formats_and_names(tmp_path, name, pixels):
    path = save(tmp_path / name, pixels)
    colour = pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)
    assert difference(read_image(path, colour=True), colour) < 5
    as_saved = colour if name.endswith(".webp") else pixels  # WebP has no grey form
    assert difference(read_image(path, colour=None), as_saved) < 5
    assert difference(read_image(path), cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)) < 2


@pytest.mark.parametrize(
    ("mode", "suffix"), [("RGBA", ".png"), ("LA", ".png"), ("P", ".png"), ("CMYK", ".jpg"), ("F", ".tif")]
)
def test_pixel_layouts(tmp_path, mode, suffix):
    PIL.Image.fromarray(GREY).convert(mode).save(path := tmp_path / f"a{suffix}")
    assert difference(read_image(path), GREY) < 3
    assert read_image(path, colour=None).ndim == (2 if mode in ("LA", "F") else 3)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize(
    ("suffix", "pixels"), [(".png", GREY), (".png", BGR), (".tif", GREY), (".tif", BGR), (".pgm", GREY)]
)
def test_deep_pictures_equal_their_8_bit_form(tmp_path, bits, suffix, pixels):
    path = save(tmp_path / f"a{suffix}", pixels.astype(np.uint16) << (bits - 8))
    assert difference(read_image(path, colour=pixels.ndim == 3), pixels) == 0


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(tmp_path, suffix, orientation):
    picture = PIL.Image.fromarray(GREY)
    picture.getexif()[274] = orientation
    picture.save(path := tmp_path / f"a{suffix}", exif=picture.getexif(), quality=95, compression="jpeg")
    assert difference(read_image(path), np.asarray(PIL.ImageOps.exif_transpose(picture))) < 3


def test_a_deep_picture_is_turned_too(tmp_path):
    picture = PIL.Image.fromarray(GREY.astype(np.uint16) << 4)
    picture.getexif()[274] = 6
    picture.save(path := tmp_path / "a.png", exif=picture.getexif())
    assert difference(read_image(path), np.rot90(GREY, -1)) == 0


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".bmp", ".webp"])
@pytest.mark.parametrize("kept", [0.005, 0.5, 0.9])
def test_a_truncated_picture_is_refused(tmp_path, suffix, kept):
    path = save(tmp_path / f"a{suffix}", BGR)
    os.truncate(path, int(kept * path.stat().st_size))
    assert "damaged" in refusal(read_image, path)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".bmp", ".webp", ".ppm"])
def test_random_damage_gives_a_picture_or_a_refusal(tmp_path, suffix):
    path = save(tmp_path / f"a{suffix}", BGR[:24, :32])
    whole, rng, refused = np.fromfile(path, np.uint8), np.random.default_rng(0), 0
    for _ in range(60):
        damaged = whole.copy()
        damaged[rng.integers(-150, 150, 6)] = rng.integers(0, 256, 6)
        damaged.tofile(path)
        try:
            assert read_image(path).ndim == 2
        except LpedgeError:
            refused += 1
    assert refused


@pytest.mark.parametrize("size", [(9000, 9000), (12000, 12000), (60000, 60000), (40000, 10)])
def test_an_oversized_picture_is_refused_from_its_header(tmp_path, size):
    png = save(tmp_path / "a.png", GREY).read_bytes()
    header = b"IHDR" + struct.pack(">II", *size) + png[24:29]
    (path := tmp_path / "a.png").write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    assert "too large" in refusal(read_image, path)


@pytest.mark.parametrize("read", [read_image, lambda path: list(video_frames(path))], ids=["picture", "video"])
def test_what_is_no_picture_is_named_with_its_cause(tmp_path, read):
    (tmp_path / "empty").touch()
    (tmp_path / "text").write_text("hello")
    os.mkfifo(tmp_path / "pipe")
    for name, cause in {"empty": "is empty", "text": "known format", "pipe": "regular", "gone": "No such"}.items():
        assert cause in refusal(read, tmp_path / name)


def test_heic_is_refused_with_advice(tmp_path):
    (path := tmp_path / "IMG_1.HEIC").write_bytes(b"\0\0\0\x18ftypheic" + bytes(100))
    assert "JPEG" in refusal(read_image, path)


def test_a_folder_is_listed_in_natural_order(tmp_path):
    for name in ["f10.jpg", "F2.JPG", "f1.png", "._f1.png", "notes.txt", "²3.jpg", "7.jpg"]:
        (tmp_path / name).touch()
    assert [path.name for path in image_paths(tmp_path)] == ["7.jpg", "f1.png", "F2.JPG", "f10.jpg", "²3.jpg"]


@pytest.mark.parametrize(("suffix", "codec"), [(".avi", "MJPG"), (".mp4", "mp4v"), (".mkv", "MJPG")])
def test_a_video_gives_every_frame_with_its_time(tmp_path, suffix, codec):
    path = save_video(tmp_path / f"a{suffix}", codec).rename(tmp_path / f"12:30 %d \udcffé{suffix.upper()}")
    frames = list(video_frames(path))
    assert [frame.number for frame in frames] == list(range(20))
    assert [frame.exposed_at for frame in frames] == pytest.approx(np.arange(20) / 50)
    assert difference(frames[3].pixels, np.roll(cv2.cvtColor(BGR, cv2.COLOR_BGR2GRAY), 15, axis=1)) < 5


@pytest.mark.parametrize(("suffix", "codec"), [(".avi", "MJPG"), (".mp4", "mp4v"), (".mkv", "MJPG")])
def test_a_truncated_video_is_refused(tmp_path, suffix, codec):
    path = save_video(tmp_path / f"a{suffix}", codec, frames=40)
    os.truncate(path, path.stat().st_size // 2)
    assert "truncated" in refusal(lambda path: list(video_frames(path)), path)


class Clock:
    now = 100.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(playback, "time", clock := Clock())
    return clock


def test_a_video_plays_at_its_own_rate_and_ends(tmp_path, clock):
    with open_source(CameraSettings(str(save_video(tmp_path / "a.avi")))) as source:
        clock.sleep(5)
        given = [(source.read(PATIENCE).exposed_at, clock.now) for _ in range(20)]
        assert np.allclose(given, 105 + np.arange(20)[:, None] / 50)
        assert not source.ended
        assert source.read(PATIENCE) is None and source.ended


def test_a_slow_reader_gets_the_newest_frame_and_the_last(tmp_path, clock):
    with open_source(CameraSettings(str(save_video(tmp_path / "a.avi")))) as source:
        numbers = []
        while frame := source.read(PATIENCE):
            numbers.append(frame.number)
            clock.sleep(0.101)
    assert numbers == [0, 5, 10, 15, 19]


def test_a_folder_plays_as_one_clip_and_a_short_wait_loses_nothing(tmp_path, clock):
    for number in (1, 2, 10):
        save(tmp_path / f"{number}.png", np.uint8([[0, number]]))
    with open_source(CameraSettings(str(tmp_path), fps=2, upside_down=True)) as source:
        reads = [source.read(0.3) for _ in range(6)]
        assert [frame and frame.pixels[0, 0] for frame in reads] == [1, None, 2, None, 10, None]
        assert source.ended


def test_an_empty_folder_is_refused(tmp_path):
    assert "no pictures" in refusal(lambda path: open_source(CameraSettings(str(path))), tmp_path)
