"""An answer's status and evidence: where the page prints it, and how sure that is."""

from .decision import Decision
from .inquiry import Inquiry
from .needs import Need
from .results import Evidence
