import numpy as np
from numpy.typing import NDArray

def halve(image: NDArray[np.uint8], half: NDArray[np.uint8]) -> None: ...
