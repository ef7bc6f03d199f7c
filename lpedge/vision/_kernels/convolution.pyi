import numpy as np
from numpy.typing import NDArray

def run_network(
    layers: NDArray[np.int32],
    weights: NDArray[np.int16],
    biases: NDArray[np.int32],
    patches: NDArray[np.int16],
    padded: NDArray[np.int16],
    activations: NDArray[np.int16],
    fields: NDArray[np.int16],
    sums: NDArray[np.int32],
    outputs: NDArray[np.int16],
) -> None: ...
