import numpy as np
from numpy.typing import NDArray

ONE_BIT: int
MAX_WINDOW_PIXELS: int

def window_entropies(
    image: NDArray[np.uint8],
    centres_xy: NDArray[np.int32],
    width: int,
    height: int,
    bins: int,
    out: NDArray[np.int32],
) -> None:
    """Bits in Q12 of the window around each centre, clipped to the image; 0 where nothing is left of it.

    A window starts at x - width // 2, y - height // 2. Columns of `centres_xy` past the second are ignored.
    """

def cell_entropy(image: NDArray[np.uint8], width: int, height: int, bins: int, out: NDArray[np.int32]) -> None:
    """Bits in Q12 of each whole cell of a grid that starts at the top left corner."""
