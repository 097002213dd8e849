"""Logs as one JSON object a line, on standard error."""

import json
import logging
from datetime import UTC, datetime
from typing import Any

_logger = logging.getLogger("fatbit")


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            **getattr(record, "fields", {"logger": record.name}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


def set_up_logs(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("dbos").handlers = [handler]  # It adds a plain one if it finds none.
    logging.getLogger("dbos").propagate = False
    logging.captureWarnings(True)
    _logger.setLevel(level.upper())


def log(event: str, level: int = logging.INFO, cause: BaseException | None = None, **fields: Any) -> None:
    _logger.log(level, event, exc_info=cause, extra={"fields": fields})
