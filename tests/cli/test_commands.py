import csv
import hashlib
import io
import json

import pandas
import pytest

from lindisc.cli.train import train
from lindisc.criteria.registry import CRITERIA
from tests.cli.conftest import Command
from tests.server import free_port, wait_until


def temporary_datasets(server):
    return [item["name"] for item in server.get("/datasets").json()["items"] if item["name"].startswith("temporary-")]


def test_the_example_is_learnable_but_not_perfectly(model):
    assert model["classes"] == ["overripe", "ripe", "unripe"]
    assert 0.75 < model["cross_validation"]["accuracy"] < 0.95


def test_example_never_overwrites(lindisc, fruit):
    assert "exists" in lindisc("example", fruit, exit_code=2).stderr
    assert lindisc("example").stdout == fruit.read_text()


def test_train_gives_the_model_of_the_api_and_keeps_no_dataset(server, fruit, model):
    server.upload("cli-same", fruit.read_bytes())
    assert model["weights"] == server.train(dataset="cli-same", label="ripeness", exclude=["id"])["weights"]
    assert not temporary_datasets(server)


def test_every_option_in_the_registry_is_a_flag(lindisc):
    flags = {option.name for option in train.params}
    assert len(flags) == len(train.params)
    for name, criterion in CRITERIA.items():
        assert flags >= criterion.options.model_fields.keys()
        assert name in lindisc("criteria").stdout
    assert "--shrinkage" in lindisc("criteria", "fisher").stdout


def test_options_and_file_parameters_arrive_typed(lindisc, tmp_path):
    path = tmp_path / "odd.csv"
    path.write_text("1,5;1;2;07\n2,5;2;1;07\n4,5;1;1;7\n5,5;2;3;7\n")
    model = lindisc.json(
        *("train", path, "--no-header", "--separator", ";", "--decimal", ",", "--label", "column_4", "-c", "fisher"),
        *("--categorical", "column_2", "--weight-column", "column_3", "--positive-class", "07"),
        *("--priors", ".3,.7", "--shrinkage", "1e-1", "--no-standardize", "--seed", "3"),
    )
    expected = {"priors": [0.3, 0.7], "shrinkage": 0.1, "standardize": False, "seed": 3, "positive_class": "07"}
    assert {name: model["options"][name] for name in expected} == expected
    assert model["feature_names"] == ["column_1", "column_2=1", "column_2=2"]
    assert model["class_totals"] == [3, 4]


def test_show_puts_the_most_influential_feature_first(lindisc, model):
    lines = lindisc("models", "show", model["id"]).stdout.splitlines()
    first = next(index for index, line in enumerate(lines) if line.startswith("feature")) + 2
    name, *numbers = lines[first].split()
    index = model["feature_names"].index(name)
    assert name == "firmness"
    assert list(map(float, numbers[:3])) == pytest.approx([row[index] for row in model["weights"]], rel=1e-3)


def test_predict_evaluate_and_explain_agree(lindisc, fruit, model, tmp_path):
    printed = lindisc("predict", model["id"], fruit, "--keep", "id", "--keep", "ripeness", "--probabilities").stdout
    rows = list(csv.DictReader(io.StringIO(printed)))
    assert [row["id"] for row in rows] == [str(number) for number in range(1, 121)]
    assert sum(row["label"] != row["ripeness"] for row in rows) == model["report"]["errors"]
    assert lindisc.json("predict", model["id"], fruit)["labels"] == [row["label"] for row in rows]
    lindisc(
        "predict", model["id"], fruit, "--keep", "id", "--keep", "ripeness", "--probabilities", "-o", tmp_path / "o"
    )
    assert (tmp_path / "o").read_text() == printed
    assert f"{1 - model['report']['errors'] / 120:.2%}" in lindisc("evaluate", model["id"], fruit).stdout

    explained = lindisc("explain", model["id"], fruit, "--row", 3).stdout.strip().splitlines()
    *parts, score = (float(line.split()[-1]) for line in explained[3:])
    assert explained[0] == f"Row 3: {rows[2]['label']}"
    assert sum(parts) == pytest.approx(score, abs=1e-3)
    assert score == pytest.approx(float(rows[2][f"score_{rows[2]['label']}"]), abs=1e-3)


def test_predict_a_record(lindisc, model):
    record = {"fruit": "pear", "grams": 180, "firmness": 8, "sugar": 8, "days_stored": 1, "skin": "green"}
    result = lindisc("predict", model["id"], "--record", json.dumps(record), "--probabilities")
    assert result.stdout.splitlines()[2].split()[0] == "unripe"


def test_a_model_through_its_life(lindisc, fruit, model, tmp_path):
    lindisc("export", model["id"], "-o", tmp_path / "model.json")
    copy = lindisc.json("import", tmp_path / "model.json", "--alias", "cli-life")
    assert copy["weights"] == model["weights"]
    updated = lindisc.json("update", "cli-life", fruit)
    assert (updated["parent"], updated["aliases"]) == (copy["id"], ["cli-life"])
    assert copy["id"] in lindisc("aliases", "show", "cli-life").stdout
    assert updated["id"] in lindisc("aliases").stdout
    assert "cli-life" in lindisc("models", "delete", updated["id"], exit_code=5).stderr
    assert lindisc.json("aliases", "rollback", "cli-life")["model"] == copy["id"]
    assert lindisc.json("aliases", "set", "cli-life", model["id"])["model"] == model["id"]
    lindisc("aliases", "delete", "cli-life")
    assert len(lindisc.json("models", "--limit", 2)["items"]) == 2
    assert updated["id"] in lindisc("models").stdout
    lindisc("models", "delete", updated["id"], copy["id"])
    lindisc("models", "show", copy["id"], exit_code=4)


