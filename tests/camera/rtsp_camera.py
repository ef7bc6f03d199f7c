"""An IP camera on loopback: mediamtx, fed by ffmpeg with frames that show when they were made."""

import contextlib
import os
import shutil
import socket
import subprocess
import threading
import time

import numpy as np

from tests.camera.waiting import until

MEDIAMTX = os.environ.get("MEDIAMTX") or shutil.which("mediamtx")
AVAILABLE = bool(MEDIAMTX and shutil.which("ffmpeg"))
PASSWORD = "hunter2@#x"
_BITS, _BAR, _HEIGHT, _FPS = 20, 16, 96, 15


def age(frame):
    """Seconds from when a frame was made until it was received."""
    bits = frame.pixels[_HEIGHT // 4, _BAR // 2 :: _BAR] > 128
    return (round(frame.exposed_at * 100) - int(bits @ 2 ** np.arange(_BITS))) % 2**_BITS / 100


class RtspCamera:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"rtsp://viewer:{PASSWORD}@127.0.0.1:{self.port}/cam"
        self.frozen = False
        self._folder = folder
        (folder / "mediamtx.yml").write_text(f"""
rtspAddress: 127.0.0.1:{self.port}
rtspTransports: [tcp]
rtmp: false
hls: false
webrtc: false
srt: false
readTimeout: 60s
writeTimeout: 60s
authInternalUsers:
- {{user: any, permissions: [{{action: publish}}]}}
- {{user: viewer, pass: "{PASSWORD}", permissions: [{{action: read}}]}}
paths: {{cam: {{}}}}
""")

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.server = subprocess.Popen([MEDIAMTX, "mediamtx.yml"], cwd=self._folder, **quiet)
        until(self._listening)
        command = (
            f"ffmpeg -probesize 32 -f rawvideo -pix_fmt gray -s {_BITS * _BAR}x{_HEIGHT} -r {_FPS} -i - -c:v libx264 "
            f"-preset ultrafast -tune zerolatency -pix_fmt yuv420p -g {_FPS} -threads 1 -f rtsp -rtsp_transport tcp "
            f"rtsp://127.0.0.1:{self.port}/cam"
        )
        self._encoder = subprocess.Popen(command.split(), stdin=subprocess.PIPE, bufsize=0, **quiet)
        self._filming = threading.Thread(target=self._film, daemon=True)
        self._filming.start()

    def stop(self):
        for process in (self._encoder, self.server):
            process.kill()
            process.wait()
        self._filming.join()

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def _film(self):
        due = time.monotonic()
        with contextlib.suppress(BrokenPipeError), self._encoder.stdin as pipe:
            while True:
                time.sleep(max(0, due - time.monotonic()))
                bits = (0 if self.frozen else int(due * 100)) >> np.arange(_BITS) & 1
                pipe.write(np.tile(np.repeat(255 * bits, _BAR).astype(np.uint8), _HEIGHT).tobytes())
                due += 1 / _FPS
