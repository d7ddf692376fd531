import json

import numpy as np
import pyarrow as pa
import pytest

from lindisc.datasets.first_format import upgraded_columns
from lindisc.tables.readers.stored import stored_extents
from lindisc.tables.sources import MatrixSource, RecordSource
from lindisc.tables.table import Column
from tests.files.test_formats import arrow

ROWS = range(60)
SENTENCES = [f"my card number {n} has not arrived yet" for n in ROWS]
CASES = [
    ("patient_id", list(ROWS), "identifier"),
    ("PassengerId", [7 * n for n in ROWS], "identifier"),
    ("Order No.", [*ROWS[:-2], 3, 4], "identifier"),
    ("Unnamed: 0", [n % 7 for n in ROWS], "index"),
    ("patient_id", [n // 3 for n in ROWS], "group"),
    ("customer", [f"c{n // 4}" for n in ROWS], "group"),
    ("type_id", [n % 3 for n in ROWS], None),
    ("amount_paid", list(ROWS), None),
    ("bid", list(ROWS), None),
    ("level", list(ROWS), None),
    ("price_index", list(ROWS), None),
    ("number_of_calls", list(ROWS), None),
    ("id", [n + 0.5 for n in ROWS], None),
    ("x", [f"u{n:x}" for n in ROWS], "identifier"),
    ("x", [f"Smith{n}, Mr. John Henry" for n in ROWS], "identifier"),
    ("x", [f"https://example.org/a/{n}" for n in ROWS], "identifier"),
    ("x", [f"town {n % 15}" for n in ROWS], None),
    ("x", SENTENCES, "prose"),
    ("x", [*SENTENCES[:8], *SENTENCES[:2]], "prose"),
    ("x", SENTENCES[:5] * 12, None),
    ("x", [f"моя карта {n} ещё не пришла" for n in ROWS], "prose"),
    ("x", [f"我的第{n}张卡还没有寄到" for n in ROWS], "prose"),
    ("x", [f"บัตรของฉันยังมาไม่ถึง{n}" for n in ROWS], "prose"),
]


@pytest.mark.parametrize(("name", "cells", "role"), CASES)
def test_every_form_gives_a_column_the_same_role(read, name, cells, role):
    records = [{name: cell, "other": 0.5} for cell in cells]
    assert read(f"{name}\tother\n" + "".join(f"{cell}\t0.5\n" for cell in cells))[name].role == role
    assert read(json.dumps(records))[name].role == role
    assert RecordSource(records, None).columns((name,))[0].role == role
    if not isinstance(cells[0], str):
        assert MatrixSource(np.array(cells, float)[:, None], [name]).columns((name,))[0].role == role


def test_a_dataset_in_stored_format_1_gets_roles_and_marks(tmp_path):
    table = pa.table({"column_1": [0.0, 1.0, 1.0] * 4, "order_id": np.arange(12.0), "note": SENTENCES[:12]})
    (path := tmp_path / "table.arrow").write_bytes(arrow(table.replace_schema_metadata({"decimal": ","})))
    columns = [Column("column_1", "integer"), Column("order_id", "integer")]
    columns.append(Column("note", "text", distinct=12, examples=SENTENCES[:5]))
    upgraded = upgraded_columns(columns, stored_extents(path, table.column_names, None), path)
    assert [column.role for column in upgraded] == ["index", "identifier", "prose"]
    assert [column.spelling for column in upgraded] == [{"decimal": ","}, {"decimal": ","}, None]
