import datetime
import json

import numpy as np
import pyarrow as pa
import pytest

from lindisc.errors import InvalidInput
from lindisc.tables.sources import RecordSource
from tests.files.test_formats import parquet

DAY = datetime.datetime(2024, 1, 31, tzinfo=datetime.UTC)
MIDNIGHT = [
    *("2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.2024", "31-Jan-24", "January 31st, 2024"),
    *("2024年1月31日", 20240131, "20240131", 45322, DAY.timestamp(), DAY.timestamp() * 1000),
]
EVENING = [
    *("2024-01-31 18:00", "2024-01-31T18:00:00.000Z", "2024-01-31T19:00:00+01:00", "1/31/24 6:00 PM"),
    *("Wed, 31 Jan 2024 18:00:00 GMT", "31.01.2024 13:00 -0500", 20240131180000, 45322.75),
]


def dates(source):
    return np.concatenate([piece.open().dates("when") for piece in source.pieces]).tolist()


@pytest.mark.parametrize(("cell", "hour"), [*((cell, 0) for cell in MIDNIGHT), *((cell, 18) for cell in EVENING)])
def test_every_spelling_gives_the_same_moment(read, cell, hour):
    records = [{"when": cell}]
    for source in (read(f"when\tx\n{cell}\t1\n").table, read(json.dumps(records)).table, RecordSource(records, None)):
        assert dates(source) == [DAY.replace(hour=hour).timestamp()]


@pytest.mark.parametrize("kind", [pa.date32(), pa.timestamp("ns"), pa.timestamp("ms", "Europe/Oslo")])
def test_typed_dates(read, kind):
    cells = pa.array([DAY], pa.timestamp("s", "UTC")).cast(kind)
    assert dates(read(parquet(pa.table({"when": cells}))).table) == [DAY.timestamp()]


def test_the_order_comes_from_other_cells_or_from_day_first(read):
    february, january = (datetime.datetime(2024, *day, tzinfo=datetime.UTC).timestamp() for day in ((2, 1), (1, 2)))
    text = "when,other\n01/02/2024,1\n"
    with pytest.raises(InvalidInput, match=r"Row 1, column 'when'.*`day_first`"):
        dates(read(text).table)
    assert [dates(read(text, day_first=order).table) for order in (True, False)] == [[february], [january]]
    assert dates(read(text + "13/02/2024,2\n").table)[0] == february
    assert dates(read("when,other\n01/02/2024,02/13/2024\n").table) == [january]
