"""Reading a model, and using it."""

import csv
import re
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.external.page.browser import (
    PHONE,
    as_csv,
    bars,
    button,
    card,
    choose_file,
    customers,
    downloaded,
    field,
    fits_the_screen,
    messages,
    open_section,
    open_tab,
    run_shown_call,
    shown_model,
    tile,
    visit,
)


def term(page, name):
    return page.get_by_role("figure", name=name, exact=True)


def drawn_line(scope):
    """Its points, in the drawing's units and with y upwards."""
    return np.array(re.findall(r"([\d.]+),([\d.]+)", scope.locator("path.line").get_attribute("d")), float) * [1, -1]


def test_terms_are_ranked_and_drawn_by_their_shapes(browser, server, churn):
    terms = {each["name"]: each for each in server.get(f"/models/{churn['id']}/terms").json()["items"]}
    with visit(browser, server, f"#/models/{churn['id']}") as page:
        ranked = bars(page, "Terms by influence")
        assert list(ranked) == list(terms)
        assert ranked == pytest.approx({name: each["influence"] for name, each in terms.items()}, rel=0.01)
        levels = {level["label"]: level["values"][0] for level in terms["plan"]["levels"]}
        assert bars(term(page, "plan"), "What each level adds") == pytest.approx(levels, rel=0.01)
        expect(term(page, "bill")).to_contain_text(f"One unit more adds +{terms['bill']['slope']['values'][0]:.3g}")
        expect(term(page, "joined").locator(".chart")).to_have_count(len(terms["joined"]["curves"]))
        grid = next(each["grid"] for each in terms.values() if each["grid"])
        expect(field(page, "What the pair adds").locator("tbody td")).to_have_count(np.size(grid["values"]))

        points = [[point["at"], point["values"][0]] for point in terms["age"]["curves"][0]["points"] if point["at"]]
        drawn = drawn_line(term(page, "age"))
        assert np.diagonal(np.corrcoef(np.transpose(points), drawn.T), 2) == pytest.approx([1, 1])
        term(page, "age").locator("div.area").hover(position={"x": 1, "y": 50})
        expect(term(page, "age").locator(".readout")).to_contain_text(f"18: +{points[0][1]:.3g}")

        cells = page.locator(".confusion tbody td:not(.recall)").all_inner_texts()
        assert [int(cell.replace(",", "")) for cell in cells] == np.ravel(
            churn["cross_validation"]["confusion_matrix"]
        ).tolist()


def test_a_threshold_and_costs_are_saved_as_new_models(browser, server, churn):
    chosen = next(each for each in churn["cross_validation"]["thresholds"] if each["threshold"] == 0.47)
    with visit(browser, server, f"#/models/{churn['id']}") as page:
        for _ in range(3):
            page.get_by_role("slider").press("ArrowLeft")
        page.reload()
        expect(card(page, "Threshold")).to_contain_text(
            f"finds {chosen['recall']:.1%} of them, and {chosen['precision']:.1%}"
        )
        button(page, "Save as a new model").click()
        expect(page.locator(".heading")).to_contain_text("yes from 47.0%")
        saved = shown_model(page, server)
        assert (saved["options"]["threshold"], saved["weights"]) == (0.47, churn["weights"])

        page.get_by_text("Some mistakes cost more").click()
        field(page, "yes").fill("10")
        button(page, "Save these costs as a new model").click()
        expect(page.locator(".heading")).to_contain_text("cost of a miss: yes 10")


def test_a_record_is_scored_as_it_is_typed(browser, server, churn):
    record = next(csv.DictReader(customers().splitlines())) | {"bill": 7.25}
    with visit(browser, server, f"#/models/{churn['id']}?tab=score") as page:
        expect(page.get_by_text("Row 1 of the table")).to_be_visible()
        scoring = card(page, "Score a record")
        field(scoring, "bill").fill("7,250")
        expect(page.get_by_role("alert")).to_have_text("Write 7250 or 7.250.")
        expect(page.locator(".verdict")).to_have_count(0)
        field(scoring, "bill").fill("7,25")
        answer = server.predict(churn, records=[record], probabilities=True, explain=True)
        expect(page.locator(".chances")).to_contain_text(f"yes{answer['probabilities'][0][1]:.1%}")
        parts = dict(zip(answer["columns"], answer["contributions"][0][0], strict=True))
        assert bars(page, "What each term adds") == pytest.approx(parts, rel=0.01)


