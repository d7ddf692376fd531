"""The page in headless Chromium, against a real server."""

import csv
import io
import json
import os
import re
import subprocess

import numpy as np
import pytest
from playwright.sync_api import expect

from lindisc.criteria.registry import CRITERIA
from tests.external.browser import button, card, choose_file, chromium, confirm, drop_file, traces, visit
from tests.server import Server, wait_until

KEY = "a-key-for-this-test-only"
POINTS = {"samples": [[1, 2], [2, 0], [3, 1], [2, 3]], "labels": ["w1", "w1", "w2", "w2"]}


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


def as_csv(header, rows):
    text = io.StringIO()
    csv.writer(text).writerows([header, *rows])
    return text.getvalue()


def model_ids(server):
    return [model["id"] for model in server.get("/models").json()["items"]]


def train(page):
    """Presses Train, and gives the model's id once it is shown."""
    button(page, "Train").click()
    expect(page.locator(".verdict")).to_be_visible()
    return page.url.rpartition("/")[2]


def run_copied_call(page, folder, **env):
    button(page, "Copy").click()
    expect(page.get_by_text("Copied")).to_be_visible()
    command = page.evaluate("navigator.clipboard.readText()")
    env = {"PATH": os.environ["PATH"], **env}
    return command, json.loads(subprocess.run(["sh", "-c", command], cwd=folder, env=env, capture_output=True).stdout)


def test_from_a_table_to_a_model_in_use(browser, server, tmp_path):
    earlier = server.train(**POINTS, alias="live")["id"]
    before = model_ids(server)
    with visit(browser, server) as page:
        button(page, "Try an example").click()
        expect(card(page, "First rows").locator("tbody tr")).to_have_count(8)
        expect(page.get_by_label("Label", exact=True).locator(":checked")).to_have_text("ripeness")
        expect(page.get_by_label("Use id")).not_to_be_checked()
        page.get_by_label("Use fruit").uncheck()
        samples = {"dataset": "example", "label": "ripeness", "exclude": ["id", "fruit"]}

        page.get_by_text("Options of every criterion").click()
        page.get_by_label("cv", exact=True).fill("3")
        button(page, "Compare all criteria").click()
        expect(card(page, "Comparison").get_by_text("best").first).to_be_visible()
        shown = [float(text[:-1]) for text in page.locator(".measured").all_inner_texts()]
        assert len(shown) == len(CRITERIA)
        assert shown == sorted(shown, reverse=True)
        accuracy = server.train("fisher", **samples, options={"cv": 3}, store=False)["cross_validation"]["accuracy"]
        expect(page.get_by_role("row", name="fisher").locator(".measured")).to_have_text(f"{accuracy:.1%}")
        assert model_ids(server) == before

        page.get_by_label("Criterion", exact=True).select_option("logistic")
        page.get_by_text("Options of this criterion").click()
        page.get_by_label("tune").select_option("true")
        model = server.get(f"/models/{train(page)}").json()
        assert [column["name"] for column in model["columns"]] == ["grams", "firmness", "sugar", "days_stored", "skin"]
        assert traces(card(page, "Objective by iteration"))[0]["y"] == model["report"]["history"]
        assert traces(card(page, "Tuning"))[0]["y"] == model["tuning"]["losses"]
        assert len(traces(card(page, "Scores by class"))) == 3
        cells = page.locator(".confusion tbody td:not(.recall)").all_inner_texts()
        assert list(map(int, cells)) == np.ravel(model["cross_validation"]["confusion_matrix"]).tolist()
        expect(page.get_by_label("Warnings").first).to_contain_text(model["warnings"][0]["message"])

        expect(page.get_by_text("Row 1 of the table")).to_be_visible()
        for firmness, label in (("-20", "overripe"), ("40", "unripe")):
            page.get_by_label("firmness").fill(firmness)
            expect(page.locator(".verdict strong")).to_have_text(label)

        page.get_by_label("Alias", exact=True).fill("live")
        button(page, "Point it here").click()
        expect(page.locator("pre")).to_contain_text('"model": "live"')
        _, answer = run_copied_call(page, tmp_path)
        assert (answer["model"], answer["labels"]) == (model["id"], ["unripe"])
        confirm(page, "Roll back")
        expect(page.locator("pre")).to_contain_text(model["id"])
        assert server.get("/aliases/live").json()["model"] == earlier

        with page.expect_download() as download:
            button(page, "Export").click()
        confirm(page, "Delete")
        expect(page.get_by_role("heading", name="Models")).to_be_visible()
        assert model_ids(server) == before
        page.locator("input[type=file]").set_input_files(download.value.path())
        expect(page.locator(".verdict")).to_be_visible()
        assert server.get(f"/models/{model_ids(server)[0]}").json()["weights"] == model["weights"]


