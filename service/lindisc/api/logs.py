"""Logs as one JSON object per line, on standard error. They never hold a key, a body or a query."""

import json
import logging
from contextvars import ContextVar
from typing import Any

from lindisc.store.database import now

logger = logging.getLogger("lindisc")
request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


def log(event: str, level: int = logging.INFO, **fields: Any) -> None:
    logger.log(level, event, extra={"fields": {"request_id": request_id.get(), **fields}})


def log_crash(trace: str) -> None:
    log("crash", logging.ERROR, trace=trace)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # After its first line, asyncio shows a task with its result or error, which may quote a sample.
        event = record.getMessage().partition("\n")[0] if record.name == "asyncio" else record.getMessage()
        line = {"time": now(), "level": record.levelname.lower(), "event": event, "pid": record.process}
        if record.exc_info and record.exc_info[0]:
            line["error"] = record.exc_info[0].__name__
        # `json` escapes all but ASCII, so that no character in a path can end the line or steer a terminal.
        return json.dumps(line | getattr(record, "fields", {}), separators=(",", ":"))


CONFIG: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": JsonFormatter}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {name: {"handlers": ["stderr"], "level": "INFO", "propagate": False} for name in ("lindisc", "uvicorn")},
}