def test_a_file_is_scored_and_tested_on(browser, server, churn, tmp_path, downloads):
    table = customers(300, seed=1)
    with visit(browser, server, f"#/models/{churn['id']}?tab=score", refusals=[422]) as page:
        scoring = card(page, "Score a file")
        expect(field(page, "Columns to carry over")).to_have_value("customer_id")
        choose_file(scoring, tmp_path / "new.csv", table)
        wanted = {"model": churn["id"], "keep": "customer_id", "probabilities": True, "explain": 3}
        assert (
            downloaded(page, "Download", downloads).read_bytes()
            == server.post("/predict/file", params=wanted, content=table).content
        )
        expect(scoring.locator("tbody tr")).to_have_count(5)
        expect(scoring.locator("thead")).to_contain_text("reason_3")

        choose_file(scoring, tmp_path / "anonymous.csv", table.replace("customer_id", "other"))
        button(page, "Score without “customer_id”").click()
        expect(scoring).to_contain_text("anonymous-scored.csv is ready")

        open_tab(page, "Test")
        choose_file(card(page, "Test on other rows"), tmp_path / "later.csv", table.replace("left", "outcome"))
        field(page, "Label").select_option("outcome")
        expect(tile(page, "Test accuracy")).to_be_visible()
        page.reload()
        measured = server.evaluate(churn, dataset=field(page, "Dataset").input_value(), label="outcome")
        expect(tile(page, "Test accuracy")).to_have_text(f"{measured['accuracy']:.1%}")
        field(page, "Dataset").select_option("customers")
        expect(page.get_by_text("these figures flatter it")).to_be_visible()


def test_the_sql_that_is_shown_scores_as_the_service_does(chromium, server):
    records = [{"x": x, "kind": "uv"[x % 2], "y": x % 7 > 2} for x in range(40)]
    model = server.train(records=records, label="y")
    with visit(chromium, server, f"#/models/{model['id']}?tab=deploy") as page:
        field(page, "Database").select_option("SQLite")
        field(page, "Table").fill("arrivals")
        expect(card(page, "SQL").locator("pre")).to_contain_text("arrivals")
        select = card(page, "SQL").locator("pre").text_content()
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        database.execute("CREATE TABLE arrivals (x REAL, kind TEXT)")
        database.executemany("INSERT INTO arrivals VALUES (:x, :kind)", records)
        scores = [row["score"] for row in database.execute(select)]
    assert scores == pytest.approx(np.ravel(server.predict(model, records=records)["scores"]))


def test_a_message_shows_the_words_that_decided(browser, server):
    server.upload("messages", messages())
    model = server.train("auto", dataset="messages", label="topic")
    with visit(browser, server, f"#/models/{model['id']}") as page:
        assert {"parcel", "courier", "late"} <= set(bars(page, "The strongest words for delivery"))
        open_tab(page, "Score")
        expect(page.get_by_text("Row 1 of the table")).to_be_visible()
        field(card(page, "Score a record"), "message").fill("hello, where is my refund")
        expect(page.locator(".verdict strong")).to_have_text("billing")
        expect(field(page, "What each word adds").locator(".name").first).to_have_text("refund")


def test_the_printed_report_has_every_term_and_no_control(chromium, server):
    x = np.random.default_rng(0).normal(size=(200, 12))
    model = server.train(samples=x.tolist(), labels=(x.sum(axis=1) > 0).tolist(), options={"cv": 3})
    with visit(chromium, server, f"#/models/{model['id']}?tab=deploy", color_scheme="dark") as page:
        expect(card(page, "Aliases")).to_be_visible()
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        page.emulate_media(media="print")
        expect(page.get_by_role("figure")).to_have_count(12)
        expect(tile(page, "Held-out accuracy")).to_be_visible()
        expect(page.locator(":is(button, input, nav, pre):visible")).to_have_count(0)
        expect(page.locator(".tile").first).to_have_css("background-color", "rgb(255, 255, 255)")


@pytest.mark.parametrize("class_count", [2, 3])
def test_markup_in_a_file_stays_text(chromium, server, tmp_path, class_count):
    names = ["<img src=x onerror=alert(1)>", "<b>%{x}</b> &amp;", "it's $(touch a) `touch b`", "__proto__"]
    labels = ['<a href="/x">one</a>', "<i>two</i>'; touch c; '", "</script><br>3"][:class_count]
    noise = np.random.default_rng(0).normal(size=(60, 3)).round(2).tolist()
    rows = [
        [a + 9 * (i % class_count), b, c, f"<u>{i % 5}</u>", labels[i % class_count]]
        for i, (a, b, c) in enumerate(noise)
    ]
    rows[5][1] = rows[6][2] = ""
    markup = "main :is(img, b, i, u, em, script, br, a[href='/x'])"
    with visit(chromium, server) as page:
        choose_file(page, tmp_path / "<h1>é.csv", as_csv([*names, "<em>class</em>"], rows))
        expect(card(page, "First rows").locator("th")).to_have_text([*names, "<em>class</em>"])
        expect(page.locator(markup)).to_have_count(0)
        field(page, "Criterion").select_option("mse")
        button(page, "Train").click()
        expect(page.locator("h1")).to_have_text("mse for <em>class</em>")
        assert set(bars(page, "Terms by influence")) == set(names)
        for name in names[1:3]:
            expect(field(page, "Warnings").first).to_contain_text(name)
        expect(page.locator(".confusion tbody th .name")).to_have_text(sorted(labels))
        open_tab(page, "Score")
        expect(page.get_by_text("Row 1 of the table")).to_be_visible()
        expect(page.locator(".verdict strong")).to_have_text(labels[0])
        open_tab(page, "Deploy")
        (shell := tmp_path / "shell").mkdir()
        answer = run_shown_call(page, shell)
        assert (answer["labels"], answer["warnings"]) == ([labels[0]], [])
        assert list(shell.iterdir()) == []
        expect(page.locator(markup)).to_have_count(0)