def test_weights_are_drawn_on_one_scale(browser, server):
    random = np.random.default_rng(0)
    x, kinds = random.normal(size=(200, 2)) * [1e-3, 1e4], random.choice(list("abc"), 200, p=[0.6, 0.3, 0.1])
    labels = x @ [2e3, -1e-4] + (kinds == "b") + random.normal(size=200) > 0
    rows = zip(x.tolist(), kinds.tolist(), labels.tolist(), strict=True)
    records = [{"small": small, "large": large, "kind": kind, "y": y} for (small, large), kind, y in rows]
    model = server.train(records=records, label="y")
    parts = np.array(server.predict(model, records=records, explain=True)["contributions"])[:, 0]
    with visit(browser, server, f"#/models/{model['id']}") as page:
        (bars,) = traces(card(page, "Weights"))
        drawn = {text.partition("<br>")[0]: value for text, value in zip(bars["hovertext"], bars["x"], strict=True)}
    of_kind = np.linalg.norm([drawn[f"kind={kind}"] for kind in "abc"])
    assert [drawn["small"], -drawn["large"], of_kind] == pytest.approx(parts.std(axis=0))


@pytest.mark.parametrize("class_count", [2, 3])
def test_markup_in_a_file_stays_text(browser, server, tmp_path, class_count):
    names = ["<img src=x onerror=alert(1)>", "<b>%{x}</b> &amp;", "it's $(touch a) `touch b`", "__proto__"]
    labels = ['<a href="/x">one</a>', "<i>two</i>'; touch c; '", "</script><br>3"][:class_count]
    noise = np.random.default_rng(0).normal(size=(60, 3)).round(2).tolist()
    rows = [
        [a + 9 * (i % class_count), b, c, f"<u>{i % 5}</u>", labels[i % class_count]]
        for i, (a, b, c) in enumerate(noise)
    ]
    rows[5][1] = ""
    markup = "main :is(img, b, i, u, script, br, a[href='/x'], svg a, tspan[style])"
    with visit(browser, server) as page:
        choose_file(page, "<h1>é.csv", as_csv([*names, "<em>class</em>"], rows))
        expect(card(page, "First rows").locator("th")).to_have_text([*names, "<em>class</em>"])
        expect(page.locator(markup)).to_have_count(0)
        train(page)
        expect(page.locator("h1")).to_have_text("mse for <em>class</em>")
        expect(page.get_by_label("Warnings").first).to_contain_text(names[1])
        expect(page.locator(".confusion tbody th")).to_have_text(sorted(labels))
        expect(page.get_by_text("Row 1 of the table")).to_be_visible()
        expect(page.locator(".verdict strong")).to_have_text(labels[0])

        weights = card(page, "Weights")
        expect(weights.locator(".ytick")).to_have_count(8)
        ticks = weights.locator(".ytick").all_text_contents()
        assert {*names[:3], "__proto__=<u>0</u>"} < set(ticks)
        weights.scroll_into_view_if_needed()
        weights.locator(".bars .point").nth(ticks.index(names[1])).hover(force=True)
        expect(weights.locator(".hovertext")).to_contain_text(names[1])
        scores = card(page, "Scores by class")
        scores.locator(".plot").evaluate("plot => Plotly.Fx.hover(plot, [{curveNumber: 0, pointNumber: 5}])")
        expect(scores.locator(".hovertext")).to_contain_text(sorted(labels)[0])
        expect(page.locator(markup)).to_have_count(0)

        _, answer = run_copied_call(page, tmp_path)
        assert (answer["labels"], answer["warnings"]) == ([labels[0]], [])
        assert list(tmp_path.iterdir()) == []


