"""Models and metrics, for people."""

from collections.abc import Iterator

from lindisc.cli.output import Document, print_facts, print_table, say, text_of, warn
from lindisc.cli.terms import show_terms

TERMS_SHOWN = 20
_ROWS_MEASURED = {"held_out": "held out", "training": "training only", "update": "update's rows only"}


def figure_of(summary: Document) -> str:
    if not (figure := summary.get("figure")):
        return "" if summary["status"] == "ready" else str(summary["status"])
    return (
        f"{figure['accuracy']:.1%} {_ROWS_MEASURED[figure['measured_on']]} (baseline {figure['baseline_accuracy']:.1%})"
    )


def errors_of(errors: float | None, samples: float | None) -> str | None:
    if errors is None or not samples:
        return None
    return f"{text_of(errors)} of {text_of(samples)} ({errors / samples:.1%})"


def stage_of(model: Document) -> str:
    if not (progress := model["progress"]):
        return str(model["status"])
    objective = "" if progress["objective"] is None else f", objective {progress['objective']:.6g}"
    return f"{progress['stage']}, iteration {progress['iteration']:,}{objective}"


def show_model(model: Document, terms: Document | None = None, limit: int | None = TERMS_SHOWN) -> None:
    options = model["options"]
    facts = {
        "Model": model["id"],
        "Aliases": model["aliases"],
        "Parent": model["parent"],
        "Criterion": model["criterion"],
        "Status": None if model["status"] == "ready" else stage_of(model),
        "Error": model["error"] and model["error"]["message"],
        "File": [each for each in (model["file_name"], model["digest"] and f"SHA-256 {model['digest']}") if each],
        "Tags": [f"{key}:{value}" for key, value in model["tags"].items()],
        "Label": model["label"],
        "Classes": model["classes"],
        "Threshold": options.get("threshold"),
        "Costs": [f"{label} {cost:g}" for label, cost in (options.get("costs") or {}).items()],
    }
    if report := model["report"]:
        baseline = report["samples"] - max(map(sum, report["confusion_matrix"]))
        facts["Solver"] = f"{report['solver']}, {'converged' if report['converged'] else 'not converged'}"
        facts["Training errors"] = errors_of(report["errors"], report["samples"])
        facts["Baseline errors"] = f"{errors_of(baseline, report['samples'])}, always answering the commonest class"
    if tuning := model["tuning"]:
        facts["Tuned"] = f"{tuning['option']} = {text_of(tuning['chosen'])}, by {tuning['method']}"
    if validation := model["cross_validation"]:
        figures = main_metrics(validation).items()
        facts["Cross-validation"] = [f"{name} {text_of(value)}" for name, value in figures if value is not None]
    print_facts(facts)
    if terms:
        say()
        # A model of plain numbers and levels is read best as its weights.
        if model["weights"] and all(term["slope"] or term["levels"] for term in terms["items"]):
            _show_weights(model, limit)
        else:
            show_terms(model, terms["items"], limit)
    warn([*model["warnings"], *(validation["warnings"] if validation else ())])


def _spreads(model: Document) -> Iterator[float]:
    """Each feature's standard deviation in training."""
    for column in model["columns"]:
        yield from [(share * (1 - share)) ** 0.5 for share in column["shares"] or ()] or [column["deviation"] or 0.0]


def _show_weights(model: Document, limit: int | None) -> None:
    by_feature = zip(model["feature_names"], zip(*model["weights"], strict=True), _spreads(model), strict=True)
    rows = [(name, *weights, max(map(abs, weights)) * spread) for name, weights, spread in by_feature]
    rows.sort(key=lambda row: -row[-1])
    scores = [f"weight for {text_of(model['positive_class'])}"] if len(model["bias"]) == 1 else model["classes"]
    print_table(["feature", *scores, "influence"], [*rows[:limit], ("(bias)", *model["bias"], None)])
    if limit is not None and len(rows) > limit:
        say(f"and {len(rows) - limit:,} features of less influence: lindisc models show {model['id']} --all")


def main_metrics(evaluation: Document) -> dict[str, object]:
    baseline = max(map(sum, evaluation["confusion_matrix"])) / evaluation["samples"]
    return {
        "accuracy": f"{evaluation['accuracy']:.2%}",
        "baseline accuracy": f"{baseline:.2%}",
        "balanced accuracy": f"{evaluation['balanced_accuracy']:.2%}",
        "log loss": evaluation["log_loss"],
        "Brier score": evaluation["brier"],
        "ROC AUC": evaluation["roc_auc"],
        "average precision": evaluation["average_precision"],
        "cost": evaluation["cost"],
    }


def show_evaluation(evaluation: Document) -> None:
    figures = {name[0].upper() + name[1:]: value for name, value in main_metrics(evaluation).items()}
    print_facts({"Samples": evaluation["samples"], **figures})
    say()
    fields = ["label", "precision", "recall", "f1", "support"]
    print_table(["class", *fields[1:]], ([row[name] for name in fields] for row in evaluation["per_class"]))
    say()
    classes = evaluation["classes"]
    confusion = ([label, *row] for label, row in zip(classes, evaluation["confusion_matrix"], strict=True))
    print_table(["true \\ predicted", *classes], confusion)
    warn(evaluation["warnings"])
