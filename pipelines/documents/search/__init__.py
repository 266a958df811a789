"""Which pages of a file matter to a question."""

from .finder import Finder, Ranking
from .judges import Judges
from .scoring import Hit
