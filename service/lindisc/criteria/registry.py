"""Every criterion, by name."""

from typing import Any

from lindisc.criteria.base import Criterion

_ALL: list[Criterion[Any]] = []

CRITERIA = {criterion.name: criterion for criterion in _ALL}
