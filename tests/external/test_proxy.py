"""Behind a real nginx under a path prefix, set up as docs/operations.md says."""

import gzip
import json
import re
import shutil
import subprocess

import httpx
import pytest

from tests.api.running import ENDLESS, LINE, is_listening, jobs
from tests.documents import code_blocks
from tests.server import Server, free_port, refused, succeeded, wait_until

CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server { listen 127.0.0.1:%d; %s }
}
"""
EDITS = {
    "as documented": ("", ""),
    "prefix passed on": (":8000/;", ":8000;"),
    "HTTP 1.0": ("proxy_http_version 1.1;", "proxy_http_version 1.0;"),
}


@pytest.fixture(scope="module")
def behind(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("behind"), "--root-path", "/lindisc") as server:
        yield server


@pytest.fixture(scope="module", params=EDITS)
def proxy(request, behind, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("nginx"), free_port()
    (location,) = (text for language, text in code_blocks("operations.md") if language == "nginx")
    location = location.replace(*EDITS[request.param]).replace(":8000", f":{behind.port}")
    (folder / "nginx.conf").write_text(CONFIGURATION % (port, location))
    command = [shutil.which("nginx") or "/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False)
    client.port = port
    with subprocess.Popen(command) as nginx, client:
        try:
            wait_until(lambda: is_listening(client))
            yield client
        finally:
            nginx.terminate()


def test_locations_and_the_docs_lead_through_the_proxy(proxy):
    created = proxy.post("/lindisc/train/mse", json=LINE, headers={"Origin": f"http://127.0.0.1:{proxy.port}"})
    assert succeeded(proxy.get(created.headers["location"])) == succeeded(created)
    links = re.findall(r"""["'](/[\w/.-]+\.(?:js|css|json|png))["']""", proxy.get("/lindisc/docs").text)
    assert len(links) == 4 and all(proxy.get(link).is_success for link in links)
    (address,) = succeeded(proxy.get("/lindisc/openapi.json"))["servers"]
    assert succeeded(proxy.get(f"{address['url']}/health"))["status"] == "ok"


def test_the_page_and_its_compressed_files_arrive_whole(proxy, behind):
    page = proxy.get("/lindisc/")
    links = re.findall(r'(?:src|href)="([^"#]+\.(?:js|css|svg))"', page.text)
    assert links
    for url in map(page.url.join, links):
        direct = behind.get(url.path, headers={"Accept-Encoding": "identity"})
        assert direct.is_success and proxy.get(url).content == direct.content


def test_large_and_compressed_bodies_pass(proxy):
    table = b"x,y\n" + b"1,a\n5,b\n" * 400_000
    assert succeeded(proxy.put("/lindisc/datasets/large", content=iter([table])))["rows"] == 800_000
    body = gzip.compress(json.dumps({"dataset": "large", "label": "y"}).encode())
    model = succeeded(proxy.post("/lindisc/train/mse", content=body, headers={"Content-Encoding": "gzip"}))
    scored = proxy.post("/lindisc/predict/file", params={"model": model["id"]}, content=table)
    assert len(scored.text.splitlines()) == 800_001


def test_a_client_that_gives_up_on_the_proxy_cancels_its_training(proxy, behind):
    with pytest.raises(httpx.ReadTimeout):
        proxy.post("/lindisc/train/mse", json=LINE | {"options": ENDLESS, "alias": "live"}, timeout=1)
    wait_until(lambda: jobs(behind, "training", "admitted") == 0, 20)
    refused(proxy.get("/lindisc/aliases/live"), 404)
