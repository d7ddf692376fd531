"""The playground."""

import re

import numpy as np
from playwright.sync_api import expect

from lindisc.criteria.registry import CRITERIA
from tests.external.page.browser import PHONE, button, model_ids, visit
from tests.server import wait_until

LOW, SIZE = np.array([-1, -1]), np.array([13.5, 9])


def error_counts(page):
    expect(page.locator(".fits .busy")).to_have_count(0)
    lines = [line.split() for line in page.locator(".fits label:has(:checked)").all_inner_texts()]
    return {name: int(errors) for name, errors, _ in lines}


def choose_preset(page, title):
    button(page, title).click()
    expect(button(page, title)).to_have_attribute("aria-pressed", "true")


def pixel(page, *point):
    box, (across, up) = page.get_by_role("application").bounding_box(), (point - LOW) / SIZE
    return box["x"] + box["width"] * across, box["y"] + box["height"] * (1 - up)


def border_points(page):
    drawn = page.locator(".plane path.border").evaluate_all("paths => paths.map(path => path.getAttribute('d')).join()")
    shares = np.array(re.findall(r"(-?[\d.]+),(-?[\d.]+)", drawn), float).reshape(-1, 2) / [1000, -1000] + [0, 1]
    return LOW + shares * SIZE


def test_the_presets_show_what_they_claim(chromium, server):
    with visit(chromium, server, "#/playground") as page:
        choose_preset(page, "Four points")
        assert error_counts(page) == {"mse": 0}
        expect(page.get_by_text("3.667 − 1.333 x − 0.6667 y")).to_be_visible()

        choose_preset(page, "Far points")
        counts = error_counts(page)
        assert counts["mse"] > 0 == counts["min-misclassification"]

        choose_preset(page, "Outliers")
        for name in set(CRITERIA) - {"auto"}:
            page.get_by_role("checkbox", name=re.compile(f"^{name}")).check()
        counts = error_counts(page)
        assert counts.pop("zero-one") == 3
        assert len(counts) == len(CRITERIA) - 2
        assert min(counts.values()) > 3


def test_curves_and_a_pair_bend_the_boundary(browser, server):
    with visit(browser, server, "#/playground?preset=Blank") as page:
        for title, feature in (("Ring", "Curves"), ("XOR", "Pair")):
            with page.expect_request("**/train/mse") as sent:
                choose_preset(page, title)
            assert error_counts(page) == {"mse": 0}
            request = sent.value.post_data_json if browser.browser_type.name == "chromium" else None
            if request:
                model = server.train(**request | {"store": True})
                scores = server.predict(model, samples=border_points(page).tolist())["scores"]
                assert len(scores) > 50
                assert np.abs(scores).max() < 0.05
            page.get_by_role("checkbox", name=feature).uncheck()
            assert error_counts(page)["mse"] > 5
        expect(page.get_by_text("No boundary")).to_be_visible()
        expect(page.locator(".plane path")).to_have_count(0)


def test_points_snap_are_undone_and_outlast_a_reload(browser, server):
    before = model_ids(server)
    with visit(browser, server, "#/playground?preset=Blank") as page:

        def click(x, y):
            page.mouse.click(*np.add(pixel(page, x, y), 3))

        for label, points in (("A", [(1, 2), (2, 0)]), ("B", [(3, 1), (2, 3)])):
            page.get_by_role("radio", name=label).check()
            for point in points:
                click(*point)
        expect(page.locator(".readout")).to_have_text("(2, 3)")
        expect(page.get_by_text("3.667 − 1.333 x − 0.6667 y")).to_be_visible()
        page.mouse.down()
        page.mouse.move(*pixel(page, 10, 6), steps=5)
        page.mouse.up()
        expect(page.get_by_text("3.667 − 1.333 x")).to_have_count(0)
        button(page, "Undo").click()
        page.reload()
        expect(page.get_by_text("3.667 − 1.333 x − 0.6667 y")).to_be_visible()
    assert model_ids(server) == before


def test_three_points_meet_at_their_centre(chromium, server):
    with visit(chromium, server, '#/playground?preset=Blank&points=[["A",2,4],["B",10,4]]') as page:
        plane = page.get_by_role("application")
        for key in ("c", "ArrowRight", "ArrowUp", "ArrowUp", *["Shift+ArrowUp"] * 3, "Enter"):
            plane.press(key)
        expect(page.get_by_text(re.compile("^[ABC]: .* x .* y$"))).to_have_count(3)
        ends = {(6, 5), (6, -1), (-1, 6.75), (12.5, 6.625)}
        wait_until(lambda: ends <= {tuple(point) for point in border_points(page).round(3)}, seconds=20)


def test_a_swipe_scrolls_a_tap_places_and_a_point_is_dragged(chromium, server):
    with visit(chromium, server, "#/playground?preset=Blank", viewport=PHONE, has_touch=True, is_mobile=True) as page:
        screen = page.context.new_cdp_session(page)

        def swipe(start, end):
            for kind, (x, y) in [("touchStart", start), *(("touchMove", at) for at in np.linspace(start, end, 8))]:
                screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
            screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

        page.touchscreen.tap(*pixel(page, 3, 3))
        expect(page.locator(".point")).to_have_count(1)
        swipe(pixel(page, 3, 3), pixel(page, 8, 6))
        expect(page).to_have_url(re.compile("%22A%22%2C8%2C6"))
        assert page.evaluate("scrollY") == 0
        swipe(pixel(page, 2, 0), pixel(page, 2, 7))
        wait_until(lambda: page.evaluate("scrollY") > 0, seconds=20)
        expect(page.locator(".point")).to_have_count(1)


def test_a_lost_request_takes_the_old_boundary_away(chromium, server):
    with visit(chromium, server, "#/playground?preset=Four+points") as page:
        expect(page.locator(".plane path.border")).to_have_count(1)
        page.route("**/train/mse", lambda route: route.abort(), times=1)
        page.get_by_role("application").press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("did not answer")
        expect(page.locator(".plane path")).to_have_count(0)
        button(page, "Try again").click()
        expect(page.locator(".plane path.border")).to_have_count(1)
