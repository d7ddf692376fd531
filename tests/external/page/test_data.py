"""From a file to a training: uploads, their ways out, the choices and the comparison."""

import gzip
import os
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from lindisc.criteria.registry import CRITERIA
from tests.external.page.browser import (
    PHONE,
    as_csv,
    button,
    card,
    choose_file,
    customers,
    drop_file,
    field,
    model_ids,
    open_section,
    shown_model,
    tile,
    visit,
)
from tests.files.test_formats import workbook
from tests.server import wait_until

SMALL = as_csv(["x", "y"], [[i, "ab"[i >= 10]] for i in range(20)])
DOUBTFUL = as_csv(
    ["size", "colour", "kind"], [[f"{i + 1},{i:03}", ("Red", "red")[i % 3 == 0], "ab"[i % 2]] for i in range(30)]
)


@pytest.fixture
def path(request, tmp_path):
    """A file whose stem no dataset has."""
    return tmp_path / (re.sub(r"\W|_", "", request.node.name)[-40:] + ".csv")


def dataset_names(server):
    return [dataset["name"] for dataset in server.get("/datasets").json()["items"]]


def test_one_button_trains_auto(browser, server, path):
    with visit(browser, server) as page:
        drop_file(page, path.name, customers())
        expect(field(page, "Label").locator(":checked")).to_have_text("left")
        expect(field(page, "Use customer_id")).not_to_be_checked()
        expect(field(page, "Use joined")).to_be_checked()
        button(page, "Train").click()
        model = shown_model(page, server)
        assert (model["criterion"], model["file_name"]) == ("auto", path.name)
        expect(tile(page, "Held-out accuracy")).to_have_text(f"{model['cross_validation']['accuracy']:.1%}")
        expect(tile(page, "Baseline")).to_have_text(f"{model['cross_validation']['baseline_accuracy']:.1%}")
        expect(page.get_by_role("img", name="What age adds to the score").locator("path.area")).to_have_count(2)
        expect(card(page, "What was tried").get_by_text("chosen")).to_have_count(1)


def test_choices_outlast_a_reload_and_reach_the_model(browser, server, churn):
    with visit(browser, server, "#/datasets/customers") as page:
        field(page, "Criterion").select_option("logistic")
        expect(field(page, "Use joined")).not_to_be_checked()
        field(page, "Use joined").check()
        field(page, "Use customer_id").check()
        field(page, "Use calls").uncheck()
        field(page, "Treat bill as").select_option("increasing")
        for title in ("Options of this criterion", "Pairs of columns", "Tags"):
            page.locator("summary", has_text=title).click()
        field(page, "L2 penalty").fill("2,5")
        field(page, "First of the pair").select_option("age")
        field(page, "Second of the pair").select_option("plan")
        button(page, "Add").click()
        field(page, "Tags").fill("team: risk")
        page.reload()
        button(page, "Train").click()
        model = shown_model(page, server)
        terms = server.get(f"/models/{model['id']}/terms").json()["items"]
        encodings = {tuple(term["columns"]): term["encoding"] for term in terms}
        assert set(encodings) == {("customer_id",), ("age",), ("bill",), ("plan",), ("joined",), ("age", "plan")}
        assert (encodings["bill",], encodings["joined",]) == ("increasing", "date")
        assert (model["options"]["l2"], model["tags"]) == (2.5, {"team": "risk"})
        page.get_by_role("link", name="customers.csv").click()
        expect(field(page, "Use calls")).not_to_be_checked()


def test_a_comparison_trains_what_it_ranked(chromium, server, path):
    server.upload(path.stem, customers(200))
    before = model_ids(server)
    with visit(chromium, server, f"#/datasets/{path.stem}") as page:
        button(page, "Compare all criteria").click()
        expect(card(page, "Comparison").get_by_text("best").first).to_be_visible(timeout=120_000)
        page.reload()
        expect(page.locator(".measured")).to_have_count(len(CRITERIA))
        shown = [float(text[:-1]) for text in page.locator(".measured").all_inner_texts()]
        assert shown == sorted(shown, reverse=True)
        assert model_ids(server) == before

        ranked = page.get_by_role("row", name="fisher").locator(".measured").inner_text()
        field(page, "Use age").uncheck()
        field(page, "Label").select_option("plan")
        button(page, "Train fisher").click()
        assert shown_model(page, server)["label"] == "left"
        expect(tile(page, "Held-out accuracy")).to_have_text(ranked)

        page.go_back()
        page.route("**/train/fisher", lambda route: None)
        button(page, "Compare all criteria").click()
        expect(page.get_by_role("row", name="fisher")).to_contain_text("Training")
        button(page, "Stop").click()
        expect(page.get_by_role("row", name="fisher")).to_contain_text("Not tried")
        expect(card(page, "Comparison").get_by_text("best")).to_have_count(0)


def test_an_ambiguous_file_is_settled_and_replaces_nothing(browser, server, path):
    with visit(browser, server, refusals=[422]) as page:
        choose_file(page, path, DOUBTFUL)
        expect(field(page, "Decimal mark")).to_be_focused()
        expect(page.get_by_role("alert")).not_to_contain_text("`")
        server.upload(path.stem, SMALL)
        field(page, "Decimal mark").select_option("comma")
        button(page, "Read again").click()
        expect(page.locator("h1")).to_have_text(f"{path.stem}-2")
        expect(page.get_by_text("decimal: comma")).to_be_visible()
        assert server.get(f"/datasets/{path.stem}").json()["rows"] == 20

        field(page, "Criterion").select_option("mse")
        button(page, "Train").click()
        button(page, "They are one value").click()
        assert shown_model(page, server)["options"]["ignore_case"] is True


