"""The `date` encoding against a real server."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.api.tables import uploaded
from tests.server import refused, succeeded

AS_DATE = {"label": "late", "encode": {"when": "date"}}
START = datetime(2021, 1, 1)


def log_odds(moment):
    winter = np.cos(2 * np.pi * (moment - START).days / 365.25)
    return 1.5 * winter + 2 * (moment.weekday() >= 5) - np.cos(2 * np.pi * (moment.hour + moment.minute / 60) / 24)


def visits(count=1500, first_day=0, days=1095, seed=0):
    random = np.random.default_rng(seed)
    moments = [
        START + timedelta(first_day, minutes=minutes) for minutes in random.integers(0, days * 1440, count).tolist()
    ]
    return [{"when": str(each), "late": bool(random.logistic() < log_odds(each))} for each in moments]


def scores(server, model, cells):
    return np.array(server.predict(model, records=[{"when": cell} for cell in cells])["scores"])[:, 0]


def curves(server, model):
    (term,) = succeeded(server.get(f"/models/{model['id']}/terms"))["items"]
    return {curve["name"]: curve["points"] for curve in term["curves"]}


@pytest.fixture(scope="module")
def model(server):
    return server.train("logistic", records=visits(), **AS_DATE)


@pytest.mark.parametrize(("criterion", "body"), [("logistic", AS_DATE), ("auto", {"label": "late"})])
def test_the_cycles_carry_over_to_a_later_year(server, criterion, body):
    model = server.train(criterion, records=visits(), **body)
    later = [record["when"] for record in visits(300, 1095, 365, seed=1)]
    truth = [log_odds(datetime.fromisoformat(cell)) for cell in later]
    assert np.corrcoef(scores(server, model, later), truth)[0, 1] > 0.93


def test_the_drawn_curves_add_up_to_the_score(server, model):
    drawn = curves(server, model)
    assert [point["label"] for point in drawn["weekday"]][::6] == ["Monday", "Sunday"]
    moments = [datetime(1990, 5, 5, 23, 40), datetime(2022, 12, 31, 12, 15), datetime(2040, 1, 2)]
    seconds = np.array([moment.replace(tzinfo=UTC).timestamp() for moment in moments])
    places = {
        "trend": (seconds, None),
        "time of year": (seconds / 86_400, 365.2425),
        "weekday": ([moment.weekday() for moment in moments], 7),
        "hour": ([moment.hour + moment.minute / 60 for moment in moments], 24),
    }
    expected = sum(
        np.interp(x, *zip(*((point["at"], *point["values"]) for point in drawn[name]), strict=True), period=period)
        for name, (x, period) in places.items()
    )
    reply = server.predict(model, records=[{"when": str(moment)} for moment in moments], explain=True)
    assert_allclose(np.ravel(reply["contributions"]), expected, atol=1e-9)
    assert_allclose(np.ravel(reply["scores"]), expected + reply["baseline"], atol=1e-9)


@pytest.mark.parametrize(
    ("moments", "parts"),
    [
        ([START + timedelta(days) for days in range(60)], ["weekday"]),
        ([START + timedelta(hours=hours) for hours in range(60)], ["hour"]),
        ([START + timedelta(weeks=weeks, hours=9) for weeks in range(60)], ["time of year"]),
        ([datetime(2020 + month // 12, 1 + month % 12, 1) for month in range(60)], ["time of year"]),
        ([datetime(year, 7, 1) for year in range(1960, 2020)], []),
        ([START] * 60, []),
    ],
    ids=["daily", "hourly", "weekly", "monthly", "yearly", "constant"],
)
def test_only_the_parts_that_the_data_has_are_fitted(server, moments, parts):
    records = [{"when": str(moment), "late": index % 3 == 0} for index, moment in enumerate(moments)]
    assert list(curves(server, server.train(records=records, **AS_DATE))) == ["trend", *parts]


def test_a_missing_date_scores_as_the_average_unless_training_saw_some(server, model):
    cells = [record["when"] for record in visits()]
    assert scores(server, model, [None])[0] == pytest.approx(scores(server, model, cells).mean(), abs=1e-3)
    records = [*visits(300), *[{"when": None, "late": index % 10 == 0} for index in range(1000)]]
    with_holes = server.train("logistic", records=records, **AS_DATE)
    assert scores(server, with_holes, [None])[0] == pytest.approx(np.log(1 / 9), abs=0.05)
    assert curves(server, with_holes)["trend"][-1]["label"] == "NA"
    reply = server.predict(with_holes, records=records, probabilities=True)
    assert np.mean(reply["probabilities"], axis=0)[1] == pytest.approx(np.mean([each["late"] for each in records]))


@pytest.mark.parametrize("form", ["%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y %H:%M", "%b %d, %Y %I:%M %p"])
def test_every_spelling_gives_the_same_model(server, model, form):
    records = [record | {"when": datetime.fromisoformat(record["when"]).strftime(form)} for record in visits()]
    other = server.train("logistic", dataset=uploaded(server, records), **AS_DATE)
    assert_allclose(other["weights"], model["weights"], atol=1e-9)


def test_weights_equal_repeated_rows(server):
    records, copies = visits(90), np.resize([1, 3, 0, 2], 90)
    weighted = server.train(records=records, sample_weights=copies.tolist(), **AS_DATE)
    repeated = server.train(records=np.repeat(records, copies).tolist(), **AS_DATE)
    assert_allclose(weighted["weights"], repeated["weights"], atol=1e-9)


def test_an_export_scores_the_same_and_a_damaged_one_is_refused(server, model):
    export, cells = server.get(f"/models/{model['id']}/export").json(), ["2022-03-04 05:06", None]
    copy = succeeded(server.post("/models/import", json=export))
    assert scores(server, copy, cells).tolist() == scores(server, model, cells).tolist()
    export["model"]["columns"][0]["parts"].reverse()
    refused(server.post("/models/import", json=export), 422)


def test_a_cell_that_is_no_date_is_refused_with_its_place(server, model):
    response = server.post("/predict", json={"model": model["id"], "records": [{"when": "soon"}]})
    assert "Row 1, column 'when'" in refused(response, 422)["detail"]
