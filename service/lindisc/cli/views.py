"""Models and metrics, for people."""

from collections.abc import Iterator, Mapping
from typing import Any

from lindisc.cli.output import print_facts, print_table, say, text_of, warn

Document = Mapping[str, Any]
WEIGHTS_SHOWN = 20


def errors_of(errors: float | None, samples: float | None) -> str | None:
    if errors is None or not samples:
        return None
    return f"{text_of(errors)} of {text_of(samples)} ({errors / samples:.1%})"


def stage_of(model: Document) -> str:
    if not (progress := model["progress"]):
        return str(model["status"])
    objective = "" if progress["objective"] is None else f", objective {progress['objective']:.6g}"
    return f"{progress['stage']}, iteration {progress['iteration']:,}{objective}"


def show_model(model: Document, limit: int | None = WEIGHTS_SHOWN) -> None:
    facts = {
        "Model": model["id"],
        "Aliases": model["aliases"],
        "Parent": model["parent"],
        "Criterion": model["criterion"],
        "Status": None if model["status"] == "ready" else stage_of(model),
        "Error": model["error"] and model["error"]["message"],
        "Label": model["label"],
        "Classes": model["classes"],
    }
    if report := model["report"]:
        facts["Solver"] = f"{report['solver']}, {'converged' if report['converged'] else 'not converged'}"
        facts["Training errors"] = errors_of(report["errors"], report["samples"])
    if tuning := model["tuning"]:
        facts["Tuned"] = f"{tuning['option']} = {text_of(tuning['chosen'])}, by {tuning['method']}"
    if validation := model["cross_validation"]:
        facts["Cross-validation"] = (
            f"accuracy {validation['accuracy']:.1%}, balanced {validation['balanced_accuracy']:.1%}"
        )
    print_facts(facts)
    if model["weights"]:
        say()
        _show_weights(model, limit)
    warn(model["warnings"])


def _spreads(model: Document) -> Iterator[float]:
    """Each feature's standard deviation in training."""
    for column in model["columns"]:
        if column["type"] == "number":
            yield column["deviation"] or 0.0
        else:
            yield from ((share * (1 - share)) ** 0.5 for share in column["shares"])


def _show_weights(model: Document, limit: int | None) -> None:
    by_feature = zip(model["feature_names"], zip(*model["weights"], strict=True), _spreads(model), strict=True)
    rows = [(name, *weights, max(map(abs, weights)) * spread) for name, weights, spread in by_feature]
    rows.sort(key=lambda row: -row[-1])
    scores = [f"weight for {text_of(model['positive_class'])}"] if len(model["bias"]) == 1 else model["classes"]
    print_table(["feature", *scores, "influence"], [*rows[:limit], ("(bias)", *model["bias"], None)])
    if limit is not None and len(rows) > limit:
        say(f"and {len(rows) - limit:,} features of less influence: lindisc models show {model['id']} --all")


def show_evaluation(evaluation: Document) -> None:
    print_facts(
        {
            "Samples": evaluation["samples"],
            "Accuracy": f"{evaluation['accuracy']:.2%}",
            "Balanced accuracy": f"{evaluation['balanced_accuracy']:.2%}",
            "Log loss": evaluation["log_loss"],
            "ROC AUC": evaluation["roc_auc"],
        }
    )
    say()
    fields = ["label", "precision", "recall", "f1", "support"]
    print_table(["class", *fields[1:]], ([row[name] for name in fields] for row in evaluation["per_class"]))
    say()
    classes = evaluation["classes"]
    confusion = ([label, *row] for label, row in zip(classes, evaluation["confusion_matrix"], strict=True))
    print_table(["true \\ predicted", *classes], confusion)
    warn(evaluation["warnings"])
