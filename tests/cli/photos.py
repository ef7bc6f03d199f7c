"""Rendered photos, and the command run on them as a user would."""

import subprocess
import sys

import cv2
import numpy as np

from benchmarks.colour_plates import on_drawn_car


def car(colour="white"):
    return on_drawn_car(colour, np.random.default_rng(0))


def save(path, picture):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, picture)[1])
    return path


def lpedge(*arguments, stderr=subprocess.PIPE):
    command = [sys.executable, "-m", "lpedge", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=stderr, text=True, timeout=120)
