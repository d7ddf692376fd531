"""Which of a term's very many features to show."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lindisc.matrix.arrays import Floats

_SHOWN = 20


def greatest(values: Floats) -> list[int]:
    """The places of the greatest values above 0, from the greatest down."""
    least = np.partition(values, -_SHOWN)[-_SHOWN] if len(values) > _SHOWN else 0
    (places,) = ((values >= least) & (values > 0)).nonzero()
    found: list[int] = places[np.argsort(-values[places], kind="stable")[:_SHOWN]].tolist()
    return found


def strongest_words(weights: Floats, relevance: Any, name_of: Callable[[int], str]) -> dict[str, Any]:
    """A term's shape: for each class, the features of greatest weight × relevance."""
    words = []
    for label, side in enumerate([-weights[:, 0], weights[:, 0]] if weights.shape[1] == 1 else weights.T):
        chosen = greatest(side * relevance)
        words.append({"label": label, "words": list(map(name_of, chosen)), "weights": side[chosen].tolist()})
    return {"words": words}
