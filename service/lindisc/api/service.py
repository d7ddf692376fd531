"""What one server process holds while it runs."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import replace

from starlette.requests import Request

from lindisc.api.access import Gate
from lindisc.api.metrics import Metrics
from lindisc.api.problems import record_failure
from lindisc.errors import StorageFull
from lindisc.execution.context import Context, temporary_root
from lindisc.jobs.dispatch import Jobs
from lindisc.settings import Settings
from lindisc.store.database import Database, storage_errors
from lindisc.store.scratch import own_scratch
from lindisc.store.snapshot import readable
from lindisc.training.progress import fail_abandoned


class Service:
    def __init__(self, context: Context) -> None:
        self.context, self.settings = context, context.settings
        self.gate = Gate(context.settings, context.database)
        self.metrics = Metrics()
        self.jobs = Jobs(context, self.metrics.queue_changed, record_failure)
        self.stopping_since: float | None = None


def service_of(request: Request) -> Service:
    service: Service = request.scope["service"]
    return service


@contextmanager
def prepared_folder(settings: Settings) -> Iterator[Settings]:
    """The settings, with a data folder that is in the present format."""
    if settings.read_only:
        with readable(settings.data_dir) as folder:
            yield replace(settings, data_dir=folder)
    else:
        Database(settings.data_dir).prepare()
        yield settings


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[Service]:
    with prepared_folder(settings) as settings, ExitStack() as stack:
        with storage_errors():
            scratch = stack.enter_context(own_scratch(temporary_root(settings)))
        context = Context(settings, scratch, scratch.name)
        with suppress(StorageFull):  # A full disk must not keep the models from scoring.
            fail_abandoned(context)
        context.datasets.sweep()
        context.classifiers.loop = asyncio.get_running_loop()
        service = Service(context)
        try:
            yield service
        finally:
            spent = time.monotonic() - (service.stopping_since or time.monotonic())
            await service.jobs.close(settings.drain_seconds - spent)
