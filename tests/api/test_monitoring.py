import json
import logging
import re
from dataclasses import fields
from pathlib import Path

import pytest

from lindisc.api.logs import JsonFormatter
from lindisc.jobs.process import trace_of
from lindisc.settings import Settings
from tests.api.running import LINE, metric
from tests.server import wait_until


def logged(server, response):
    identity = response.headers["x-request-id"]
    return [line for line in map(json.loads, server.log.splitlines()) if line.get("request_id") == identity]


def test_requests_are_counted_by_operation_and_status(server):
    def counts():
        name = "lindisc_request_duration_seconds_count"
        return [metric(server, name, operation="predict", status=status) for status in ("200", "422")]

    model, before = server.train(**LINE), counts()
    for samples in ([[1]], [[2]], [[1, 2]]):
        server.post("/predict", json={"model": model["id"], "samples": samples})
    assert counts() == [before[0] + 2, before[1] + 1]


def test_no_users_text_becomes_a_series(server):
    for path in ("/made-up-path", "/models/made-up-name"):
        assert server.get(path).status_code == 404
    assert "made-up" not in server.get("/metrics").text


def test_stored_models_are_counted(server):
    before = metric(server, "lindisc_models")
    server.train(**LINE)
    assert metric(server, "lindisc_models") == before + 1


def test_a_request_is_logged_as_json_under_the_id_of_its_reply(server):
    response = server.post("/train/mse", json=LINE)
    (line,) = wait_until(lambda: logged(server, response))
    expected = {"event": "request", "level": "info", "method": "POST", "operation": "trainMse", "status": 201}
    assert expected.items() <= line.items()


@pytest.mark.parametrize(("sent", "kept"), [("trace-1.a_b", True), ('a "b"', False), ("x" * 65, False)])
def test_a_callers_request_id_is_kept_if_it_is_plain(server, sent, kept):
    response = server.get("/models/line%0A%C2%85%E2%80%A8break", headers={"X-Request-ID": sent})
    assert (response.headers["x-request-id"] == sent) == kept
    assert len(wait_until(lambda: logged(server, response))) == 1


def test_successful_scoring_is_not_logged(server):
    response = server.post("/predict", json={"model": server.train(**LINE)["id"], "samples": [[1]]})
    later = server.get("/aliases")
    wait_until(lambda: logged(server, later))
    assert not logged(server, response)


def test_an_exceptions_message_stays_out_of_the_log():
    sample = "Zebe" + "dee"
    with pytest.raises(ValueError, match=sample) as caught:
        float(sample)
    text = f"Task exception was never retrieved\nfuture: {caught.value!r}"
    record = logging.LogRecord("asyncio", logging.ERROR, "", 0, text, (), (caught.type, caught.value, caught.tb))
    for written in (trace_of(caught.value), JsonFormatter().format(record)):
        assert "ValueError" in written and sample not in written


def test_the_manual_lists_every_setting():
    page = (Path(__file__).parents[2] / "docs" / "operations.md").read_text()
    listed = re.findall(r"^\| `--([a-z-]+)` \|.*\|.*\|$", page, re.MULTILINE)
    assert listed == [setting.name.replace("_", "-") for setting in fields(Settings)]
