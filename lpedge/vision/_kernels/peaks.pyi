import numpy as np
from numpy.typing import NDArray

def keep_peaks(
    windows: NDArray[np.int16], scratch: NDArray[np.int16], octave: int, peaks: NDArray[np.int32]
) -> None: ...
def describe_peaks(
    windows: NDArray[np.int16], peaks: NDArray[np.int32], octave: int, features: NDArray[np.int32]
) -> None: ...
def rank_peaks(
    peaks: NDArray[np.int32], features: NDArray[np.int32], weights: NDArray[np.int32], ranked: NDArray[np.int32]
) -> int: ...
