"""An array's items, from a table's rows or from a list."""

from .items import rows_of

__all__ = ["rows_of"]
