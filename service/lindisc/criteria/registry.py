"""Every criterion, by name."""

from typing import Any

from lindisc.criteria.base import Criterion
from lindisc.criteria.fisher import Fisher
from lindisc.criteria.ho_kashyap import HoKashyap
from lindisc.criteria.mse import Mse
from lindisc.criteria.perceptron import Perceptron

_ALL: list[Criterion[Any]] = [
    Mse(),
    Fisher(),
    Perceptron(),
    HoKashyap(),
]

CRITERIA = {criterion.name: criterion for criterion in _ALL}
