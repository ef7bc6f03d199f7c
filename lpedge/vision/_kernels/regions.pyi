import numpy as np
from numpy.typing import NDArray

def grow_regions(
    entropy: NDArray[np.int32],
    seeds: NDArray[np.int32],
    share: int,
    search_set: NDArray[np.int32],
    out: NDArray[np.int32],
) -> int:
    """Grow a region from each seed (a flat index) still uncleared and above 0, and return how many there are.

    A 4-neighbour joins if it has `share` (Q12) of the seed's entropy. Joined cells are cleared to -1 in `entropy`.
    Each row of `out` is left, top, right, bottom (in cells, the last two exclusive), cells, the seed's entropy.
    """
