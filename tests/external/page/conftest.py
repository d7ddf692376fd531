"""A test that asks for `browser` runs in Chromium and in Firefox. Only `chromium` emulates touch and print."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.external.page.browser import INSECURE_HOST, PATIENCE_MS, customers

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    f"--host-resolver-rules=MAP {INSECURE_HOST} 127.0.0.1",
]
FIREFOX_PREFERENCES = {
    "network.dns.localDomains": INSECURE_HOST,
    "datareporting.policy.dataSubmissionEnabled": False,
    "toolkit.telemetry.enabled": False,
}


def installed(variable, *names):
    path = os.environ.get(variable) or next(filter(None, map(shutil.which, names)), None)
    assert path, f"Install {names[0]}, or set {variable} to its path."
    return path


@pytest.fixture(scope="package")
def playwright():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as running:
        yield running


@pytest.fixture(scope="package")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="package")
def chromium(playwright, downloads):
    return playwright.chromium.launch(
        executable_path=installed("CHROMIUM", "chromium"), args=CHROMIUM_FLAGS, downloads_path=downloads
    )


@pytest.fixture(scope="package")
def firefox(playwright, downloads):
    # This channel drives an ordinary Firefox, through WebDriver BiDi.
    path = installed("FIREFOX", "firefox-esr", "firefox")
    return playwright.firefox.launch(
        channel="moz-firefox", executable_path=path, firefox_user_prefs=FIREFOX_PREFERENCES, downloads_path=downloads
    )


@pytest.fixture(params=["chromium", "firefox"])
def browser(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="package")
def churn(server):
    """A model with a term of every shape but words, whose dataset is `customers`."""
    server.upload("customers", customers(), file_name="customers.csv")
    shapes = {"encode": {"age": "curve", "joined": "date"}, "pairs": [["plan", "calls"]]}
    return server.train("logistic", dataset="customers", label="left", **shapes, options={"cv": 3})
