import numpy as np
from numpy.typing import NDArray

EDGE_PLANES: int

def edge_planes(image: NDArray[np.uint8], threshold: int, upright_only: bool, out: NDArray[np.uint16]) -> None:
    """Fill the first six planes of `out`, which leave out the image's outermost pixels.

    They are |gx|, |gy|, the gradient's length, 1 where that exceeds `threshold`, and such a pixel's column and row.
    With `upright_only`, it is |gx| that must exceed `threshold`.
    """

def integrate(planes: NDArray[np.uint16], out: NDArray[np.uint32]) -> None:
    """out[plane, y, x] is the sum of planes[plane, :y, :x], modulo 2**32."""
