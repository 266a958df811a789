"""An answer's status and evidence: where the page prints it, and how sure that is."""

from .results import Evidence
