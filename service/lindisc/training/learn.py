"""From prepared samples to a finished model."""

import time
from dataclasses import replace

from lindisc.criteria.base import Options
from lindisc.execution.context import Context
from lindisc.model.classifier import Classifier
from lindisc.model.terms import term_list
from lindisc.schemas.common import Caution
from lindisc.schemas.models import Model
from lindisc.schemas.names import new_model_id
from lindisc.solvers.problem import Budget
from lindisc.store.database import now
from lindisc.store.models import StoredModel
from lindisc.training.fit import fit
from lindisc.training.prepare import Prepared
from lindisc.training.progress import ProgressWriter
from lindisc.training.report import finished
from lindisc.training.training_set import TrainingSet
from lindisc.training.validate import cross_validate, share_of

_QUICK_CELLS = 200_000


def queued_model(context: Context, data: Prepared) -> Model:
    """The model before it has weights."""
    plan = data.samples.plan
    return Model(
        id=new_model_id(),
        criterion=data.criterion.name,
        status="queued",
        created_at=now(),
        dataset=data.request.dataset,
        **data.origin,
        tags=data.request.tags or {},
        label=plan.label_input.name if plan.label_input else None,
        classes=plan.classes,
        positive_class=plan.classes[plan.coding.positive] if len(plan.classes) == 2 else None,
        feature_names=[],
        columns=[],
        weights=[],
        bias=[],
        class_totals=data.samples.class_totals.tolist(),
        options=plan.options.model_dump(),
        warnings=list(map(Caution.of, data.notices)),
    )


def is_quick(data: Prepared) -> bool:
    """Whether it is over so soon that it need not wait for a training slot."""
    samples, options = data.samples, data.samples.plan.options
    able = data.criterion.capabilities(options)
    cells = samples.dense_size / 8 * samples.plan.coding.discriminants
    return cells <= _QUICK_CELLS and not (options.cv or able.open_ended or able.copies_held or able.selects)


def budget_for(context: Context, options: Options, memory: float, began: float) -> Budget:
    settings = context.settings
    deadline = began + min(options.time_limit or settings.max_seconds, settings.max_seconds)
    return Budget(deadline, memory, settings.threads, context.scratch, memory_name="--memory-limit")


def learn(context: Context, data: Prepared, queued: Model, progress: ProgressWriter, began: float) -> StoredModel:
    criterion, samples, options = data.criterion, data.samples, data.samples.plan.options
    budget = replace(budget_for(context, options, data.memory, began), progress=progress.step)
    if criterion.capabilities(options).selects:
        # They load SciPy, which other small trainings do without.
        from lindisc.training.select import fit_auto
        from lindisc.training.select_text import fit_text

        fitted = (fit_auto if samples.encoding.listed else fit_text)(samples, options, budget, progress.stage)
    else:
        fitted = fit(criterion, options, samples, share_of(budget, 1 + (options.cv or 0)), progress.stage)
    seconds = time.monotonic() - began

    def in_fold(training: TrainingSet, share: Budget) -> tuple[Classifier, bool]:
        fitted = fit(criterion, options, training, share, lambda stage: None)
        return fitted.classifier, fitted.solution.converged

    if options.cv and fitted.validation is None:
        fitted = replace(fitted, validation=cross_validate(in_fold, samples, options.cv, budget, progress.stage))
    model = finished(queued, fitted, data.notices, seconds)
    if data.request.terms and not data.request.store and model.classifier:
        model.facts.terms = term_list(model.classifier)
    return model
