"""A schema's fields, from a whole file."""

from collections.abc import Mapping

from ...pipelines.documents.extraction.results import Field
from ..schemas.extract import FieldBody
from .answer import evidence_body


def field_bodies(fields: Mapping[str, Field]) -> dict[str, FieldBody]:
    return {
        pointer: FieldBody(
            status=field.status,
            confidence=field.confidence,
            evidence=[evidence_body(each) for each in field.evidence],
        )
        for pointer, field in fields.items()
    }
