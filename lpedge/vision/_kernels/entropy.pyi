import numpy as np
from numpy.typing import NDArray

ONE_BIT: int
MAX_WINDOW_PIXELS: int

def window_entropies(
    image: NDArray[np.uint8],
    peaks: NDArray[np.int32],
    octave: int,
    width: int,
    height: int,
    bins: int,
    out: NDArray[np.int32],
) -> None:
    """Bits in Q12 of the window around each peak of this octave, clipped to the image; 0 where nothing is left of it.

    A window starts at x - width // 2, y - height // 2. A row of `peaks` begins with x, y and octave.
    """

def cell_entropy(image: NDArray[np.uint8], width: int, height: int, bins: int, out: NDArray[np.int32]) -> None:
    """Bits in Q12 of each whole cell of a grid that starts at the top left corner."""
