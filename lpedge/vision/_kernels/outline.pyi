import numpy as np
from numpy.typing import NDArray

def fit_outline(
    evidence: NDArray[np.int16],
    start: NDArray[np.int32],
    spread: NDArray[np.int32],
    weights: NDArray[np.int32],
    budget: int,
    seed: int,
    best: NDArray[np.int32],
    trace: NDArray[np.int32] | None = None,
) -> int: ...
