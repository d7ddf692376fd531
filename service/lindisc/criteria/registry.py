"""Every criterion, by name."""

from typing import Any

from lindisc.criteria.base import Criterion
from lindisc.criteria.mse import Mse

_ALL: list[Criterion[Any]] = [
    Mse(),
]

CRITERIA = {criterion.name: criterion for criterion in _ALL}
