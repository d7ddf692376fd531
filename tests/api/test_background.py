import numpy as np
import pytest

from tests.api.running import ENDLESS, LINE, jobs, slots_taken, with_status
from tests.api.tables import blobs, coefficients, matrix
from tests.server import Server, refused, succeeded, wait_until


def test_a_background_training_gives_the_same_model_and_then_moves_its_alias(server):
    samples = matrix(*blobs())
    response = server.post("/train/fisher", json=samples | {"background": True, "alias": "later"})
    assert (response.status_code, response.json()["status"]) == (202, "queued")
    assert response.headers["location"] == f"/models/{response.json()['id']}"
    model = with_status(server, response.json(), "ready")
    assert (model["weights"], model["aliases"]) == (server.train("fisher", **samples)["weights"], ["later"])


def test_bad_input_is_refused_at_once_and_a_later_failure_is_shown(server):
    refused(server.post("/train/mse", json=LINE | {"labels": ["a"] * 4, "background": True}), 422, "one_class")
    queued = server.train(**LINE, options={"solver": "gradient", "step": 100}, background=True, alias="diverging")
    assert "step" in with_status(server, queued, "failed")["error"]["message"]
    refused(server.get("/aliases/diverging"), 404)
    wait_until(lambda: f'"model":"{queued["id"]}"' in server.log)


def test_progress_shows_and_deleting_stops_the_work(server):
    with slots_taken(server, 1) as (model,):
        path = f"/models/{model['id']}"
        wait_until(lambda: succeeded(server.get(path))["progress"]["iteration"] > model["progress"]["iteration"])
        refused(server.post("/predict", json={"model": model["id"], "samples": [[1]]}), 409, "model_not_ready")
        refused(server.put("/aliases/unready", json={"model": model["id"]}), 409, "model_not_ready")
        assert server.delete(path).status_code == 204
        wait_until(lambda: jobs(server, "training", "admitted") == 0, seconds=20)
        refused(server.get(path), 404)


def test_a_queued_training_keeps_the_dataset_that_it_was_acknowledged_with(server):
    def files():
        return set((server.data_dir / "datasets").glob("*"))

    others = files()
    for name in ("replaced-soon", "deleted-soon"):
        server.upload(name, b"x,y\n1,a\n2,a\n4,b\n5,b\n")
    ours = files() - others
    with slots_taken(server, 2):
        queued = [server.train(dataset=name, label="y", background=True) for name in ("replaced-soon", "deleted-soon")]
        server.upload("replaced-soon", b"z,y\n9,p\n8,q\n1,r\n")
        assert server.delete("/datasets/deleted-soon").status_code == 204
        assert [succeeded(server.get(f"/models/{model['id']}"))["status"] for model in queued] == ["queued"] * 2
    for model in queued:
        assert coefficients(with_status(server, model, "ready"))[0] == pytest.approx([-1.8, 0.6])
    wait_until(lambda: not files() & ours, seconds=20)


def test_after_a_crash_no_model_stays_training_and_single_sample_rules_continue_exactly(tmp_path):
    x, labels = blobs(40, classes=3)
    x, labels = x[[*range(0, 40, 2), *range(1, 40, 2)]], labels[[*range(0, 40, 2), *range(1, 40, 2)]]
    textbook = {"standardize": False, "shuffle": False, "max_iterations": 1, "schedule": "inverse", "step": 1e-4}
    rules = [("mse", {"solver": "lms"}), ("perceptron", {})]
    early, late = matrix(x[:20], labels[:20]), matrix(x[20:], labels[20:])
    with Server(tmp_path, "--training-slots", 1) as server:
        whole = server.train(**matrix(x, labels), options=textbook | {"solver": "lms"})
        parents = [server.train(name, **early, options=more | rule) for more in (textbook, {}) for name, rule in rules]
        unbroken = [server.update(parent, **late) for parent in parents]
        unfinished = [server.train(**LINE, options=ENDLESS, background=True) for _ in range(2)]
        with_status(server, unfinished[0], "training")

        server.process.kill()
        server.restart()
        for model in unfinished:
            assert succeeded(server.get(f"/models/{model['id']}"))["error"]["code"] == "interrupted"
        continued = [server.update(parent, **late) for parent in parents]
    assert [coefficients(model).tolist() for model in continued] == [coefficients(model).tolist() for model in unbroken]
    assert coefficients(continued[0]) == pytest.approx(coefficients(whole), rel=1e-12)
    assert coefficients(continued[1]) == pytest.approx(textbook_perceptron(x, labels), rel=1e-9)


def textbook_perceptron(x, labels):
    rows = []
    for own in range(3):
        a, k = np.zeros(4), 0
        for y in np.column_stack([np.ones(len(x)), x]) * np.where(labels == own, 1, -1)[:, None]:
            if a @ y <= 0:
                k += 1
                a += 1e-4 / k * y
        rows.append(a)
    return np.array(rows)
