"""The page where things are not as usual: a wrong address, a slow or failing server, a key, a prefix and plain HTTP."""

import re

import numpy as np
from playwright.sync_api import expect

from tests.external.page.browser import (
    INSECURE_HOST,
    POINTS,
    button,
    card,
    field,
    model_ids,
    open_section,
    open_tab,
    run_shown_call,
    shown_model,
    visit,
)
from tests.server import Server

KEY = "a-key-for-this-test-only"


def test_a_typed_address_leads_to_a_view_or_says_that_there_is_none(chromium, server):
    titles = {
        "playground": "Playground",
        "nope": "Not found",
        "index.html": "From a table",
        "#/models/m_0": "Not found",
    }
    with visit(chromium, server, "#/nope", refusals=[404]) as page:
        expect(page.locator("h1")).to_have_text("Not found")
        for address, title in titles.items():
            page.goto(f"{server.url}/{address}")
            expect(page.locator("h1")).to_contain_text(title)
            expect(page.get_by_role("navigation")).to_be_visible()


def test_a_lost_or_slow_score_says_so_and_is_tried_again(browser, server):
    model = server.train(**POINTS)
    with visit(browser, server, f"#/models/{model['id']}?tab=score", refusals=[502]) as page:
        scoring, verdict = card(page, "Score a record"), page.locator(".verdict strong")
        expect(verdict).to_be_visible()
        failures = [
            (lambda route: route.abort(), "did not answer", "-9", "w1"),
            (lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"), "status 502", "9", "w2"),
            (lambda route: None, "No answer yet", "-8", "w1"),
        ]
        for fail, message, value, label in failures:
            page.route("**/predict", fail, times=1)
            field(scoring, "column_1").fill(value)
            expect(scoring).to_contain_text(message)
            button(scoring, "Try again").click()
            expect(verdict).to_have_text(label)


def test_a_training_shows_progress_and_a_lost_cancel_is_tried_again(chromium, server):
    x = np.random.default_rng(0).normal(size=(5000, 3))
    options = {"solver": "lms", "step": 0.01, "tolerance": 0, "max_iterations": 10**9, "time_limit": 40}
    model = server.train(samples=x.tolist(), labels=[0, 1] * 2500, options=options, background=True)
    lost = []

    def lose_first_delete(route):
        if route.request.method != "DELETE" or lost:
            return route.continue_()
        lost.append(route)
        return route.abort()

    with visit(chromium, server, f"#/models/{model['id']}", refusals=None) as page:
        expect(card(page, "Training")).to_contain_text(re.compile(r"iteration \d"))
        page.route("**/models/*", lose_first_delete)
        button(page, "Cancel").click()
        button(page, "Try again").click()
        expect(page.locator("h1")).to_have_text("Models")
    assert model["id"] not in model_ids(server)


def test_a_key_a_path_prefix_and_no_clipboard(browser, tmp_path):
    with Server(tmp_path / "server", "--api-key", KEY, "--root-path", "/tools/lindisc") as server:
        root = f"http://{INSECURE_HOST}:{server.port}/tools/lindisc"
        server.headers["Authorization"] = f"Bearer {KEY}"
        with visit(browser, server, refusals=[401], root=root) as page:
            assert page.evaluate("navigator.clipboard") is None
            for key, sign in (("wrong", page.get_by_text("refused that key")), (KEY, page.locator(".drop"))):
                expect(field(page, "Key")).to_be_focused()
                page.keyboard.type(f"{key}\n")
                expect(sign).to_be_visible()
            page.goto(root)
            button(page, "Try an example").click()
            field(page, "Criterion").select_option("mse")
            button(page, "Train").click()
            model = shown_model(page, server)
            open_tab(page, "Deploy")
            button(card(page, "Call it"), "Copy").click()
            expect(page.get_by_text("Copied")).to_be_visible()
            field(page, "Alias").press("Control+v")
            expect(field(page, "Alias")).to_have_value(re.compile(f"^curl '{root}/predict'"))
            (tmp_path / ".curlrc").write_text(f"resolve = {INSECURE_HOST}:{server.port}:127.0.0.1\n")
            assert run_shown_call(page, tmp_path, LINDISC_API_KEY=KEY, CURL_HOME=tmp_path)["model"] == model["id"]
            assert KEY not in page.content()

            open_section(page, "Models")
            expect(card(page, "Stored models")).to_be_visible()
            button(page, "Forget key").click()
            button(page, "Cancel").click()
            expect(page.get_by_role("alert")).to_contain_text("needs a key")