def test_a_stored_dataset(lindisc, server, fruit):
    assert "days_stored" in lindisc("datasets", "upload", "cli-fruit", fruit).stdout
    assert "cli-fruit" in lindisc("datasets").stdout
    assert lindisc.json("datasets", "show", "cli-fruit")["rows"] == 120
    assert len(lindisc("datasets", "show", "cli-fruit", "--rows", 3).stdout.splitlines()) == 5
    queued = lindisc.json(
        "train", "--dataset", "cli-fruit", "--label", "ripeness", "--features", "sugar", "--background"
    )
    assert queued["status"] == "queued"
    wait_until(lambda: server.get(f"/models/{queued['id']}").json()["status"] == "ready")
    assert len(lindisc.json("predict", queued["id"], "--dataset", "cli-fruit")["labels"]) == 120
    lindisc("datasets", "delete", "cli-fruit")
    lindisc("datasets", "show", "cli-fruit", exit_code=4)


@pytest.mark.parametrize(
    ("arguments", "exit_code", "said"),
    [
        (["--label", "nope"], 3, "no column 'nope'"),
        (["--label", "ripeness", "--missing", "reject"], 3, "at row 24, column grams"),
        (["--label", "ripeness", "--positive-class", "ripe"], 3, "at --positive-class"),
        (["--label", "ripeness", "--l2", "-1"], 2, "--l2"),
        (["--label", "ripeness", "--l2", "nan"], 2, "--l2"),
        (["--label", "ripeness", "--step", "1"], 2, "would ignore step"),
        (["--label", "ripeness", "--shrinkage", "1"], 2, "option of fisher"),
        (["--label", "ripeness", "--dataset", "both"], 2, "either FILE or --dataset"),
        (["--label", "ripeness", "--alias", "../x"], 2, "not a name"),
        (["--label", "\udcff"], 2, "UTF-8"),
        (["--label", "ripeness", "--solver", "gradient", "--step", "100"], 3, "step"),
    ],
)
def test_a_failed_training_names_the_place_and_leaves_nothing(lindisc, server, fruit, arguments, exit_code, said):
    before = server.get("/models").json()
    result = lindisc("train", fruit, "-c", "mse", *arguments, exit_code=exit_code)
    assert said in result.stderr
    assert not result.stdout
    assert server.get("/models").json() == before
    assert not temporary_datasets(server)


def test_errors_as_json(lindisc):
    result = lindisc("models", "show", "absent", "--json", exit_code=4)
    assert json.loads(result.stderr)["code"] == "model_not_found"


def test_a_server_that_is_not_there():
    assert "No answer" in Command(f"http://127.0.0.1:{free_port()}")("models", exit_code=7).stderr


def test_users_text_stays_text(lindisc, tmp_path):
    path = tmp_path / "hostile.csv"
    path.write_text("[bold]x[/],y\n1,\x1b[2J:smile:\n2,\x1b[2J:smile:\n4,[/no]\x9b\u202e\n5,[/no]\x9b\u202e\n")
    trained = lindisc("train", path, "--label", "y", "--alias", "cli-hostile").output
    assert all(text in trained for text in ("[bold]x[/]", r"\x1b[2J:smile:", r"[/no]\x9b\u202e"))
    outputs = [lindisc(command, "cli-hostile", path).output for command in ("evaluate", "explain")]
    outputs += [trained, lindisc("models", "show", "cli-hostile", "--json").output]
    assert not set("".join(outputs)) & set("\x1b\x9b\u202e")


def test_link_reads_the_source_root_from_its_variable(fruit, tmp_path, monkeypatch):
    pandas.read_csv(fruit).to_parquet(tmp_path / "fruit.parquet")
    monkeypatch.setenv("LINDISC_SOURCE_ROOT", str(tmp_path))
    linked = Command("").json("datasets", "link", "linked", "fruit.parquet", "--data-dir", tmp_path / "data")
    assert (linked["rows"], linked["source"]) == (120, "fruit.parquet")


def test_a_file_is_read_as_its_flags_say_and_its_name_is_recorded(lindisc, tmp_path):
    (path := tmp_path / "sales.csv").write_text("x;day;y\n1,5;01/02/2024;NA\n.;02/02/2024;NA\n-;03/02/2024;EU\n4;;EU\n")
    flags = "--missing-values", ".", "--missing-values", "-", "--day-first", "--decimal", "comma"
    model = lindisc.json("train", path, "--label", "y", "--criterion", "mse", *flags)
    assert (model["classes"], model["columns"][0]["mean"], model["file_name"]) == (["EU", "NA"], 2.75, "sales.csv")
    assert model["digest"] == hashlib.sha256(path.read_bytes()).hexdigest()
