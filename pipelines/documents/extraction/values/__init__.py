"""Values as a page writes them: where they stand in a line, and what they mean."""

from .conventions import Conventions
from .conversion import Value, convert, places
