"""Checking a training request against its data and the limits, before any solver runs."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from lindisc.criteria.base import Capabilities, Criterion, Options
from lindisc.datasets.sample_sets import Labelling, labelling, opened_source
from lindisc.encoders.encoding import Encoding
from lindisc.encoders.oddities import counted
from lindisc.errors import Notice, TooLarge, invalid_at, listed, quoted
from lindisc.execution.context import Context
from lindisc.execution.memory import HELD_SHARE, PassCost, open_size
from lindisc.execution.worker_cache import CachedPiece
from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding
from lindisc.matrix.runner import Runner, Threads
from lindisc.model.decision import DecisionRule
from lindisc.schemas.requests import TrainRequest
from lindisc.settings import MAX_UNLISTED_WEIGHTS, MAX_WEIGHTS
from lindisc.store.aliases import check_alias_name
from lindisc.tables.labels import Label, class_lookup, label_of, label_text, label_type, refuse_measurement
from lindisc.tables.matching import merge_cases
from lindisc.tables.samples import dropped_notices
from lindisc.tables.sources import Source, refuse_repeats
from lindisc.tables.table import Input
from lindisc.training.columns import choose_columns
from lindisc.training.monotone import has_direction
from lindisc.training.survey import Survey, Surveyor
from lindisc.training.training_set import Plan, TrainingSet
from lindisc.training.validate import require_folds


@dataclass(frozen=True)
class Prepared:
    criterion: Criterion[Any]
    request: TrainRequest
    samples: TrainingSet
    memory: float
    """Bytes left for the solver."""
    notices: list[Notice]
    origin: Mapping[str, Any]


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
    context: Context, criterion: Criterion[Any], request: TrainRequest, matrix: Floats | None
) -> Iterator[Prepared]:
    settings, options = context.settings, checked_options(criterion, request, context.settings.max_seconds)
    able = criterion.capabilities(options)
    if matrix is not None:
        check_width(matrix.shape[1], settings.max_features)
    with opened_source(context, request, matrix, None) as source, ExitStack() as stack:
        check_width(len(source.names) - 2, settings.max_features)
        rows = labelling(request, source)
        columns = choose_columns(source, request, rows.reserved, able.selects)
        pieces = rows.pieces(columns.inputs, options.missing, options.unlabelled)
        cluster: Runner | None = None
        memory, spare = float(context.memory), 0.0
        # A file's columns may be both mapped and converted.
        raw_size = sum(map(open_size, pieces)) * (1 if request.dataset is None else 2)
        if request.dataset is not None and settings.dask_scheduler and not (able.sequential or able.copies_held):
            from lindisc.execution.cluster import connected

            cluster = stack.enter_context(connected(settings.dask_scheduler, source.pieces[0]))
            pieces = [replace(each, piece=CachedPiece(each.piece, open_size(each))) for each in pieces]
        elif request.dataset is None or raw_size <= HELD_SHARE * memory:
            pieces, spare = [piece.held() for piece in pieces], max(HELD_SHARE * memory - raw_size, 0)
            memory -= raw_size

        surveyor = Surveyor(columns.terms, settings.max_classes)
        survey = surveyor.survey(cluster or Threads(PassCost.of(pieces).threads(settings.threads, memory)), pieces)
        classes = _classes(rows, survey, options, rows.label in columns.fixed)
        DecisionRule.of(vars(options), classes)
        encoding = Encoding(surveyor.fitted(survey, options.ignore_case), options.ignore_case)

        if len(classes) > 2 and has_direction(encoding):
            message = f"increasing and decreasing are for two classes only, and there are {len(classes)}. Use curve."
            raise invalid_at("/encode", "invalid_request", message)

        cost = PassCost.of(pieces, encoding, len(classes), source.count // options.cv if options.cv else 0)
        threads = cost.threads(settings.threads, memory)
        label = Input(rows.label, "category", source.columns((rows.label,))[0].spelling) if rows.label else None
        runner, coding = cluster or Threads(threads), _coding(classes, options)
        plan = Plan(columns, classes, coding, options, runner, threads, spare, label, *_fold_columns(source, request))
        samples = TrainingSet(plan, pieces, survey, encoding)
        # With folds: the whole set, two folds, and a fold of one of those.
        held = min(spare, samples.size * (4 if options.cv or able.tunes else 2))
        memory -= held + cost.reserved(min(threads, len(pieces)), memory)
        _check_size(criterion.name, able, samples, settings.max_features, memory)
        if options.cv:
            require_folds(samples, options.cv, "cv")

        notices = [*columns.notices, *dropped_notices(survey.dropped)]
        if survey.missing:
            message = f"Missing cells were given the mean, or a value of their own: {counted(survey.missing)}."
            notices.append(Notice("missing_values", message))
        if (options.cv or able.tunes or able.selects) and not plan.group_column:
            notices += _group_notices(source, rows)
        yield Prepared(criterion, request, samples, memory, notices, source.origin)


def _fold_columns(source: Source, request: TrainRequest) -> tuple[Input | None, Input | None]:
    group, time = None, None
    if request.group_column is not None:
        group = Input(source.find((request.group_column,))[0], "category")
    if request.time_column is not None:
        (column,) = source.columns(source.find((request.time_column,)))
        time = Input(column.name, "number" if column.type in ("number", "integer") else "date")
    return group, time


def _group_notices(source: Source, rows: Labelling) -> list[Notice]:
    columns = source.columns(tuple(name for name in source.names if name not in rows.reserved))
    names = [column.name for column in columns if column.role == "group"]
    message = (
        f"Column {listed(names)} looks like an identifier that repeats. If new rows will have new ones, held-out "
        "figures are too good unless `group_column` names it."
    )
    return [Notice("possible_group", message)] if names else []


def _classes(rows: Labelling, survey: Survey, options: Options, categorical: bool) -> list[Any]:
    column = rows.label or "labels"
    kind = rows.label_type or label_type(rows.source.columns((column,))[0], categorical)
    if not categorical and rows.label_type is not str:
        refuse_measurement(survey.label_totals, sum(survey.counts), rows.label)
    texts = merge_cases(survey.label_totals, True if kind is bool else options.ignore_case, column)
    classes: list[Any] = sorted({label_of(text, kind, column) for text in texts})
    if len(classes) < 2:
        message = f"Every sample has the label {quoted(classes[0])}. At least two classes are needed."
        raise invalid_at("/label" if rows.label else "/labels", "one_class", message)
    return classes


def _coding(classes: list[Label], options: Options) -> Coding:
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


def check_width(width: int, limit: int) -> None:
    if width > limit:
        message = f"There are {width:,} features or more, and the limit is {limit:,} (--max-features)."
        raise TooLarge("too_many_features", message)


def check_encoding(encoding: Encoding, discriminants: int, max_features: int) -> None:
    check_width(encoding.limited_width, max_features)
    most = MAX_WEIGHTS if encoding.listed else MAX_UNLISTED_WEIGHTS
    if (weights := encoding.width * discriminants) > most:
        raise TooLarge("model_too_large", f"The model would have {weights:,} weights, and the limit is {most:,}.")


def _check_size(name: str, able: Capabilities, samples: TrainingSet, max_features: int, memory: float) -> None:
    encoding = samples.encoding
    check_encoding(encoding, samples.plan.coding.discriminants, max_features)
    if encoding.width > max_features and not able.sparse:
        message = (
            f"There are {encoding.width:,} features, and this solver of {name} takes {max_features:,} "
            "(--max-features). auto and logistic take any number of levels, text and sparse rows."
        )
        raise TooLarge("too_many_features", message)
    if encoding.listed and encoding.width > len(encoding.terms):
        refuse_repeats(encoding.names, "/pairs")
        refuse_repeats(encoding.feature_names, "/features")
    if memory <= 0:
        raise TooLarge("memory_limit", "The samples leave nothing of --memory-limit. Upload them as a dataset.")
    if (needed := able.copies_held * samples.dense_size) > memory:
        message = (
            f"This solver of {name} needs all rows in memory at once: about {needed / 1e6:,.0f} MB, where "
            f"--memory-limit leaves {memory / 1e6:,.0f} MB. min-misclassification with its default solver does not."
        )
        raise TooLarge("memory_limit", message)