def test_stray_cells_and_missing_labels_have_buttons(chromium, server, path):
    rows = [[round(i * 1.37, 2), 2000 + i % 9, "ab"[i >= 30]] for i in range(60)]
    rows[7][0], rows[9][2] = "broken", ""
    with visit(chromium, server, refusals=[422]) as page:
        choose_file(page, path, as_csv(["size", "year", "kind"], rows))
        expect(page.get_by_text("2000 to 2008")).to_be_visible()
        field(page, "Criterion").select_option("mse")
        button(page, "Train").click()
        button(page, "Count the stray cells as missing").click()
        expect(page.get_by_text("0 to 80.83")).to_be_visible()
        button(page, "Train").click()
        button(page, "Leave out the rows with no label").click()
        model = shown_model(page, server)
        assert (model["feature_names"], model["report"]["samples"]) == (["size", "year"], 59)


def test_a_file_that_changes_on_disk(browser, server, path):
    with visit(browser, server, refusals=[422]) as page:
        choose_file(page, path, SMALL + "1,a,extra\n" + SMALL.partition("\n")[2])
        expect(page.get_by_role("alert")).to_contain_text("22")
        choose_file(page, path, DOUBTFUL)
        expect(field(page, "Decimal mark")).to_be_focused()
        field(page, "Decimal mark").select_option("comma")
        path.write_text(DOUBTFUL + DOUBTFUL.partition("\n")[2])
        os.utime(path, (0, path.stat().st_mtime + 2))  # Chromium compares whole seconds.
        button(page, "Read again").click()
        expect(page.get_by_role("alert")).to_contain_text("The file has changed")
        with page.expect_file_chooser() as chooser:
            button(page, "Choose the file again").click()
        chooser.value.set_files(path)
        expect(page.get_by_text("60 rows")).to_be_visible()


@pytest.mark.parametrize(("content", "what"), [(b"", "no rows"), (b"\x89PNG\r\n\x1a\n" + bytes(99), "image")])
def test_what_is_no_table_is_named_on_a_phone(chromium, server, path, content, what):
    with visit(chromium, server, refusals=[422], viewport=PHONE) as page:
        choose_file(page, path, content)
        expect(page.get_by_role("alert")).to_contain_text(what)
        expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
        expect(button(page, "Choose another file")).to_be_focused()
        expect(page.locator("main select")).to_have_count(0)


def test_a_file_is_found_by_its_name(chromium, server, tmp_path):
    server.upload("another", SMALL)
    with visit(chromium, server) as page:
        choose_file(page, tmp_path / "Größe Übersicht.csv", SMALL)
        expect(page.locator("h1")).to_have_text("Grosse-Ubersicht")
        open_section(page, "Data")
        field(page, "Find a dataset").fill("größe übersicht.csv")
        page.reload()
        expect(card(page, "Datasets").get_by_role("link")).to_have_text(["Grosse-Ubersicht"])


def test_an_upload_that_fails_after_its_screen_is_left_says_so(browser, server, path):
    held = []
    with visit(browser, server, refusals=[422]) as page:
        page.route(
            "**/datasets/*", lambda route: held.append(route) if route.request.method == "PUT" else route.continue_()
        )
        choose_file(page, path, b"")
        expect(button(page, "Cancel")).to_be_visible()
        open_section(page, "Playground")
        expect(page.locator("h1")).to_have_text("Playground")
        held.pop().continue_()
        expect(page.get_by_role("complementary").get_by_role("alert")).to_contain_text("no rows")


def test_a_cancelled_upload_stores_and_replaces_nothing(chromium, server, path):
    # Small to send, and slow to read.
    rows = as_csv(list("abcdefgh"), np.random.default_rng(0).integers(0, 9, (50, 8))).split("\n", 1)
    path.write_bytes(gzip.compress((rows[0] + "\n" + rows[1] * 100_000).encode(), 1))

    def cancel():
        logged = server.log.count('"status":499')
        expect(page.get_by_text("Reading every row")).to_be_visible()
        button(page, "Cancel").click()
        wait_until(lambda: server.log.count('"status":499') > logged, seconds=20)

    with visit(chromium, server) as page:
        choose_file(page, path)
        cancel()
        assert path.stem not in dataset_names(server)

        stored = server.upload(path.stem, SMALL, file_name=path.name)
        page.goto(f"{server.url}/#/datasets/{path.stem}")
        button(page, "Read differently").click()
        choose_file(page, path)
        cancel()
        assert server.get(f"/datasets/{path.stem}").json() == stored


def test_sheets_and_text_encodings_are_chosen_from_lists(chromium, server, path):
    sheets = [f"Region{index}" for index in range(13)]
    with visit(chromium, server, refusals=[422]) as page:
        choose_file(page, path, SMALL.replace("a", "größer").encode("cp1252"))
        field(page, "Text encoding").select_option("Western European (Windows)")
        button(page, "Read again").click()
        expect(card(page, "Columns")).to_contain_text("größer")

        open_section(page, "Data")
        expect(page.locator(".drop")).to_be_visible()
        choose_file(
            page, path.with_suffix(".xlsx"), workbook(**{name: [["x", "y"], [1, "a"], [2, "b"]] for name in sheets})
        )
        expect(field(page, "Sheet").locator("option")).to_have_text(["not set", *sheets])
        field(page, "Sheet").select_option(sheets[12])
        button(page, "Read again").click()
        expect(page.get_by_text("sheet: Region12")).to_be_visible()
        address = page.url

        page.reload()
        button(page, "Read differently").click()
        field(page, "Sheet").select_option(sheets[9])
        choose_file(page, path.with_suffix(".xlsx"))
        expect(page.get_by_text("sheet: Region9")).to_be_visible()
        assert page.url == address
