import numpy as np
from numpy.typing import NDArray

def cut_around(image: NDArray[np.uint8], x: int, y: int, patch: NDArray[np.int16]) -> None: ...
def resample(
    image: NDArray[np.uint8],
    x: int,
    y: int,
    along_x: int,
    along_y: int,
    down_x: int,
    down_y: int,
    patch: NDArray[np.int16],
) -> None: ...
def is_mostly_dark(patch: NDArray[np.int16]) -> bool: ...
