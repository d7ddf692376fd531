"""What clients and proxies may do under HTTP's own rules."""

import gzip
import json
import re
import zlib
from codecs import BOM_UTF8

import pytest

from lindisc.api.app import ROUTES
from tests.api.running import LINE, connected, exchange, head, posted, reply_on
from tests.server import refused, succeeded

H2C = ("Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAMAAABkAAQCAAAAAAIAAAAA")
ROW = {"model": "http-line", "samples": [[5]]}


@pytest.fixture(scope="module", autouse=True)
def line(server):
    server.train(**LINE, alias="http-line")


def labels_in(response):
    assert response.status == 200, response.content
    return json.loads(response.content)["labels"]


def test_a_request_that_offers_http2_keeps_its_body(server):
    body = json.dumps(ROW).encode()
    whole = posted("/predict", ROW, *H2C)
    chunked = head("POST", "/predict", "Transfer-Encoding: chunked", *H2C) + b"%x\r\n%b\r\n0\r\n\r\n" % (
        len(body),
        body,
    )
    with connected(server) as connection:
        for request in (whole, chunked, whole):
            connection.sendall(request)
            assert labels_in(reply_on(connection)) == ["b"]
        connection.sendall(head("POST", "/predict", f"Content-Length: {len(body)}", "Expect: 100-continue", *H2C))
        assert connection.recv(100).startswith(b"HTTP/1.1 100")
        connection.sendall(body)
        assert labels_in(reply_on(connection)) == ["b"]
    assert exchange(server, posted("/train/mse", LINE, *H2C)).status == 201


def test_requests_sent_ahead_are_answered_in_order_and_their_number_is_bounded(server):
    requests = [posted("/predict", {**ROW, "samples": [[row % 2 * 5]]}, *H2C[: row % 4]) for row in range(150)]
    with connected(server, b"".join(requests)) as connection, connection.makefile("rb") as replies:
        labels = re.findall(rb'"labels":\["(.)"', replies.read())
    assert labels == ([b"a", b"b"] * 51)[:101]


@pytest.mark.parametrize(
    ("request_", "status", "code"),
    [
        (head("GET", "/health", "Cookie: " + "x" * 17_000), 431, "head_too_large"),
        (head("GET", "/health", "Cookie: " + "x" * 2_000_000), 431, "head_too_large"),
        (head("GET", "/health", *["Cookie: " + "x" * 1000] * 70), 431, "head_too_large"),
        (head("GET", "/health?" + "x" * 2_000_000), 414, "url_too_long"),
        (head("CONNECT", "localhost:1"), 400, "invalid_http"),
        (head("POST", "/predict", "Transfer-Encoding: chunked") + b"size\r\n", 400, "invalid_http"),
        (head("POST", "/predict", "Transfer-Encoding: chunked", "Content-Length: 0"), 400, "invalid_http"),
    ],
    ids=range(7),
)
def test_what_is_not_http_or_too_long_is_refused_by_name(server, request_, status, code):
    response = exchange(server, request_)
    assert (response.status, json.loads(response.content)["code"]) == (status, code)


def test_long_headers_within_the_limit_and_absolute_targets_are_served(server):
    assert exchange(server, head("GET", "/health", *["Cookie: " + "x" * 15_000] * 4)).status == 200
    assert labels_in(exchange(server, posted(f"{server.url}/predict", ROW))) == ["b"]
    assert exchange(server, head("GET", f"{server.url}/models?limit=1")).status == 200
    assert exchange(server, head("GET", server.url)).status == 200


def test_http_1_0_gets_no_chunks(server):
    for path in ("/page/example.csv", "/static-offline-docs/swagger-ui-bundle.js", "/models", "/absent/file.js"):
        response = exchange(server, head("GET", path, "Accept-Encoding: gzip", version="1.0"))
        assert "Transfer-Encoding" not in response.headers
        assert int(response.headers["Content-Length"]) == len(response.content) > 0


def test_allow_lists_every_method_and_head_is_one(server):
    for path, methods in {"/aliases/x": "DELETE, GET, HEAD, PUT", "/predict": "POST"}.items():
        response = server.patch(path)
        refused(response, 405)
        assert response.headers["allow"] == methods
    full, bare = server.get("/health"), server.head("/health")
    assert (bare.status_code, bare.content, int(bare.headers["content-length"])) == (200, b"", len(full.content))


