"""Typed fields from an image or a PDF, with their statuses. Needs a running `viscot serve`."""

from pydantic import BaseModel, Field

from viscot.clients import Client, extraction_of


class Notice(BaseModel):
    booking_number: str | None
    price: float | None = Field(description="Of one ticket")


with Client() as client:
    notice = client.extract("examples/notice.png", Notice)
    print(notice)
    for pointer, field in extraction_of(notice).fields.items():
        print(pointer, field.status, [(each.page, each.box) for each in field.evidence])