def test_refusals_offer_a_way_out(browser, server):
    rows = [[f"{i + 1},{i:03}", "Red" if i % 3 else "red", "ab"[i % 2]] for i in range(30)]
    with visit(browser, server, refusals=[422]) as page:
        choose_file(page, "doubtful.csv", as_csv(["size", "colour", "kind"], rows))
        expect(page.get_by_role("alert")).to_contain_text("decimal")
        expect(page.get_by_label("decimal")).to_be_focused()
        page.get_by_label("decimal").select_option(",")
        button(page, "Read again").click()
        expect(page.get_by_text("decimal: comma")).to_be_visible()
        button(page, "Train").click()
        button(page, "They are one value").click()
        expect(card(page, "Options")).to_contain_text("ignore_casetrue")

        page.get_by_role("link", name="Data").click()
        drop_file(page, "doubtful.csv", as_csv(["x", "y"], [[1, "a"], [2, "a"], [4, "b"], [5, "b"]]))
        expect(page.locator("h1")).to_have_text("doubtful-2")
        assert server.get("/datasets/doubtful").json()["rows"] == 30


def test_a_bare_import_with_very_long_integer_labels(browser, server):
    labels = [2**53 + 1, 2**53 + 3]
    document = server.get(f"/models/{server.train(samples=[[1], [2]], labels=labels)['id']}/export").json()
    del document["model"]["report"]
    model = server.post("/models/import", json=document).json()
    with visit(browser, server, f"#/models/{model['id']}") as page:
        page.get_by_label("column_1").fill("0")
        expect(page.locator(".verdict strong")).to_have_text(str(labels[0]))


def test_a_long_training_shows_progress_and_can_be_cancelled(browser, server):
    x = np.random.default_rng(0).normal(size=(5000, 3))
    before = model_ids(server)
    options = {"solver": "lms", "step": 0.01, "tolerance": 0, "max_iterations": 10**9, "time_limit": 40}
    model = server.train(samples=x.tolist(), labels=[0, 1] * 2500, options=options, background=True)
    with visit(browser, server, f"#/models/{model['id']}") as page:
        expect(card(page, "Training")).to_contain_text(re.compile(r"iteration \d"))
        button(page, "Cancel").click()
        wait_until(lambda: model_ids(server) == before)


def test_the_key_is_asked_for_and_never_shown(browser, tmp_path):
    with Server(tmp_path / "server", "--api-key", KEY) as server:
        server.headers["Authorization"] = f"Bearer {KEY}"
        model = server.train(**POINTS)
        with visit(browser, server, f"#/models/{model['id']}", refusals=[401]) as page:
            for key, sign in (("wrong", page.get_by_text("refused that key")), (KEY, page.locator(".verdict"))):
                expect(page.get_by_label("Key", exact=True)).to_be_focused()
                page.keyboard.type(f"{key}\n")
                expect(sign).to_be_visible()
            page.reload()
            command, answer = run_copied_call(page, tmp_path, LINDISC_API_KEY=KEY)
            assert answer["model"] == model["id"]
            assert KEY not in command + page.content()
            button(page, "Forget key").click()
            button(page, "Cancel").click()
            expect(page.get_by_role("alert")).to_contain_text("needs a key")


