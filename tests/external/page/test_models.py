"""Finding, comparing, moving and deleting models, and their aliases."""

import uuid

import pytest
from playwright.sync_api import expect

from tests.external.page.browser import (
    POINTS,
    button,
    card,
    choose_file,
    confirm,
    customers,
    downloaded,
    field,
    model_ids,
    shown_model,
    visit,
)


@pytest.fixture
def word():
    """For an alias or a tag that no other test has."""
    return f"w{uuid.uuid4().hex[:8]}"


def target(server, alias):
    return server.get(f"/aliases/{alias}").json()["model"]


def test_models_are_searched_sorted_and_compared(browser, server, churn, word):
    common = {"dataset": "customers", "label": "left", "tags": {"study": word}}
    good = server.train(**common, encode={"age": "curve"}, options={"cv": 3})
    poor = server.train(**common, features=["calls"], options={"cv": 3})
    plain = server.train(**POINTS, tags={"study": word})
    updated = server.update(plain, samples=[[0, 0]], labels=["w1"])
    server.upload(word, customers(300, seed=2))
    with visit(browser, server, "#/models") as page:
        listing = card(page, "Stored models")
        expect(listing.get_by_role("row", name=updated["id"])).to_contain_text("100% update's rows only")
        field(page, "Find a model").fill(f"study:{word} customers.csv")
        field(page, "Sort").select_option("Best held-out accuracy")
        expect(listing.locator("code")).to_have_text([good["id"], poor["id"]])
        for model in (good, poor):
            field(page, f"Compare {model['id']}").check()
        button(page, "Compare 2 models").click()
        field(page, "Measure on").select_option(word)
        accuracies = [f"{server.evaluate(model, dataset=word)['accuracy']:.1%}" for model in (good, poor)]
        cells = card(page, "Figures").locator("tbody tr").first.locator("td")
        expect(cells).to_have_text(["Accuracy", f"{accuracies[0]}best", accuracies[1]])
        page.go_back()
        expect(listing.locator("code")).to_have_text([good["id"], poor["id"]])
        expect(button(page, "Compare 2 models")).to_be_visible()


def test_a_dialog_names_its_model_and_goes_with_its_view(browser, server):
    first, second = (server.train(**POINTS)["id"] for _ in range(2))
    with visit(browser, server, f"#/models/{first}") as page:
        page.evaluate(f"location.hash = '#/models/{second}'")
        expect(page.locator(".heading")).to_contain_text(second)
        button(page, "Delete").click()
        expect(page.get_by_role("dialog")).to_contain_text(second)
        page.go_back()
        expect(page.locator(".heading")).to_contain_text(first)
        expect(page.get_by_role("dialog")).to_have_count(0)
    assert {first, second} <= set(model_ids(server))


def test_an_alias_that_has_moved_is_not_rolled_back(chromium, server, word):
    a, b, c = (server.train(**POINTS, alias=word)["id"] for _ in range(3))
    server.post(f"/aliases/{word}/rollback")
    with visit(chromium, server, f"#/models/{b}?tab=deploy", refusals=[409]) as page:
        button(page, "Roll back").click()
        expect(page.get_by_role("dialog")).to_contain_text(a)
        server.put(f"/aliases/{word}", json={"model": c})
        button(page.get_by_role("dialog"), "Roll back").click()
        expect(page.get_by_role("alert")).to_contain_text("has been moved")
        expect(card(page, "Aliases")).to_contain_text(f"has moved on to {c}")
        assert target(server, word) == c

        field(page, "Alias").fill(word)
        button(page, "Point it here").click()
        expect(card(page, "Call it")).to_contain_text(f'"model": "{word}"')
        confirm(page, "Roll back")
        expect(card(page, "Call it")).to_contain_text(f'"model": "{b}"')
        assert target(server, word) == c


def test_what_would_break_is_asked_about(chromium, server, churn, word):
    earlier = server.train(**POINTS, alias=word)["id"]
    with visit(chromium, server, f"#/models/{churn['id']}?tab=deploy") as page:
        field(page, "Alias").fill(word)
        button(page, "Point it here").click()
        expect(page.get_by_role("dialog")).to_contain_text("Callers must now send “age”")
        expect(page.get_by_role("dialog")).to_contain_text("It no longer answers “w1”, “w2”")
        assert target(server, word) == earlier
        button(page, "Move it").click()
        expect(page.locator(".heading")).to_contain_text(word)

        page.goto(f"{server.url}/#/models/{earlier}")
        expect(page.locator(".heading")).to_contain_text(earlier)
        button(page, "Delete").click()
        expect(page.get_by_role("dialog")).to_contain_text(f"A rollback of the alias {word} leads to this model")
    server.delete(f"/aliases/{word}")


def test_a_model_is_exported_deleted_and_imported(browser, server, tmp_path, downloads):
    model = server.train(**POINTS)
    with visit(browser, server, f"#/models/{model['id']}", refusals=[422]) as page:
        export = downloaded(page, "Export", downloads)
        confirm(page, "Delete")
        expect(page.locator("h1")).to_have_text("Models")
        assert model["id"] not in model_ids(server)
        for index, text in enumerate(("a,b\n1,2\n", '{"a": 1}')):
            choose_file(page, tmp_path / f"{index}.json", text)
            expect(page.get_by_role("alert")).to_contain_text("This is not an exported model")
        choose_file(page, export)
        assert shown_model(page, server)["weights"] == model["weights"]
