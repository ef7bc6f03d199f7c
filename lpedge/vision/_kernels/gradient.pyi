import numpy as np
from numpy.typing import NDArray

def gradient_cells(image: NDArray[np.uint8], columns: NDArray[np.int16], cells: NDArray[np.int16]) -> None: ...
