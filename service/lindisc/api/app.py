"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

from lindisc.api.middleware import Envelope
from lindisc.api.openapi import REPLY_HEADERS, document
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
        routes=list(ROUTES),
        exception_handlers=dict.fromkeys((RequestValidationError, HTTPException), partial(on_error, ROUTES)),
        lifespan=lifespan,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        # Swagger UI would otherwise send the document's address to a validator on the internet.
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.router.routes += page.routes  # Last, since they take any path that is left.
    app.add_middleware(Envelope, services, ROUTES)
    if settings.cors_origin:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origin,
            allow_methods=["*"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=list(REPLY_HEADERS),
        )
    app.openapi = cache(partial(document, ROUTES, settings.root_path))  # type: ignore[method-assign]
    app.state.services = services
    return app
