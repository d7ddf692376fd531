"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.asyncexitstack import AsyncExitStackMiddleware
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware.exceptions import ExceptionMiddleware

from lindisc.api.middleware import Envelope
from lindisc.api.openapi import document
from lindisc.api.problems import on_error
from lindisc.api.routes import aliases, datasets, inference, models, monitoring, page, scoring, training
from lindisc.api.service import Service, running
from lindisc.settings import Settings

# Routes are tried in order, so scoring comes first.
ROUTES = [
    *scoring.routes,
    *inference.routes,
    *training.routes,
    *models.routes,
    *aliases.routes,
    *datasets.routes,
    *monitoring.routes,
]


def create_app(settings: Settings) -> FastAPI:
    services: list[Service] = []

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with running(settings) as service:
            services[:] = [service]
            yield

    app = FastAPIOffline(
        title="lindisc",
        redoc_url=None,
        routes=[*ROUTES, *page.routes],
        lifespan=lifespan,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        # Swagger UI would otherwise send the document's address to a validator on the internet.
        swagger_ui_parameters={"validatorUrl": None},
    )
    # The envelope does the work of FastAPI's outer layers: uncaught errors, body limits and metrics.
    handlers: dict[object, Any] = {RequestValidationError: on_error, HTTPException: on_error}
    inner = ExceptionMiddleware(AsyncExitStackMiddleware(app.router), handlers)
    app.middleware_stack = Envelope(inner, services, ROUTES)
    app.openapi = cache(partial(document, ROUTES))  # type: ignore[method-assign]
    app.state.services = services
    return app
