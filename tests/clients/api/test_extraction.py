import gc
import pickle
import weakref
from datetime import date
from decimal import Decimal
from enum import Enum

import pytest
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, field_validator

from support.given_fields import doubted, giving, record
from support.pictures import noise
from viscot.clients import (
    AsyncClient,
    BadRequest,
    Extraction,
    InputError,
    InvalidExtraction,
    ProgressBody,
    extraction_of,
)

IMAGE = noise(64, 48)


class Unit(Enum):
    KG = "kg"
    PIECE = "piece"


class Item(BaseModel):
    amount: Decimal
    unit: Unit = Unit.PIECE


class Seller(BaseModel):
    name: str = Field(validation_alias=AliasChoices("Firma", "company"))


class Order(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)

    number: str = Field(alias="Order no.")
    day: date
    seller: Seller
    buyer: Seller | None
    note: str | None = "none given"
    items: list[Item]


DATA = {
    "Order no.": doubted("007"),
    "day": "2026-04-03",
    "seller": {"Firma": "Ann"},
    "items": [{"amount": 1234.57, "unit": "kg"}, {"amount": 0.1}],
}


def test_a_json_schema_gives_the_data_and_its_fields(client, monkeypatch):
    giving(monkeypatch, {"total": 9.5, "note": "<b>"})
    result = client.extract(IMAGE, record(total="number", note="string"))
    assert result.data == result.body["data"] == {"total": 9.5, "note": "<b>"}
    assert result.fields["/total"].evidence[0].box == (10, 20, 30, 40)
    assert "note: &lt;b&gt; (verified)" in result._repr_html_()


def test_a_class_gives_an_instance_that_leads_to_its_evidence(client, monkeypatch):
    giving(monkeypatch, DATA)
    order = client.extract(IMAGE, Order)
    assert type(order) is Order
    assert order.model_dump() == {
        "number": "007",
        "day": date(2026, 4, 3),
        "seller": {"name": "Ann"},
        "buyer": None,
        "note": None,
        "items": [
            {"amount": Decimal("1234.57"), "unit": Unit.KG},
            {"amount": Decimal("0.1"), "unit": Unit.PIECE},
        ],
    }
    fields = extraction_of(order).fields
    assert (fields["/Order no."].status, fields["/items/1/unit"].status) == (
        "unverified",
        "not_found",
    )
    with pytest.raises(InputError, match="A copy"):
        extraction_of(order.model_copy())


def test_the_reply_goes_with_its_instance(client, monkeypatch):
    giving(monkeypatch, DATA)
    result = weakref.ref(extraction_of(client.extract(IMAGE, Order)))
    gc.collect()
    assert result() is None


def test_a_required_field_that_is_not_found_raises_with_all_the_rest(client, monkeypatch):
    giving(monkeypatch, DATA | {"day": None, "items": [{"unit": "kg"}]})
    with pytest.raises(
        InvalidExtraction, match="/day was not found; /items/0/amount was"
    ) as caught:
        client.extract(IMAGE, Order)
    result = pickle.loads(pickle.dumps(caught.value)).result
    assert (result.data["Order no."], result.fields["/day"].status) == ("007", "not_found")


def test_a_validator_meets_no_null_and_its_refusal_keeps_the_result(client, monkeypatch):
    class Strict(BaseModel):
        name: str = ""
        count: int = Field(gt=5)
        stripped = field_validator("name", mode="before")(lambda name: name.strip())

    giving(monkeypatch, {"count": 3})
    with pytest.raises(InvalidExtraction, match="/count: Input should be greater") as caught:
        client.extract(IMAGE, Strict)
    assert caught.value.result.data == {"name": None, "count": 3}


def test_what_is_no_schema_is_refused(client):
    class Loose(BaseModel):
        anything: dict[str, int]

    with pytest.raises(TypeError, match="pydantic class"):
        client.extract(IMAGE, "schema.json")
    with pytest.raises(BadRequest, match="additionalProperties"):
        client.extract(IMAGE, Loose)


async def test_the_async_client_extracts_and_streams(server, monkeypatch):
    giving(monkeypatch, DATA)
    async with AsyncClient(server.url, api_key="key", trust_env=False) as client:
        order = await client.extract(IMAGE, Order, page=1)
        events = [event async for event in client.stream_extract(IMAGE, Order)]
    assert [type(event) for event in events] == [ProgressBody, Extraction]
    assert events[-1].instance(Order) == order
