"""Runs the rival systems for benchmarks/speed.py, under the Python of their own virtual environment.

It answers each frame on stdin (a pickled shape and its bytes) with one line of JSON. It must not import lpedge.
"""

import json
import os
import pickle
import sys
import time

import cv2
import numpy as np


def main(folder: str) -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # the peers' libraries print to stdout
    sys.path.insert(0, folder)
    import peers

    cv2.setNumThreads(1)
    systems = {
        "fast peer": (peers.hyperlpr3_locator(320), peers.ppocr_reader()),
        "accurate peer": (peers.hyperlpr3_locator(640), peers.ppocr_reader(find_lines=True)),
    }
    while sys.stdin.buffer.peek(1):
        shape, pixels = pickle.load(sys.stdin.buffer)
        frame = np.frombuffer(pixels, np.uint8).reshape(shape)
        answer = {}
        for name, (locate, read) in systems.items():
            started = time.thread_time()
            boxes = [plate["box"] for plate in locate(frame)]
            located = time.thread_time()
            texts = [read(frame, box) for box in boxes]
            answer[name] = {
                "boxes": boxes,
                "text": texts[0] if texts else None,
                "locate_ms": 1000 * (located - started),
                "recognize_ms": 1000 * (time.thread_time() - started),
            }
        print(json.dumps(answer), file=answers)


if __name__ == "__main__":
    main(sys.argv[1])
