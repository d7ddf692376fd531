"""What any installation of lindisc must do with its run-time dependencies alone."""

import pytest

from tests.server import succeeded

SAMPLES, LABELS = [[1, 2], [2, 0], [3, 1], [2, 3]], ["w1", "w1", "w2", "w2"]
# Between them they load every library that a solver imports late.
SOLVERS = [("mse", "lms"), ("min-misclassification", "qp"), ("zero-one", "exact")]


def check_training_scoring_and_restart(server, solvers=SOLVERS):
    model = server.train(samples=SAMPLES, labels=LABELS, options={"positive_class": "w1"}, alias="kept")
    assert model["bias"] + model["weights"][0] == pytest.approx([11 / 3, -4 / 3, -2 / 3])
    server.upload("table", b"x,y,class\n1,2,w1\n2,0,w1\n3,1,w2\n2,3,w2\n")
    for criterion, solver in solvers:
        report = server.train(criterion, dataset="table", label="class", options={"solver": solver})["report"]
        assert (report["solver"], report["errors"]) == (solver, 0)
    assert all(server.get(path).is_success for path in ("/", "/docs", "/openapi.json"))
    before = server.predict("kept", samples=SAMPLES)
    assert before["labels"] == LABELS

    assert server.stop() == 0
    server.start()
    assert server.predict("kept", samples=SAMPLES) == before
    assert succeeded(server.get("/datasets/table"))["rows"] == 4
    assert '"crash"' not in server.log
