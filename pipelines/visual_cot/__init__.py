"""Visual CoT (Shao et al., 2024): locate the region that matters, cut it out, and answer."""

from .aids import NO_AIDS, Aids
from .box_requests import asks_for_box, converse
from .model import VisionModel
from .options import Options
from .pipeline import answer, ask, locate
from .plan import resolve
from .results import Answer, Location, Step, Timings
from .sampler import Sampler
