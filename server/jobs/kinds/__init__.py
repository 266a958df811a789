"""Every kind of job, by the name that a request gives."""

from typing import Any

from ..kind import Kind
from .answer import AnswerJob

KINDS: dict[str, type[Kind[Any, Any, Any]]] = {
    "answer": AnswerJob,
}
