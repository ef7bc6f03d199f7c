"""Run under qemu by instructions.py: prints the instructions of each stage for each frame of an .npz file."""

import json
import mmap
import os
import struct
import sys
from types import SimpleNamespace

import cv2
import numpy as np

from lpedge import Recognizer
from lpedge.vision import profile

with open(os.environ["INSTRUCTION_COUNTER"], "rb") as file:
    counter = mmap.mmap(file.fileno(), 8, access=mmap.ACCESS_READ)


def instructions() -> int:
    return struct.unpack_from("Q", counter)[0]


profile.time = SimpleNamespace(perf_counter=instructions)  # the stages' own clock now counts instructions
cv2.setNumThreads(1)
recognizer, frames, counts = Recognizer(), dict(np.load(sys.argv[1])), {}
recognizer.recognize(frames["simulated"])  # the first call allocates the buffers
for name, frame in frames.items():
    started = instructions()
    recognizer.recognize(frame)
    spent = instructions() - started
    counts[name] = recognizer.profile.seconds | {"recognize": spent}
json.dump({"platform": f"{os.uname().machine}, OpenCV {cv2.__version__}", "counts": counts}, sys.stdout)