def error_counts(page):
    expect(page.locator(".fits [aria-busy=true]")).to_have_count(0)
    lines = page.locator(".fits li:has(:checked)").all()
    return {
        line.locator("input").get_attribute("aria-label"): int(line.locator(".errors").inner_text().split()[0])
        for line in lines
    }


def test_the_presets_show_what_they_claim(browser, server):
    with visit(browser, server, "#/playground") as page:
        button(page, "Four points").click()
        assert error_counts(page) == {"mse": 0}
        expect(page.get_by_text("3.667 − 1.333 x − 0.6667 y")).to_be_visible()

        button(page, "Far points").click()
        counts = error_counts(page)
        assert counts["mse"] > 0 == counts["min-misclassification"]

        button(page, "Outliers").click()
        for name in CRITERIA:
            page.get_by_role("checkbox", name=name).check()
        counts = error_counts(page)
        assert counts.pop("zero-one") == 3
        assert len(counts) == len(CRITERIA) - 1
        assert min(counts.values()) > 3


def test_boundaries_follow_the_points_and_nothing_is_stored(browser, server):
    before = model_ids(server)
    with visit(browser, server, "#/playground") as page:
        button(page, "Clear").click()
        page.get_by_role("checkbox", name="min-misclassification").uncheck()
        plane = page.get_by_role("application")
        box = plane.bounding_box()

        def pixel(x, y):
            return box["x"] + box["width"] * x / 12, box["y"] + box["height"] * (1 - y / 8)

        def expect_borders(*wanted):
            def drawn():
                lines = [trace for trace in traces(page) if trace["mode"] == "lines"]
                ends = {
                    (round(x, 1), round(y, 1))
                    for line in lines
                    for x, y in zip(line["x"], line["y"], strict=True)
                    if x is not None
                }
                return ends == set(wanted)

            wait_until(drawn, seconds=20)

        page.mouse.click(*pixel(2, 4))
        page.get_by_role("radio", name="B").check()
        page.mouse.click(*pixel(6, 4))
        expect_borders((4, 0), (4, 8))
        page.mouse.down()
        page.mouse.move(*pixel(10, 4), steps=5)
        page.mouse.up()
        expect_borders((6, 0), (6, 8))

        # Three points get a third of the triangle each, so the borders meet at its centre.
        page.mouse.move(*pixel(6, 4))
        for key in ("c", "Shift+ArrowUp", "Shift+ArrowUp", "Shift+ArrowUp", "Enter"):
            plane.press(key)
        expect_borders((6, 5), (6, 0), (0, 6.5), (12, 6.5))
        assert error_counts(page) == {"mse": 0}
        plane.press("Enter")
        expect_borders((6, 0), (6, 8))
    assert model_ids(server) == before


def test_many_classes_and_columns_fit_a_narrow_dark_screen(browser, server):
    x = np.random.default_rng(0).normal(size=(400, 300)).round(2).tolist()
    header = [f"a_rather_long_name_for_column_{index}" for index in range(300)]
    server.upload("wide", as_csv([*header, "class"], [[*row, f"kind {index % 40}"] for index, row in enumerate(x)]))
    with visit(browser, server, "#/datasets/wide", color_scheme="dark", viewport={"width": 360, "height": 700}) as page:
        fits = "document.documentElement.scrollWidth <= innerWidth"
        page.get_by_label("Find a column").fill("column_29")
        button(page, "None").click()
        expect(page.get_by_text("289 of 300 chosen")).to_be_visible()
        assert page.evaluate(fits)
        train(page)
        (dark,) = traces(card(page, "Weights"))
        assert page.evaluate(fits)
        button(page, "Switch between light and dark").click()
        wait_until(lambda: traces(card(page, "Weights"))[0]["marker"] != dark["marker"], seconds=20)
        for name in ("Models", "Playground"):
            page.get_by_role("navigation").get_by_role("link", name=name).click()
            expect(page.locator("h1")).to_have_text(name)
            assert page.evaluate(fits)
