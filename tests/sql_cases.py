"""Models whose SQL must score as `/predict` does. A test module imports these tests, and supplies `database`."""

import datetime

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.server import refused

ODD_NAMES = ['say "when"', "it's", "back\\slash", "select", "score", "größe; DROP TABLE x --", "%s {0} ? $1"]
ODD_LEVELS = ["O'Brien", 'a "b"', "c:\\new\\", "NULL'); --", "猫", "Éclair", "lindisc_top", "x\ny"]


class Database:
    """A DB-API connection."""

    def __init__(self, dialect, connection, placeholder):
        self.dialect, self.connection, self.placeholder = dialect, connection, placeholder

    def fill(self, table, records, types):
        table = '"' + table.replace('"', '""') + '"'
        columns = ", ".join('"' + name.replace('"', '""') + f'" {kind}' for name, kind in types.items())
        cursor = self.connection.cursor()
        cursor.execute(f"DROP TABLE IF EXISTS {table}")
        cursor.execute(f"CREATE TABLE {table} ({columns})")
        insert = f"INSERT INTO {table} VALUES ({', '.join([self.placeholder] * len(types))})"
        cursor.executemany(insert, [[record[name] for name in types] for record in records])

    def run(self, query):
        cursor = self.connection.cursor()
        cursor.execute(query)
        return [column[0] for column in cursor.description], cursor.fetchall()


def query_of(server, database, model, table):
    parameters = {"format": "sql", "dialect": database.dialect, "table": table}
    response = server.get(f"/models/{model['id']}/export", params=parameters)
    assert response.is_success, response.text
    return response.text


def assert_scores_alike(server, database, model, records, types):
    table = 'new "rows"'
    database.fill(table, records, types)
    names, rows = database.run(query_of(server, database, model, table))
    expected = server.predict(model, records=records, probabilities=True)
    classes = [str(label).lower() if isinstance(label, bool) else label for label in model["classes"]]
    scores = ["score"] if len(classes) == 2 else [f"score_{label}" for label in classes]
    assert names == [*types, "predicted_label", *scores, *(f"probability_{label}" for label in classes)]
    added = [row[len(types) :] for row in rows]
    assert [row[0] for row in added] == expected["labels"]
    assert_allclose([row[1:] for row in added], np.hstack([expected["scores"], expected["probabilities"]]), 1e-9, 1e-9)


def loans(rows, seed, labels):
    random = np.random.default_rng(seed)
    records = []
    for row in range(rows):
        a, b, level, hours = *random.standard_normal(2).tolist(), int(random.integers(8)), int(random.integers(20_000))
        when = datetime.datetime(2023, 1, 1) + datetime.timedelta(hours=hours + 9000 * seed, minutes=row % 60)
        signal = a * a + a * b + level % 3 + np.sin(when.hour / 4) + (when.weekday() > 4) + random.logistic() / 2
        cells = [a, None if row % 9 == 0 else b, ODD_LEVELS[level], None if row % 7 == 0 else "xyz"[row % 3]]
        cells += [row % 4, row % 5 == 0, None if row % 11 == 0 else str(when)]
        label = labels[int(np.digitize(signal, [2.3, 3.5][: len(labels) - 1]))]
        records.append({**dict(zip(ODD_NAMES, cells, strict=True)), "y": label})
    return records


def new_loans():
    records = loans(50, 1, [0, 1])
    for row, (column, cell) in enumerate(
        [
            (0, None),
            (0, 1e6),
            (1, -40),
            (2, "unseen"),
            (2, None),
            (2, " o'brien "),
            (3, "N/A"),
            (3, "X"),
            (4, 9),
            (5, None),
        ]
    ):
        records[row][ODD_NAMES[column]] = cell
    return records


TYPES = dict(
    zip(
        ODD_NAMES,
        ["DOUBLE PRECISION", "DOUBLE PRECISION", "TEXT", "TEXT", "INTEGER", "BOOLEAN", "TIMESTAMP"],
        strict=True,
    )
)
SHAPED = {
    "encode": dict(
        zip(ODD_NAMES, ["curve", "curve", "category", "category", "number", "category", "date"], strict=True)
    ),
    "pairs": [[ODD_NAMES[first], ODD_NAMES[second]] for first, second in ((0, 1), (2, 1), (3, 2), (6, 0))],
}


@pytest.mark.parametrize(
    ("criterion", "labels", "fields"),
    [
        ("mse", ["it's\\", 'a "no"'], {"categorical": [ODD_NAMES[4]]}),
        ("mse", [False, True], {"options": {"threshold": 0.3, "positive_class": False}}),
        ("fisher", [-1, 7, 12], {"options": {"costs": {"12": 5}}}),
        ("logistic", ["a", "b"], SHAPED),
        ("auto", ["a", "b", "c"], {}),
    ],
)
def test_sql_scores_as_predict_does(server, database, criterion, labels, fields):
    model = server.train(criterion, records=loans(600, 0, labels), label="y", **fields)
    assert_scores_alike(server, database, model, new_loans(), TYPES)


def test_dates_as_text_with_a_zone_or_without(server, database):
    model = server.train("logistic", records=loans(300, 0, [0, 1]), label="y", encode={ODD_NAMES[6]: "date"})
    spellings = [
        "2024-03-09",
        "2024-03-09T23:30:00Z",
        "2024-03-09 23:30:00.25",
        "2024-03-09T23:30:00+02:00",
        "1969-01-01",
        "",
    ]
    records = [record | {ODD_NAMES[6]: text} for record, text in zip(new_loans(), spellings, strict=False)]
    assert_scores_alike(server, database, model, records, TYPES | {ODD_NAMES[6]: "TEXT"})


def test_a_model_of_200_terms(server, database):
    x = np.random.default_rng(0).standard_normal((300, 200))
    records = [{**{f"x{j}": value for j, value in enumerate(row)}, "y": row[0] > row[1]} for row in x.tolist()]
    model = server.train("logistic", records=records, label="y", encode={f"x{j}": "curve" for j in range(0, 200, 2)})
    assert_scores_alike(server, database, model, records[:5], {f"x{j}": "DOUBLE PRECISION" for j in range(200)})


@pytest.mark.parametrize(("column", "cell"), [(0, "about 3"), (6, "01/02/2024")])
def test_a_cell_that_cannot_be_read_stops_the_query(server, database, column, cell):
    model = server.train("logistic", records=loans(100, 0, [0, 1]), label="y", encode={ODD_NAMES[6]: "date"})
    database.fill("t", [new_loans()[20] | {ODD_NAMES[column]: cell}], TYPES | {ODD_NAMES[column]: "TEXT"})
    query = query_of(server, database, model, "t")
    with pytest.raises(Exception, match=cell):
        database.run(query)


def test_text_is_refused_with_the_reason(server, database):
    records = [{"note": f"{word} of the day {row}", "y": word} for row in range(5) for word in ("pain", "joy")]
    model = server.train("logistic", records=records, label="y", encode={"note": "text"})
    path = f"/models/{model['id']}/export?format=sql&dialect={database.dialect}"
    assert "'note' has the encoding text" in refused(server.get(path + "&table=t"), 422, "not_expressible")["detail"]
    assert "table" in refused(server.get(path), 422, "invalid_parameter")["detail"]
