import asyncio
import json
import re

import httpx
import pytest
from click.testing import CliRunner

from lindisc.api.app import ROUTES, create_app
from lindisc.api.server import check_keys
from lindisc.cli import main
from lindisc.errors import InvalidInput
from lindisc.settings import Settings
from lindisc.store.database import Database
from lindisc.store.keys import generate_key
from tests.api.running import LINE, post_then_read, with_status
from tests.server import Server, refused, succeeded

SCORING_KEY = "only-scoring-0123456789"
EXPOSED = "0.0.0.0"  # Only ever a setting of an app in this process, which opens no socket.


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    """With a scoring key alone, the server makes the other key itself."""
    with Server(tmp_path_factory.mktemp("keyed"), "--log-scoring", env={"LINDISC_SCORING_KEY": SCORING_KEY}) as server:
        (server.key,) = re.findall(r"lindisc_\S+", (server.folder / "stdout").read_text())
        server.headers.update(bearer(server.key))
        server.train(**LINE, alias="line")
        yield server


def statuses(settings, *headers):
    """Of `GET /models` with each set of headers."""

    async def ask():
        app = create_app(settings)
        client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://models.example")
        async with app.router.lifespan_context(app), client:
            assert (await client.get("/health")).is_success
            return [(await client.get("/models", headers=each)).status_code for each in headers]

    return asyncio.run(ask())


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Origin": "https://other.example"}, "foreign_origin"),
        ({"Origin": "null"}, "foreign_origin"),
        ({"Origin": "http://127.0.0.1:1"}, "foreign_origin"),
        ({"Host": "rebound.example", "Origin": "http://rebound.example"}, "foreign_host"),
        ({"Host": "127.0.0.1.other.example"}, "foreign_host"),
    ],
)
def test_loopback_refuses_another_sites_page(server, headers, code):
    refused(server.post("/train/mse", json=LINE, headers=headers), 403, code)
    assert server.get("/health", headers=headers).is_success


def test_loopback_needs_no_key(server):
    for headers in ({}, {"Origin": server.url}, {"Host": "localhost:1"}, {"Host": "[::1]:1"}):
        succeeded(server.get("/models", headers=headers))


def test_allowed_hosts(tmp_path):
    settings = Settings(data_dir=tmp_path, allowed_hosts="other.example, Models.Example:8000")
    assert statuses(settings, {}, {"Host": "third.example"}) == [200, 403]


def test_any_other_address_needs_a_key(tmp_path):
    exposed = Settings(host=EXPOSED, data_dir=tmp_path)
    assert statuses(exposed, {}, bearer("x"), {"Host": "localhost"}) == [401] * 3
    database = Database(tmp_path)
    generated = generate_key(database)
    assert generate_key(database) is None
    assert statuses(exposed, bearer(generated), {}) == [200, 401]
    given = Settings(host=EXPOSED, data_dir=tmp_path, api_key="given-0123456789abcdef")
    assert statuses(given, bearer(given.api_key), bearer(generated)) == [200, 401]


def test_switching_keys_off_is_explicit_and_still_refuses_other_sites(tmp_path):
    settings = Settings(host=EXPOSED, data_dir=tmp_path, no_auth=True)
    assert statuses(settings, {}, {"Origin": "https://other.example"}) == [200, 403]


@pytest.mark.parametrize(
    "flags",
    [
        ["--api-key", "short"],
        ["--no-auth", "--api-key", SCORING_KEY],
        ["--api-key", SCORING_KEY, "--scoring-key", SCORING_KEY],
    ],
)
def test_unsafe_key_settings_stop_the_start(tmp_path, flags):
    settings = Settings(
        **main.get_command(None, "serve").make_context("serve", [*flags, "--data-dir", tmp_path]).params
    )
    with pytest.raises(InvalidInput, match="key") as refusal:
        check_keys(settings)
    assert SCORING_KEY not in str(refusal.value)