def test_the_call_for_8000_columns_runs_in_a_shell(chromium, server, tmp_path):
    x, names = np.random.default_rng(0).normal(size=(6, 8000)), [f"measurement_{index}" for index in range(8000)]
    model = server.train(samples=x.tolist(), labels=[0, 1] * 3, feature_names=names)
    with visit(chromium, server, f"#/models/{model['id']}?tab=deploy") as page:
        assert run_shown_call(page, tmp_path)["model"] == model["id"]


def test_a_bare_import_with_very_long_integer_labels(browser, server):
    labels = [2**53 + 1, 2**53 + 3]
    document = server.get(f"/models/{server.train(samples=[[1], [2]], labels=labels)['id']}/export").json()
    del document["model"]["report"]
    model = server.post("/models/import", json=document).json()
    with visit(browser, server, f"#/models/{model['id']}?tab=score") as page:
        field(card(page, "Score a record"), "column_1").fill("0")
        expect(page.locator(".verdict strong")).to_have_text(str(labels[0]))


def test_a_dataset_that_is_gone_or_replaced_is_not_linked(chromium, server):
    server.upload("passing", customers(100))
    model = server.train(dataset="passing", label="left", features=["age"])
    with visit(chromium, server, f"#/models/{model['id']}") as page:
        expect(page.get_by_role("link", name="passing")).to_be_visible()
        for change in (
            lambda: server.upload("passing", customers(100, seed=1)),
            lambda: server.delete("/datasets/passing"),
        ):
            change()
            page.reload()
            expect(page.locator(".heading")).to_contain_text("trained on passing")
            expect(page.get_by_role("link", name="passing")).to_have_count(0)


def test_many_classes_and_columns_fit_a_phone(browser, server):
    x = np.random.default_rng(0).normal(size=(260, 60)).round(2).tolist()
    header = [f"a_rather_long_name_for_column_{index}" for index in range(60)]
    classes = [f"a kind whose name differs only at its very end {index:02}" for index in range(26)]
    server.upload("wide", as_csv([*header, "class"], [[*row, classes[index % 26]] for index, row in enumerate(x)]))
    with visit(browser, server, "#/datasets/wide?criterion=mse", viewport=PHONE) as page:
        field(page, "Find a column").fill("column_5")
        button(page, "None").click()
        expect(page.get_by_text("49 of 60 chosen")).to_be_visible()
        assert fits_the_screen(page)
        button(page, "Train").click()
        model = shown_model(page, server)
        expect(field(page, "Influence by class").locator("thead th")).to_have_text(classes)
        server.put("/aliases/on-a-phone", json={"model": model["id"]})
        for name in ("Report", "Test", "Score", "Deploy"):
            open_tab(page, name)
            expect(page.locator(".busy:visible")).to_have_count(0)
            assert fits_the_screen(page), name
        for name in ("Playground", "Models"):
            open_section(page, name)
            expect(page.locator("h1")).to_have_text(name)
            assert fits_the_screen(page), name
        for control in (page.get_by_role("link", name="API"), button(page, "Remove").first):
            expect(control).to_be_in_viewport(ratio=1)


def test_a_training_is_charted_in_either_theme(chromium, server, churn):
    model = server.train(
        "logistic", dataset="customers", label="plan", features=["age", "calls", "left"], options={"tune": True}
    )
    with visit(chromium, server, f"#/models/{model['id']}", color_scheme="dark") as page:
        expect(tile(page, "Training accuracy")).to_be_visible()
        for title, values in (
            ("Objective by iteration", model["report"]["history"]),
            ("Tuning", model["tuning"]["losses"]),
        ):
            assert np.corrcoef(drawn_line(card(page, title))[:, 1], values)[0, 1] == pytest.approx(1)
        field(page, "Class of the terms").select_option("plus")
        page.reload()
        terms = server.get(f"/models/{model['id']}/terms").json()["items"]
        assert bars(page, "Terms by influence") == pytest.approx(
            {each["name"]: each["influences"][2] for each in terms}, rel=0.01
        )
        line = card(page, "Tuning").locator("path.line")
        expect(line).to_have_css("stroke", "rgb(108, 189, 238)")
        button(page, "Switch between light and dark").click()
        expect(line).to_have_css("stroke", "rgb(0, 103, 163)")
