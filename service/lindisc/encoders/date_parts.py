"""The numbers that are read of a date."""

from datetime import datetime, timedelta

import numpy as np

from lindisc.encoders.sql import Sql, number, remainder
from lindisc.matrix.arrays import Floats

_DAY = 86_400
PERIODS = {"season": 365.2425, "weekday": 7.0, "hour": 24.0}
"""Of the parts that come round. The season is in days from the new year, to within two."""
_UNITS = {"season": _DAY, "weekday": _DAY, "hour": 3600}
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def date_part(seconds: Floats, part: str) -> Floats:
    """The trend's number is the moment itself. Weekdays count from Monday, and 1970 began on a Thursday."""
    if part == "trend":
        return seconds
    units = seconds / _UNITS[part]
    return (np.floor(units) + 3 if part == "weekday" else units) % PERIODS[part]


def date_part_sql(column: str, part: str, sql: Sql) -> str:
    seconds = sql.date_cell(column)
    if part == "trend":
        return seconds
    units = f"({seconds} / {number(_UNITS[part])})"
    return remainder(f"(floor({units}) + 3)" if part == "weekday" else units, PERIODS[part])


def place_label(place: float, part: str) -> str:
    """A value of `date_part`, in words."""
    if part == "trend":
        return str(np.datetime64(int(np.clip(place, -1e15, 1e15)), "s").astype("datetime64[D]"))
    if part == "weekday":
        return WEEKDAYS[int(place)]
    moment = datetime(1970, 1, 1) + timedelta(seconds=place * _UNITS[part])
    return moment.strftime("%H:%M" if part == "hour" else "%d %b")
