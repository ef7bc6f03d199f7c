import numpy as np
from numpy.typing import NDArray

def gradient_windows(image: NDArray[np.uint8], scratch: NDArray[np.int16], windows: NDArray[np.int16]) -> None: ...
