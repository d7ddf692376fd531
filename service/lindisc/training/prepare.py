"""Checking a training request against its data and the limits, before any solver runs."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from lindisc.criteria.base import Criterion, Options
from lindisc.datasets.sample_sets import Labelling, labelling, opened_source
from lindisc.encoders.encoding import counted
from lindisc.errors import Notice, TooLarge, invalid_at, listed, quoted
from lindisc.execution.context import Context
from lindisc.execution.memory import HELD_SHARE, PassCost, open_size
from lindisc.execution.worker_cache import Shelvable
from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding
from lindisc.matrix.runner import Runner, Threads
from lindisc.schemas.requests import TrainRequest
from lindisc.settings import MAX_WEIGHTS
from lindisc.store.aliases import check_alias_name
from lindisc.tables.labels import Label, class_lookup, label_of, label_text, label_type
from lindisc.tables.matching import merge_cases
from lindisc.tables.samples import dropped_notices, held_open
from lindisc.tables.sources import refuse_repeats
from lindisc.training.columns import select_columns
from lindisc.training.survey import Survey, Surveyor, check_width
from lindisc.training.training_set import Plan, TrainingSet


@dataclass(frozen=True)
class Prepared:
    samples: TrainingSet
    label: str | None
    memory: float
    """Bytes left for the solver."""
    notices: list[Notice]


def checked_options(criterion: Criterion[Any], request: TrainRequest, max_seconds: float) -> Options:
    options: Options = request.options or criterion.options()
    options.check()
    if options.time_limit and options.time_limit > max_seconds:
        message = f"The server allows a time_limit of at most {max_seconds:g} seconds (--max-seconds)."
        raise invalid_at("/options/time_limit", "invalid_request", message)
    check_margins(criterion, options, request.margins)
    if not request.store and (request.alias or request.background):
        raise invalid_at(
            "/store", "invalid_request", "With store false nothing is kept, so alias and background cannot be."
        )
    if request.alias:
        check_alias_name(request.alias)
    return options


def check_margins(criterion: Criterion[Any], options: Options, margins: list[float] | None) -> None:
    if margins and not criterion.capabilities(options).margins:
        raise invalid_at(
            "/margins", "ignored_option", f"The criterion {criterion.name} has no margins. Leave them out."
        )


@contextmanager
def prepared(
    context: Context, criterion: Criterion[Any], options: Options, request: TrainRequest, matrix: Floats | None
) -> Iterator[Prepared]:
    settings = context.settings
    if matrix is not None:
        check_width(matrix.shape[1], settings.max_features)
    with opened_source(context, request, matrix, None) as source, ExitStack() as stack:
        check_width(len(source.names) - 2, settings.max_features)
        rows = labelling(request, source)
        selection = select_columns(source, request, rows.reserved)
        pieces = rows.pieces(selection.numbers, selection.categories, options.missing)

        cluster: Runner | None = None
        memory, spare = float(context.memory), 0.0
        # A file's columns may be both mapped and converted.
        raw_size = sum(map(open_size, pieces)) * (1 if request.dataset is None else 2)
        if request.dataset is not None and settings.dask_scheduler and _summaries_merge(criterion, options):
            from lindisc.execution.cluster import connected

            cluster = stack.enter_context(connected(settings.dask_scheduler, source.pieces[0]))
            pieces = [replace(each, piece=Shelvable(each.piece, open_size(each))) for each in pieces]
        elif request.dataset is None or raw_size <= HELD_SHARE * memory:
            pieces, spare = held_open(pieces), max(HELD_SHARE * memory - raw_size, 0)
            memory -= raw_size

        threads = PassCost.of(pieces).threads(settings.threads, memory)
        surveyor = Surveyor(settings.max_classes, settings.max_features)
        plan = Plan(selection.names, options, surveyor, cluster or Threads(threads), threads, spare)
        survey = plan.survey(pieces)
        classes = _classes(rows, survey, options, rows.label in selection.forced)
        width = len(survey.means) + sum(map(len, survey.levels.values()))
        cost = PassCost.of(pieces, width, len(classes), source.count // options.cv if options.cv else 0)
        threads = cost.threads(settings.threads, memory)
        plan = replace(plan, runner=cluster or Threads(threads), threads=threads)
        samples = TrainingSet(plan, pieces, survey, classes, _decision(classes, options))
        refuse_repeats(samples.encoding.feature_names, "/features")

        held: float = samples.held * samples.size
        if options.cv or criterion.capabilities(options).tunes:
            held = min(spare, 4 * samples.size)  # The whole set, two folds, and a fold of one of those.
        memory -= held + cost.reserved(min(threads, len(pieces)), memory)
        _check_size(criterion, options, samples, memory)
        notices = [*selection.notices, *dropped_notices(survey.dropped)]
        if survey.missing:
            message = f"Missing cells were given the mean, or a level of their own: {counted(survey.missing)}."
            notices.append(Notice("missing_values", message))
        yield Prepared(samples, rows.label, memory, notices)


def _summaries_merge(criterion: Criterion[Any], options: Options) -> bool:
    """A solver that can shuffle takes the rows one after another, so a cluster cannot share its work."""
    able = criterion.capabilities(options)
    return not able.sequential and not able.copies_held


def _classes(rows: Labelling, survey: Survey, options: Options, categorical: bool) -> list[Any]:
    column = rows.label or "labels"
    kind = rows.label_type or label_type(rows.source.columns((column,))[0], categorical)
    texts = merge_cases(survey.labels, True if kind is bool else options.ignore_case, column)
    classes: list[Any] = sorted({label_of(text, kind, column) for text in texts})
    if len(classes) < 2:
        message = f"Every sample has the label {quoted(classes[0])}. At least two classes are needed."
        raise invalid_at("/label" if rows.label else "/labels", "one_class", message)
    return classes


def _decision(classes: list[Label], options: Options) -> Coding:
    wanted = options.positive_class
    if wanted is None:
        return Coding(len(classes))
    if len(classes) > 2:
        message = f"positive_class is for two classes only, and there are {len(classes)}."
        raise invalid_at("/options/positive_class", "ignored_option", message)
    # By its text, as a form or a command line cannot tell the type of a file's labels.
    index = class_lookup(classes, options.ignore_case)[label_text(wanted)]
    if index < 0:
        message = f"positive_class is {quoted(wanted)}, and the classes are {listed(classes)}."
        raise invalid_at("/options/positive_class", "unknown_label", message)
    return Coding(2, index)


def _check_size(criterion: Criterion[Any], options: Options, samples: TrainingSet, memory: float) -> None:
    if (weights := samples.encoding.width * samples.coding.discriminants) > MAX_WEIGHTS:
        raise TooLarge(
            "model_too_large", f"The model would have {weights:,} weights, and the limit is {MAX_WEIGHTS:,}."
        )
    if memory <= 0:
        message = "The samples leave nothing of --memory-limit. Upload them as a dataset."
        raise TooLarge("memory_limit", message)
    if (needed := criterion.capabilities(options).copies_held * samples.size) > memory:
        message = (
            f"This solver of {criterion.name} needs all rows in memory at once: about {needed / 1e6:,.0f} MB, where "
            f"--memory-limit leaves {memory / 1e6:,.0f} MB. min-misclassification with its default solver does not."
        )
        raise TooLarge("memory_limit", message)
