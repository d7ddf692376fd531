"""For tests of work that is under way."""

import http.client
import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.server import succeeded, wait_until

LINE = {"samples": [[1], [2], [4], [5]], "labels": ["a", "a", "b", "b"]}
FLIPPED = {**LINE, "labels": ["b", "b", "a", "a"]}
ENDLESS = {"solver": "gradient", "step": 1e-12, "tolerance": 0, "max_iterations": 10**9, "time_limit": 60}
"""Options of `mse` that keep a job busy until it is stopped."""
IN_OWN_GROUP = (sys.executable, "-c", "import os; os.setpgrp(); from lindisc.cli import main; main()")
"""A server's command, as under a terminal or a service manager."""


def with_status(server, model, status):
    """The model, once it has this status."""

    def shown():
        now = succeeded(server.get(f"/models/{model['id']}"))
        assert now["status"] == status or now["status"] in ("queued", "training"), now
        return now["status"] == status and now

    return wait_until(shown)


@contextmanager
def slots_taken(server, count):
    """Endless trainings in the background."""
    models = [server.train(**LINE, options=ENDLESS, background=True) for _ in range(count)]
    try:
        yield [with_status(server, model, "training") for model in models]
    finally:
        for model in models:
            server.delete(f"/models/{model['id']}")


def metric(server, name, **labels):
    """The sum of the series that have these labels."""
    samples = (
        sample for family in text_string_to_metric_families(server.get("/metrics").text) for sample in family.samples
    )
    return sum(sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items())


def jobs(server, queue, state="running"):
    return metric(server, "lindisc_jobs", queue=queue, state=state)


def job_processes(server):
    found = []
    for process in server.processes():
        with suppress(psutil.NoSuchProcess):
            if "lindisc.jobs" in process.cmdline():
                found.append(process)
    return found


def all_gone(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                return False
    return True


def together(*functions):
    with ThreadPoolExecutor(len(functions)) as pool:
        return [future.result() for future in [pool.submit(function) for function in functions]]


def is_listening(server):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", server.port)) == 0


def post_then_read(server, path, megabytes, connection, chunked=False):
    """The reply as a simple client gets it: one that sends its whole body before it reads anything."""
    headers = {"Connection": connection} | ({} if chunked else {"Content-Length": str(megabytes * 2**20)})
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)) as client:
        client.request("POST", path, (b" " * 2**20 for _ in range(megabytes)), headers)
        with client.getresponse() as response:
            assert json.load(response)["status"] == response.status
            return response


def connected(server, sent=b""):
    """A bare socket on which these bytes have been sent."""
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=30)
    connection.sendall(sent)
    return connection


def head(method, path, *fields, version="1.1"):
    return "\r\n".join([f"{method} {path} HTTP/{version}", "Host: localhost", *fields, "", ""]).encode()


def posted(path, body, *fields):
    body = json.dumps(body).encode()
    return head("POST", path, f"Content-Length: {len(body)}", *fields) + body


def reply_on(connection):
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        response.content = response.read()
        return response


def exchange(server, request):
    with connected(server, request) as connection:
        return reply_on(connection)
