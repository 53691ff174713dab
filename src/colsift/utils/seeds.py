"""Convert any ``random_state`` that scikit-learn accepts to an integer seed."""

import numpy as np

type RandomState = int | np.random.RandomState | np.random.Generator | None


def draw_seed(random_state: RandomState) -> object:
    """Draw a seed from a generator, or NumPy's global one for None. Return other values as is."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(2**31 - 1))
    return random_state
