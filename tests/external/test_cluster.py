"""Training on a real Dask scheduler with two workers."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pyarrow.parquet as pq
import pytest

from tests.awkward_table import MERGING, as_parquet, assert_as_good, assert_same_model, awkward_table, link, write_parts
from tests.cluster import LocalCluster, end
from tests.server import Server, free_port, refused, succeeded, wait_until

TABLE = awkward_table(60_000, width=12)
COLUMNS = {"label": "kind", "weight_column": "weight"}
LINKED = {"dataset": "linked", **COLUMNS}
MANY_PASSES = {"solver": "cg"}
ENDLESS = {"solver": "cg", "cv": 100, "tune": True}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("root")
    write_parts(TABLE, folder / "table", 7)
    return folder


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with LocalCluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.start_scheduler()
        yield cluster


@pytest.fixture
def cluster(running):
    """Whole again, whatever the last test killed."""
    if running.scheduler.poll() is not None:
        running.kill_workers()
        running.start_scheduler()
    running.start_workers(2 - len(running.workers))
    return running


@pytest.fixture(scope="module")
def clustered(tmp_path_factory, root, running):
    with Server(
        tmp_path_factory.mktemp("server"), "--source-root", root, "--dask-scheduler", running.address
    ) as server:
        link(server, "linked", "table")
        server.upload("stored", as_parquet(TABLE))
        yield server
        assert '"crash"' not in server.log, server.log


@pytest.fixture(scope="module")
def in_memory(server):
    server.upload("awkward", as_parquet(TABLE))
    return lambda criterion, options: server.train(criterion, dataset="awkward", options=options, **COLUMNS)


@pytest.fixture(scope="module")
def from_disk(tmp_path_factory, root):
    with Server(tmp_path_factory.mktemp("small"), "--source-root", root, "--memory-limit", "100MB") as server:
        link(server, "linked", "table")
        yield lambda criterion, options: server.train(criterion, options=options, **LINKED)


def begin(server, options, **samples):
    """A background training that has reported progress."""
    model = server.train("min-misclassification", background=True, options=options, **(samples or LINKED))
    wait_until(lambda: shown(server, model).get("progress"))
    return model


def shown(server, model):
    return succeeded(server.get(f"/models/{model['id']}"))


def ended(server, model):
    return wait_until(lambda: (found := shown(server, model))["status"] in ("ready", "failed") and found, 30)


def busy_seconds(processes):
    return [sum(psutil.Process(process.pid).cpu_times()[:2]) for process in processes]


@pytest.mark.parametrize(("criterion", "options"), MERGING)
def test_memory_disk_and_cluster_agree(cluster, clustered, in_memory, from_disk, criterion, options):
    expected = in_memory(criterion, options)
    assert_same_model(from_disk(criterion, options), expected)
    for dataset in ("linked", "stored"):
        assert_same_model(clustered.train(criterion, dataset=dataset, options=options, **COLUMNS), expected)


def test_auto_is_as_good_on_the_cluster(cluster, clustered, in_memory):
    assert_as_good(clustered.train("auto", **LINKED), in_memory("auto", {}))


def test_folds_and_tuning_are_the_same_on_the_cluster(cluster, clustered, in_memory):
    options = {"cv": 2, "tune": True, "class_weight": "balanced"}
    found, expected = clustered.train("fisher", options=options, **LINKED), in_memory("fisher", options)
    assert_same_model(found, expected)
    assert found["cross_validation"]["confusion_matrix"] == expected["cross_validation"]["confusion_matrix"]
    assert found["tuning"]["losses"] == pytest.approx(expected["tuning"]["losses"], rel=1e-8)


def test_a_worker_s_error_arrives_intact(cluster, clustered, server, in_memory):
    body = {"options": {"missing": "reject"}, **COLUMNS, "features": ["x1"]}
    expected = refused(server.post("/train/mse", json={"dataset": "awkward", **body}), 422, "missing_value")
    assert refused(clustered.post("/train/mse", json={"dataset": "linked", **body}), 422) == expected


def test_the_time_limit_keeps_what_was_found(cluster, clustered):
    model = clustered.train("min-misclassification", options={"solver": "cg", "time_limit": 0.01}, **LINKED)
    assert (model["report"]["stop_reason"], model["report"]["converged"]) == ("time_limit", False)


def test_workers_do_the_work_until_it_is_cancelled(cluster, clustered):
    before = busy_seconds(cluster.workers)
    model = begin(clustered, ENDLESS)
    wait_until(lambda: all(now > then + 0.5 for now, then in zip(busy_seconds(cluster.workers), before, strict=True)))

    jobs = clustered.processes()[1:]
    sockets = [connection for job in jobs for connection in job.net_connections()]
    assert {f"tcp://{each.raddr.ip}:{each.raddr.port}" if each.raddr else each for each in sockets} == {cluster.address}

    assert clustered.delete(f"/models/{model['id']}").status_code == 204

    def idle():
        before = sum(busy_seconds(cluster.workers))
        time.sleep(0.5)
        return sum(busy_seconds(cluster.workers)) - before < 0.1

    wait_until(idle, 15)


def test_files_that_change_during_a_training_fail_it(cluster, clustered, root):
    write_parts(TABLE, root / "changing", 4)
    link(clustered, "changing", "changing")
    model = begin(clustered, MANY_PASSES, dataset="changing", **COLUMNS)
    pq.write_table(TABLE.slice(0, 100), root / "changing" / "part-3.parquet")
    assert ended(clustered, model)["error"]["code"] == "dataset_changed"


def test_a_killed_worker_changes_no_digit(cluster, clustered):
    expected = clustered.train("min-misclassification", options=MANY_PASSES, **LINKED)
    model = begin(clustered, MANY_PASSES)
    end(cluster.workers.pop())
    assert shown(clustered, model)["status"] == "training"
    found = ended(clustered, model)
    assert [found[name] for name in ("weights", "bias")] == [expected[name] for name in ("weights", "bias")]


def test_a_worker_with_several_threads_that_keeps_nothing_agrees(cluster, clustered, in_memory):
    cluster.kill_workers()
    cluster.start_workers(1, threads=3, memory="0")
    assert_same_model(clustered.train("logistic", **LINKED), in_memory("logistic", {}))
    cluster.kill_workers()


def test_a_lost_scheduler_fails_the_training_while_the_rest_goes_on(cluster, clustered):
    ready = clustered.train("mse", **LINKED)
    model = begin(clustered, ENDLESS)
    end(cluster.scheduler)
    assert ended(clustered, model)["error"]["code"] == "cluster_unavailable"
    assert len(clustered.predict(ready, records=TABLE.slice(0, 3).to_pylist())["labels"]) == 3
    # These never use the cluster.
    clustered.train("mse", samples=[[1], [2]], labels=["a", "b"])
    clustered.train("mse", options={"solver": "lms", "max_iterations": 1}, **LINKED)


def test_a_scheduler_that_is_absent_silent_or_without_workers_is_reported(cluster, clustered, root, tmp_path):
    """Together, as each takes the whole time of patience."""

    def refusal(folder, address):
        with Server(tmp_path / folder, "--source-root", root, "--dask-scheduler", address) as server:
            link(server, "linked", "table")
            return refused(server.post("/train/mse", json=LINKED), 503, "cluster_unavailable")["detail"]

    model = begin(clustered, ENDLESS)
    with LocalCluster(tmp_path / "empty") as empty, ThreadPoolExecutor() as pool:
        cluster.scheduler.send_signal(signal.SIGSTOP)
        absent = pool.submit(refusal, "absent", f"tcp://127.0.0.1:{free_port()}")
        empty.start_scheduler()
        assert "no workers" in refusal("idle", empty.address)
        assert "No Dask scheduler answered" in absent.result()
        assert "TLS settings" in refusal("misnamed", empty.address.replace("tcp", "tls"))
    assert "was lost" in ended(clustered, model)["error"]["message"]
    end(cluster.scheduler)


def test_a_missing_dask_extra_is_named(tmp_path, root):
    (tmp_path / "distributed.py").write_text("raise ImportError")
    flags = "--source-root", root, "--dask-scheduler", f"tcp://127.0.0.1:{free_port()}"
    with Server(tmp_path, *flags, env={"PYTHONPATH": str(tmp_path)}) as server:
        link(server, "linked", "table")
        assert "lindisc[dask]" in refused(server.post("/train/mse", json=LINKED), 503, "dask_missing")["detail"]