def test_an_unknown_parameter_is_refused_on_every_route(server):
    for operation in (route.operation for route in ROUTES):
        response = server.request(operation.method, re.sub(r"\{\w+\}", "absent", operation.path) + "?limitt=1")
        if operation.path.startswith("/v2"):
            assert response.status_code == 400 and "limitt" in response.json()["error"]
        else:
            assert refused(response, 422, "invalid_parameter")["errors"][0]["parameter"] == "limitt"


def in_two_streams(body):
    return gzip.compress(body[:9]) + gzip.compress(body[9:])


@pytest.mark.parametrize("padding", [0, 3_000_000])
@pytest.mark.parametrize(
    ("encoding", "encode"),
    [("gzip", gzip.compress), ("gzip", in_two_streams), ("deflate", zlib.compress), ("identity", BOM_UTF8.__add__)],
)
def test_json_may_be_compressed_or_have_a_byte_order_mark(server, encoding, encode, padding):
    def answer(path, body):
        content = encode(json.dumps(body).encode() + b" " * padding)
        return succeeded(server.post(path, content=content, headers={"Content-Encoding": encoding}))

    assert answer("/predict", ROW) == server.predict(**ROW)
    tensor = {"name": "x", "shape": [1, 1], "datatype": "FP64", "data": [5]}
    assert answer("/v2/models/http-line/infer", {"inputs": [tensor]})["outputs"][0]["data"] == ["b"]


def test_a_body_that_does_not_inflate_is_refused(server):
    packed, gzipped = gzip.compress(json.dumps(ROW).encode()), {"Content-Encoding": "gzip"}
    for content in (packed[:-3], b"{}", b"", packed + b"more"):
        refused(server.post("/predict", content=content, headers=gzipped), 400, "invalid_encoding")
    refused(server.post("/predict", content=packed, headers={"Content-Encoding": "br"}), 415)
    refused(server.put("/aliases/x", content=gzip.compress(bytes(2**21)), headers=gzipped), 413)
    assert "Content-Encoding" in refused(server.post("/predict", content=packed), 422, "invalid_json")["detail"]


def test_a_resumed_upload_is_refused_and_replaces_nothing(server):
    kept = server.upload("resumed", b"x,y\n1,a\n2,a\n4,b\n")
    response = server.put("/datasets/resumed", content=b"2,a\n4,b\n", headers={"Content-Range": "bytes 8-15/16"})
    refused(response, 400, "partial_body")
    assert succeeded(server.get("/datasets/resumed")) == kept


def test_a_conditional_write_overwrites_nothing(server):
    free, taken, table = {"If-None-Match": "*"}, {"If-Match": "*"}, b"x,y\n1,a\n2,b\n"
    for path, body in {"/datasets/once": table, "/aliases/once": b'{"model": "http-line"}'}.items():
        refused(server.put(path, content=body, headers=taken), 412)
        first = succeeded(server.put(path, content=body, headers=free))
        for headers in (free, {"If-Match": '"tag"'}):
            refused(server.put(path, content=body, headers=headers), 412, "precondition_failed")
        assert succeeded(server.get(path))["name"] == first["name"]
        assert server.put(path, content=body, headers=taken).status_code == 200

    late = head("PUT", "/datasets/raced", f"Content-Length: {len(table)}", "If-None-Match: *", "Expect: 100-continue")
    with connected(server, late) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 100")
        winner = server.upload("raced", table + b"3,b\n")
        connection.sendall(table)
        assert reply_on(connection).status == 412
    assert succeeded(server.get("/datasets/raced")) == winner


def test_a_tensor_in_json_may_hold_nan(server):
    records = [{"NaN": row, "kind": 'a "NaN' * (row % 2) + "!", "y": row > 1} for row in range(4)]
    path = f"/v2/models/{server.train(records=records, label='y')['id']}/infer"

    def answer(hole):
        numbers = {"name": "NaN", "shape": [2], "datatype": "FP64", "data": [hole, 1]}
        words = {"name": "kind", "shape": [2], "datatype": "BYTES", "data": ['a "NaN!', "!"]}
        return server.post(path, content=json.dumps({"inputs": [words, numbers]}))

    assert succeeded(answer(float("nan"))) == succeeded(answer(None))
    assert answer(float("inf")).status_code == 400


def test_the_inference_server_is_described_with_or_without_a_slash(server):
    assert succeeded(server.get("/v2/")) == succeeded(server.get("/v2"))
