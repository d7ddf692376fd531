"""Headless Chromium on the page, watched for console errors and for requests that leave the server."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

# The first use of a solver compiles it.
PATIENCE_MS = 45_000
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert path, "Install chromium, or set CHROMIUM to its path."
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@contextmanager
def visit(browser, server, address="", refusals=(), **settings):
    """Chromium logs every refused request as an error, so `refusals` lists the statuses that a test brings about."""
    problems, refused = [], set()

    def on_console(message):
        status = next((status for status in refusals if f"responded with a status of {status}" in message.text), None)
        if status:
            refused.add(status)
        elif message.type in ("error", "warning"):
            problems.append(message.text)

    with browser.new_context(permissions=["clipboard-read", "clipboard-write"], **settings) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.on("request", lambda request: request.url.startswith(f"{server.url}/") or problems.append(request.url))
        page = context.new_page()
        page.on("console", on_console)
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.goto(f"{server.url}/{address}")
        yield page
        assert problems == []
        assert refused == set(refusals)


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def confirm(page, name):
    button(page, name).click()
    button(page.get_by_role("dialog"), name).click()


def choose_file(page, name, text):
    page.locator("input[type=file]").set_input_files({"name": name, "mimeType": "text/csv", "buffer": text.encode()})


def drop_file(page, name, text):
    holding = """([name, text]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([text], name));
        return transfer;
    }"""
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": page.evaluate_handle(holding, [name, text])})


def traces(scope):
    """The data that Plotly has drawn in `scope`."""
    scope.locator(".main-svg").first.wait_for()
    return scope.locator(".plot").evaluate("plot => plot.data")
