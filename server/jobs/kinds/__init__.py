"""Every kind of job, by the name that a request gives."""

from typing import Any

from ..kind import Kind
from .answer import AnswerJob
from .benchmark import BenchmarkJob
from .infill import InfillJob
from .infill_benchmark import InfillBenchmarkJob

KINDS: dict[str, type[Kind[Any, Any, Any]]] = {
    "answer": AnswerJob,
    "benchmark": BenchmarkJob,
    "infill": InfillJob,
    "infill_benchmark": InfillBenchmarkJob,
}
