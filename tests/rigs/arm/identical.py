"""identical.py record|replay FILE: shows that another processor gives this one's answers.

`record` runs all three methods on drawn frames, and saves the frames, the plates, and every call of a kernel with its
arguments before and after. `replay` repeats each call from the saved arguments, so no version of OpenCV has a say.
"""

import dataclasses
import importlib
import math
import pickle
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

import lpedge

# Between the kernels, Python works in floating point, where maths libraries and fused multiply-adds differ in the last
# bit. Confidences come from 32-bit exponentials.
TOLERANCES = {"box": 1e-12, "corners": 1e-12, "score": 1e-12, "confidence": 1e-5, "character_confidences": 1e-5}

_contents = {}


class Array(NamedTuple):
    """Pickles alike under every numpy. Its contents are saved once, however often they are passed."""

    dtype: str
    shape: tuple
    content: bytes


def frozen(value):
    if not isinstance(value, np.ndarray):
        return value.item() if isinstance(value, np.generic) else value
    content = value.tobytes()
    return Array(value.dtype.str, value.shape, _contents.setdefault(content, content))


def thawed(value):
    return np.frombuffer(value.content, value.dtype).reshape(value.shape).copy() if isinstance(value, Array) else value


def kernels():
    for source in sorted(Path("cython_ext").glob("*.pyx")):
        module = importlib.import_module(f"lpedge.vision._kernels.{source.stem}")
        for name, function in vars(module).copy().items():
            if type(function).__name__ == "cython_function_or_method" and not name.startswith("_"):
                yield module, name, function


def watch_kernels():
    """The list that each call from now on is added to, as name, arguments, arguments afterwards and result."""
    calls = []

    def watched(name, function):
        def call(*arguments):
            before = list(map(frozen, arguments))
            result = function(*arguments)
            calls.append((name, before, list(map(frozen, arguments)), result))
            return result

        return call

    for module, name, function in kernels():
        setattr(module, name, watched(name, function))
    return calls


def drawn_frames():
    from lpedge.camera.simulated import SimulatedLane, arrives

    frames = []
    # Odd sizes leave a remainder after every vector loop.
    for text, size, night in (("KT19 RXA", (1280, 720), True), ("B482 HN", (803, 451), False)):
        lane = SimulatedLane([arrives(text)], size=size, fps=2, night=night)
        seen = [number for number in range(lane.length) if any(plate.visible for plate in lane.truth(number))]
        frames += [lane.frame(number).pixels for number in (seen[0], seen[len(seen) // 4], seen[len(seen) // 2])]
    random = np.random.default_rng(0)
    noise = random.integers(0, 256, (241, 333), np.uint8)
    return [*frames, 255 - frames[-1], np.dstack([frames[-2] // 3, frames[-2], frames[-2]]), noise, noise // 128 * 255]


def plates_of(frames):
    recognizer = lpedge.Recognizer()
    return [dataclasses.asdict(plate) for frame in frames for plate in recognizer.recognize(frame)]


def record(path):
    names = {name for _, name, _ in kernels()}
    calls, frames = watch_kernels(), drawn_frames()
    plates = plates_of(frames)
    by_recognize = len(calls)
    for method in ("negentropy", "mcmc"):
        for frame in frames[-4:]:
            lpedge.Recognizer(method).locate(frame)
    if unused := names - {name for name, *_ in calls}:
        sys.exit(f"The frames never reach {', '.join(sorted(unused))}")
    if not any(plate["text"] for plate in plates):
        sys.exit("No plate was read, so there is nothing to compare")
    path.write_bytes(pickle.dumps((list(map(frozen, frames)), plates, calls, by_recognize)))


def differences(plates, expected):
    """The largest difference in each field that is not exactly equal."""
    if len(plates) != len(expected):
        return {"number of plates": math.inf}
    largest = {}
    for plate, other in zip(plates, expected, strict=True):
        for field in plate:
            if plate[field] != other[field]:
                comparable = field in TOLERANCES and plate["text"] == other["text"]
                gap = np.abs(np.subtract(plate[field], other[field])).max() if comparable else math.inf
                largest[field] = max(largest.get(field, 0), gap)
    return largest


def replay(path):
    frames, expected, calls, by_recognize = pickle.loads(path.read_bytes())
    functions = {name: function for _, name, function in kernels()}
    wrong = set()
    for name, before, after, result in calls:
        arguments = list(map(thawed, before))
        if functions[name](*arguments) != result or list(map(frozen, arguments)) != after:
            wrong.add(name)
    if wrong:
        sys.exit(f"These kernels answer differently: {', '.join(sorted(wrong))}")

    own_calls = watch_kernels()
    gaps = differences(plates_of(map(thawed, frames)), expected)
    if list(map(settings_of, own_calls)) != list(map(settings_of, calls[:by_recognize])):
        sys.exit("`recognize` calls the kernels differently")
    listed = ", ".join(f"{field} {gap:.0e}" for field, gap in gaps.items())
    if any(gap > TOLERANCES.get(field, 0) for field, gap in gaps.items()):
        sys.exit(f"The plates differ: {listed}")
    print(f"{len(calls)} calls of {len(functions)} kernels are bit-identical;", end=" ")
    print(
        f"{len(expected)} plates in {len(frames)} frames are the same" + (f", but for rounding: {listed}" * bool(gaps))
    )


def settings_of(call):
    """A call without its arrays, which hold whatever was in memory wherever they are scratch."""
    name, arguments, _, result = call
    return name, [argument for argument in arguments if not isinstance(argument, Array)], result


if __name__ == "__main__":
    {"record": record, "replay": replay}[sys.argv[1]](Path(sys.argv[2]))
