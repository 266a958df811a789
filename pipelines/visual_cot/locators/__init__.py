"""Pass 1: the ways to find the places that a question is about, by name."""

from .attention import ATTENTION, LEARNED
from .controls import CENTER, GIVEN, RANDOM
from .detect import DETECT
from .generate import GENERATE
from .search import SEARCH
from .text import TEXT

LOCATORS = {
    each.name: each
    for each in (GENERATE, TEXT, DETECT, ATTENTION, LEARNED, SEARCH, CENTER, RANDOM, GIVEN)
}
