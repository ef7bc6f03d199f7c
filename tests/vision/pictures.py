import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

quick = settings(derandomize=True, deadline=None, max_examples=40)


@st.composite
def pictures(draw, least=4, most=150):
    """Noise, stripes or saturated checks of any size, with padded rows and sometimes upside down in memory."""
    height, width = draw(st.integers(least, most)), draw(st.integers(least, most))
    random = np.random.default_rng(draw(st.integers(0, 999)))
    whole = random.integers(0, draw(st.sampled_from([4, 30, 256])), (height, width + draw(st.integers(0, 9))), np.uint8)
    kind = draw(st.sampled_from(["noise", "noise", "stripes", "checks"]))
    if kind != "noise":
        rows, columns = np.indices(whole.shape)
        whole[:] = 255 * ((columns + rows * (kind == "checks")) % 2)
    return whole[:: draw(st.sampled_from([1, -1])), :width]