def test_every_operation_asks_for_the_key_that_the_spec_states(keyed):
    spec = succeeded(keyed.get("/openapi.json"))
    assert spec["components"]["securitySchemes"]["key"]["scheme"] == "bearer"
    for operation in (route.operation for route in ROUTES):
        path = re.sub(r"\{\w+\}", "absent", operation.path)
        wrong, scoring = (keyed.request(operation.method, path, headers=bearer(key)) for key in ("wrong", SCORING_KEY))
        needs_key = bool(spec["paths"][operation.path][operation.method.lower()]["security"])
        assert (wrong.status_code == 401) == needs_key, operation.name
        assert needs_key or operation.path in ("/health", "/v2", "/v2/health/live", "/v2/health/ready")
        only_scores = operation.path.startswith(("/predict", "/v2", "/health"))
        assert (scoring.status_code == 403) != only_scores, operation.name


def test_a_scoring_key_scores_and_cannot_read_datasets(keyed):
    keyed.upload("private", b"column_1,y\n1,a\n5,b\n")
    scoring = bearer(SCORING_KEY)
    assert succeeded(keyed.post("/predict", json={"model": "line", "samples": [[5]]}, headers=scoring))["labels"] == [
        "b"
    ]
    refused(keyed.post("/predict", json={"model": "line", "dataset": "private"}, headers=scoring), 403, "scoring_key")


@pytest.mark.parametrize("header", ["", "Bearer", f"Basic {SCORING_KEY}", SCORING_KEY, f"Bearer {SCORING_KEY}x"])
def test_only_a_bearer_key_counts(keyed, header):
    response = keyed.post("/predict", params={"key": SCORING_KEY}, headers={"Authorization": header})
    refused(response, 401, "unauthorized")
    assert response.headers["www-authenticate"] == "Bearer"


@pytest.mark.parametrize("connection", ["close", "keep-alive"])
def test_401_reaches_a_client_that_is_still_sending(keyed, connection):
    assert post_then_read(keyed, "/train/mse", 20, connection).status == 401


def test_the_command_line_sends_its_key(keyed):
    env = {"LINDISC_URL": keyed.url, "NO_PROXY": "127.0.0.1"}
    results = [CliRunner().invoke(main, ["models"], env=env | {"LINDISC_KEY": key}) for key in (keyed.key, None)]
    assert [result.exit_code for result in results] == [0, 6]


def test_keys_and_samples_never_reach_the_logs_and_the_key_is_shown_once(keyed):
    secret, number = "Zebedee", 73519.25
    records = [{"x": number + row, "name": secret + "ab"[row % 2], "y": secret + "cd"[row // 2]} for row in range(4)]
    model = keyed.train(records=records, label="y")
    keyed.predict(model, records=records)
    keyed.upload("secrets", f"x,y\n{number},{secret}\n".encode())
    diverging = {"solver": "gradient", "step": number}
    with_status(keyed, keyed.train(records=records, label="y", options=diverging, background=True), "failed")
    for response in (
        keyed.post("/predict", json={"model": model["id"], "records": [records[0] | {"x": secret}]}),
        keyed.post("/train/mse", content=json.dumps({"samples": [[secret]]})[:-1]),
        keyed.post(f"/models/{model['id']}/update", json={"records": [records[0] | {"y": secret}]}),
        keyed.put("/datasets/broken", content=f"PAR1{secret}PAR1".encode(), params={"sheet": secret}),
    ):
        refused(response, 422)
    keyed.restart()
    succeeded(keyed.get("/models"))

    assert "training_failed" in keyed.log
    assert not [text for text in (keyed.key, SCORING_KEY, secret, str(number)) if text in keyed.log]
    assert (keyed.folder / "stdout").read_text().splitlines() == [f"Your key, shown only this once: {keyed.key}"]
    assert not [path for path in keyed.data_dir.glob("lindisc.db*") if keyed.key.encode() in path.read_bytes()]
