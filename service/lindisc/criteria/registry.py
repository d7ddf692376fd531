"""Every criterion, by name."""

from typing import Any

from lindisc.criteria.auto import Auto
from lindisc.criteria.base import Criterion
from lindisc.criteria.fisher import Fisher
from lindisc.criteria.ho_kashyap import HoKashyap
from lindisc.criteria.logistic import Logistic
from lindisc.criteria.min_misclassification import MinMisclassification
from lindisc.criteria.mse import Mse
from lindisc.criteria.perceptron import Perceptron
from lindisc.criteria.svm import Svm
from lindisc.criteria.zero_one import ZeroOne

_ALL: list[Criterion[Any]] = [
    Auto(),
    Mse(),
    MinMisclassification(),
    ZeroOne(),
    Fisher(),
    Perceptron(),
    HoKashyap(),
    Logistic(),
    Svm(),
]

CRITERIA = {criterion.name: criterion for criterion in _ALL}
