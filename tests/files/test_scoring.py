"""Any rows of a table, in any format and by any route, get the scores that they have in the whole table."""

import csv
import io
import json
import random

import numpy as np
import pyarrow as pa
import pytest

from tests.files.test_formats import arrow, parquet, workbook
from tests.server import refused, succeeded

SPELLINGS = {
    "plain": lambda rng: str(round(rng.uniform(-5, 5), rng.randrange(4))),
    "german": lambda rng: rng.choice(["850", "2.400", "3.150", "1.234,5", "0,25", "1,500"]),
    "money": lambda rng: rng.choice(["$20,500 ", "$7", "($3.20)", "$1,000.50", "-$4"]),
    "rate": lambda rng: rng.choice(["5%", "8.9%", "12.125%", "."]),
    "version": lambda rng: rng.choice(["3.1", "3.10", "3.100", "07", "7", "beta", "NA", "rc"]),
    "member": lambda rng: rng.choice(["true", "FALSE", "."]),
}


def as_csv(rows, separator=";"):
    writer = csv.DictWriter(text := io.StringIO(), rows[0], delimiter=separator)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


FORMATS = [
    as_csv,
    lambda rows: as_csv(rows, ","),
    lambda rows: as_csv(rows, "\t").encode("utf-16"),
    json.dumps,
    lambda rows: "\n".join(map(json.dumps, rows)),
    lambda rows: parquet(pa.Table.from_pylist(rows)),
    lambda rows: arrow(pa.Table.from_pylist(rows)),
    lambda rows: workbook(Data=[list(rows[0]), *(list(row.values()) for row in rows)]),
]


def score_file(server, model, content, **parameters):
    response = server.post("/predict/file", content=content, params={"model": model["id"], **parameters})
    assert response.is_success, response.text
    return list(csv.DictReader(io.StringIO(response.text)))


def by_tensors(server, model, rows):
    inputs = [
        {"name": name, "datatype": "BYTES", "shape": [len(rows)], "data": [row[name] for row in rows]}
        for name in SPELLINGS
    ]
    body = {"inputs": inputs, "outputs": [{"name": "scores"}]}
    return succeeded(server.post(f"/v2/models/{model['id']}/infer", json=body))["outputs"][0]["data"]


@pytest.mark.parametrize("seed", range(3))
def test_any_rows_score_as_in_the_whole_table(server, seed):
    rng = random.Random(seed)
    rows = [{name: spell(rng) for name, spell in SPELLINGS.items()} | {"y": rng.choice("ab")} for _ in range(80)]
    server.upload("whole", FORMATS[seed * 3](rows), missing_values=".")
    model = server.train(dataset="whole", label="y", categorical=["version"])
    assert len(model["feature_names"]) == 4 + 8 + 3
    whole = np.ravel(server.predict(model, dataset="whole")["scores"])
    for write in FORMATS:
        chosen = rng.sample(range(len(rows)), rng.choice([1, 2, 5]))
        some, keep = [rows[index] for index in chosen], rng.sample(list(SPELLINGS), rng.randrange(3))
        scored = score_file(server, model, write(some), keep=keep)
        assert [[row[name].strip("' ") for name in keep] for row in scored] == [
            [row[name].strip() for name in keep] for row in some
        ]
        routes = [[float(row["score"]) for row in scored], server.predict(model, records=some)["scores"]]
        routes.append(by_tensors(server, model, some))
        stored = server.put("/datasets/some", content=write(some))
        if stored.is_success:  # With no model at hand, a lone 3.150 or a lone row may leave a question open.
            routes.append(server.predict(model, dataset="some")["scores"])
        else:
            assert refused(stored, 422)["code"] in ("ambiguous_decimal", "ambiguous_header")
        for scores in routes:
            np.testing.assert_allclose(np.ravel(scores), whole[chosen], rtol=1e-12, atol=1e-12)


def test_a_file_with_other_marks_is_read_unless_a_cell_would_change(server):
    model = server.train(records=[{"x": x, "y": x > 2} for x in (0.5, 1.5, 2.5, 1200)], label="y")
    expected = np.ravel(server.predict(model, samples=[[1.5], [1200]])["scores"])
    for text, parameters in (("x;n\n1,5;a\n1200;b\n", {}), ("x;n\n1,5;a\n1.200;b\n", {"decimal": "comma"})):
        assert [float(row["score"]) for row in score_file(server, model, text, **parameters)] == pytest.approx(expected)
    response = server.post("/predict/file", content="x;n\n1,5;a\n1.200;b\n", params={"model": model["id"]})
    assert "`decimal`" in refused(response, 422, "ambiguous_decimal")["detail"]


def test_a_missing_number_is_missing_by_every_route(server):
    server.upload("holed", "x,y\n1,a\n2,a\n-999,a\n3,b\n-999.0,b\n6,b\n", missing_values="-999")
    model = server.train(dataset="holed", label="y")
    average = server.predict(model, samples=[[3]])["scores"]
    for form in ({"samples": [[-999]]}, {"records": [{"x": -999}]}, {"records": [{"x": "-999"}]}):
        assert server.predict(model, **form)["scores"] == average
    (row,) = score_file(server, model, parquet(pa.table({"x": [-999]})))
    assert float(row["score"]) == average[0][0]


def test_a_unit_that_training_did_not_have_is_refused(server):
    server.upload("pay", "pay,y\n$1,a\n$2,a\n$3,b\n$5,b\n")
    model = server.train(dataset="pay", label="y")
    assert server.predict(model, records=[{"pay": "$4"}])["scores"] == server.predict(model, samples=[[4]])["scores"]
    for cell in ("€4", "4%"):
        response = server.post("/predict", json={"model": model["id"], "records": [{"pay": cell}]})
        assert "unit" in refused(response, 422, "not_a_number")["detail"]
