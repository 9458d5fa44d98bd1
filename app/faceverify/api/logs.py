"""Logs as one JSON object per line, on standard error."""

import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

current_request_id: ContextVar[str | None] = ContextVar("current_request_id", default=None)


class JsonFormatter(logging.Formatter):
    """Formats a record and its `fields` as ASCII JSON, so that no value can start a new line."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if request_id := current_request_id.get():
            entry["request_id"] = request_id
        if record.exc_info and (error := record.exc_info[1]):
            # The exception's message is left out, since it may quote a key, image or template.
            entry["exception"] = type(error).__qualname__
            entry["traceback"] = [
                f"{frame.filename}:{frame.lineno} {frame.name}"
                for frame in traceback.extract_tb(error.__traceback__)
            ]
        return json.dumps(entry)


def configure_logging(log_level: str) -> None:
    level = logging.getLevelNamesMapping()[log_level.upper()]
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    # Below WARNING, libraries log image metadata and SQL parameters.
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    logging.getLogger("faceverify").setLevel(level)
    # Its warnings quote bytes of the upload.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
    # It warns twice about each offer of HTTP/2, which Java's HttpClient makes by default.
    logging.getLogger("uvicorn.error").setLevel(max(level, logging.ERROR))
    logging.captureWarnings(True)
