from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

ONE_NAT: int
FULL_ALIGNMENT: int
HEAVIEST_CORNER: int
TRACE_COLUMNS: int

def corner_weights(
    features: NDArray[np.uint32],
    arm_width: int,
    arm_height: int,
    gradient_floor: int,
    weight_of: NDArray[np.uint16],
    out: NDArray[np.uint16],
) -> None:
    """How much each position looks like an upper-left (out[0]) and a lower-right corner (out[1]): equation 14.

    `weight_of` maps an alignment, in Q10 of the region's best, to a weight. Weights are kept within 1 to 4096.
    """

def sample(
    features: NDArray[np.uint32],
    corners: NDArray[np.uint32],
    parameters: Mapping[str, int | Sequence[int]],
    side_likelihood: NDArray[np.int32],
    start: Sequence[int],
    budget: int,
    seed: int,
    trace: NDArray[np.int32] | None = None,
) -> tuple[tuple[int, int, int, int, int], int]:
    """Run the chain, and return its best state (left, top, right, bottom, colour) and that state's log density in Q16.

    `features` and `corners` are integral images; `side_likelihood` is equation 9 in Q24 for each Q10 alignment.
    Each row of `trace` takes an iteration's state and, in its last column, the log density.
    """
