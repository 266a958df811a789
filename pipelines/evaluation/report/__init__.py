"""Reports as one HTML file each, which needs no network and runs no script."""

from .infill_page import infill_report
from .page import benchmark_report

__all__ = ["benchmark_report", "infill_report"]
