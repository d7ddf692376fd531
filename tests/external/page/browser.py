"""A visit to the page, watched for errors and for requests that leave the server, and the tables that tests bring."""

import csv
import io
import json
import os
import subprocess
from contextlib import contextmanager

import numpy as np
from playwright.sync_api import expect

from tests.server import wait_until

PATIENCE_MS = 30_000
INSECURE_HOST = "lindisc.test"
"""The browsers resolve it to 127.0.0.1, and treat it as any host on plain HTTP."""
PHONE = {"width": 375, "height": 700}
POINTS = {"samples": [[1, 2], [2, 0], [3, 1], [2, 3]], "labels": ["w1", "w1", "w2", "w2"]}


@contextmanager
def visit(browser, server, address="", refusals=(), root=None, **settings):
    """`refusals` lists the error statuses that a test brings about. None allows any, where requests race."""
    problems, refused, root = [], set(), root or server.url

    def on_console(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            problems.append(message.text)

    def on_request(request):
        if not request.url.removeprefix("blob:").startswith(root):
            problems.append(request.url)

    with browser.new_context(**settings) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("request", on_request)
        page.on("response", lambda response: response.status >= 400 and refused.add(response.status))
        page.on("console", on_console)
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.goto(f"{root}/{address}")
        yield page
        assert problems == []
        assert refusals is None or refused == set(refusals)


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def field(scope, label):
    return scope.get_by_label(label, exact=True)


def tile(scope, title):
    return scope.locator(".tile:visible").filter(has_text=title).first.locator("strong")


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()


def open_section(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()


def confirm(page, name):
    button(page, name).click()
    button(page.get_by_role("dialog"), name).click()


def choose_file(scope, path, text=None):
    """Through the last file input of `scope`. With `text`, the file is written first."""
    if text is not None:
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    scope.locator("input[type=file]").last.set_input_files(path)


def drop_file(page, name, text):
    dropping = """(zone, [name, text]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], name));
        zone.dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }"""
    page.locator(".drop:visible").evaluate(dropping, [name, text])


def downloaded(page, name, folder):
    """Playwright does not hear of a blob that Firefox saves, so the folder is watched."""
    before = set(folder.iterdir())
    button(page, name).click()

    def finished():
        page.wait_for_timeout(20)
        new = set(folder.iterdir()) - before
        return (
            len(new) == 1
            and (path := new.pop()).suffix not in (".crdownload", ".part")
            and path.stat().st_size
            and path
        )

    return wait_until(finished, seconds=PATIENCE_MS / 1000)


def run_shown_call(page, folder, **env):
    command, env = card(page, "Call it").locator("pre").text_content(), {"PATH": os.environ["PATH"], **env}
    return json.loads(subprocess.run(["sh"], input=command.encode(), cwd=folder, env=env, capture_output=True).stdout)


def shown_model(page, server):
    expect(card(page, "What each term does")).to_be_visible()
    return server.get(f"/models/{page.url.partition('#/models/')[2].partition('?')[0]}").json()


def model_ids(server):
    return [model["id"] for model in server.get("/models?limit=1000").json()["items"]]


def number_of(text):
    return float(text.replace("−", "-").replace(",", ""))


def bars(scope, description):
    """Their values by their names."""
    lines = field(scope, description).first
    lines.wait_for()
    names, values = (lines.locator(part).all_text_contents() for part in (".name", ".value"))
    return dict(zip(names, map(number_of, values), strict=True))


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def as_csv(header, rows):
    text = io.StringIO()
    csv.writer(text).writerows([header, *rows])
    return text.getvalue()


def customers(count=1500, seed=0):
    """Made-up customers. The young and the old leave, as do those who call often on the basic plan."""
    random = np.random.default_rng(seed)
    age, calls = random.integers(18, 85, count), random.poisson(3, count)
    bill, plan = random.lognormal(3.8, 0.4, count).round(2), random.choice(["basic", "plus", "family"], count)
    joined = np.datetime64("2021-01-01") + random.integers(0, 1400, count)
    odds = ((age - 50) / 18) ** 2 - 2.5 + 1.5 * np.log(bill / 45) + (plan == "basic") * (0.6 * calls - 1)
    left = np.where(random.logistic(size=count) < odds, "yes", "no")
    header = ["customer_id", "age", "bill", "calls", "plan", "joined", "left"]
    return as_csv(header, zip(1000 + random.permutation(count), age, bill, calls, plan, joined, left, strict=True))


def messages(count=300):
    random = np.random.default_rng(0)
    filler = ["please", "can", "you", "help", "me", "with", "my", "today", "again", "thanks", "the", "now", "hello"]
    topics = {"billing": ["invoice", "refund", "charged"], "delivery": ["parcel", "courier", "late"]}
    rows = [
        [" ".join(random.permutation([*random.choice(filler, 8), *random.choice(topics[topic], 2)])), topic]
        for topic in random.choice(list(topics), count)
    ]
    return as_csv(["message", "topic"], rows)
