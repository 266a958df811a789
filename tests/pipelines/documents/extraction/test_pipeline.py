"""Fields outside arrays, through the whole pipeline."""

from dataclasses import replace

import pytest

from support.extracting import TypedFile, form, knowing
from support.reading import LETTER, LINE, typed
from support.searching import Library, Scan, filler
from viscot.models.errors import InputError
from viscot.pipelines.documents.extraction.offers import offers
from viscot.pipelines.documents.extraction.pipeline import extract
from viscot.pipelines.documents.extraction.proofreading import COPY
from viscot.pipelines.documents.extraction.results import Extraction
from viscot.pipelines.documents.extraction.schema import parse
from viscot.pipelines.documents.extraction.values import Conventions
from viscot.pipelines.documents.extraction.wanted import Wanted
from viscot.pipelines.events import Progress, result_of
from viscot.pipelines.grounding.page_text import MOST_CHARACTERS
from viscot.pipelines.grounding.readings import Said
from viscot.pipelines.pages.words import Layout
from viscot.pipelines.visual_cot import VisionModel

DATE = {"type": "string", "format": "date"}
LEASE = """Mietvertrag

Vermieter:  Hof am See GmbH
Beginn:  03.04.2026
Miete:  1.234,57 €
Kaution:  2.400,00 €
Zimmer:  3
"""
GERMAN = {"vermieter": "landlord", "beginn": "start date", "miete": "rent", "kaution": "deposit"}


async def extracted(engine, schema, *pages, **synonyms) -> Extraction:
    file = TypedFile(*pages, **synonyms)
    events = extract(VisionModel.of(engine), file.document, parse(schema), file.desk)
    return await result_of(events, Extraction)


async def test_english_names_find_german_labels_and_values_are_converted():
    engine = knowing(rent="1.234,57", start_date="03.04.2026", landlord="Hof am See GmbH")
    schema = form(rent="number", startDate=DATE, landlord="string")

    got = await extracted(engine, schema, LEASE, **GERMAN)

    assert got.data == {"rent": 1234.57, "startDate": "2026-04-03", "landlord": "Hof am See GmbH"}
    assert {field.status for field in got.fields.values()} == {"verified"}
    (proof,) = got.fields["/rent"].evidence
    assert proof.text.startswith("1.234,57")
    assert (proof.box.x0, proof.box.y0) == (8 * LETTER, 4 * LINE)


async def test_each_field_has_its_own_page():
    pages = "Dear reader\nKind regards", "Account\nIBAN: GB29 NWBK 6016 1331", "Sums\nFee:  45.00"
    engine = knowing(iban="GB29 NWBK 6016 1331", fee="45.00")

    got = await extracted(engine, form(iban="string", fee="number"), *pages)

    assert got.data == {"iban": "GB29 NWBK 6016 1331", "fee": 45}
    assert [field.evidence[0].page for field in got.fields.values()] == [2, 3]


@pytest.mark.parametrize("leaf", ["string", "number", DATE, {"type": "string", "format": "email"}])
async def test_what_is_absent_is_null_even_if_required(leaf):
    got = await extracted(knowing(), form(["warranty"], warranty=leaf), LEASE, **GERMAN)

    assert got.data == {"warranty": None}
    assert (got.fields["/warranty"].status, got.fields["/warranty"].evidence) == ("not_found", ())


async def test_a_value_that_the_model_invents_is_never_given():
    got = await extracted(knowing(rent="999.00"), form(rent="number"), LEASE, **GERMAN)

    assert (got.data["rent"], got.fields["/rent"].status) == (1234.57, "unverified")


async def test_the_description_finds_the_label_and_reaches_the_model():
    engine, leaf = knowing(x="2.400,00"), {"type": "number", "description": "deposit"}

    got = await extracted(engine, form(x=leaf), LEASE, **GERMAN)

    assert got.data == {"x": 2400}
    assert "(deposit)" in engine.calls[0].text


async def test_a_heading_says_whose_a_plain_label_is():
    page = "Landlord\nName:  Ada Byron\nPhone:  555 0101\n\nTenant\nName:  Omar Reyes\n"
    schema = form(tenant=form(name="string"), landlord=form(name="string"))

    got = await extracted(
        knowing(tenant_name="Omar Reyes", landlord_name="Ada Byron"), schema, page
    )

    assert got.data == {"tenant": {"name": "Omar Reyes"}, "landlord": {"name": "Ada Byron"}}


@pytest.mark.parametrize(
    ("other", "value", "status"),
    [
        ("Signed: 14/03/2026", "2026-04-03", "verified"),
        ("Signed: 03/14/2026", "2026-03-04", "verified"),
        ("Signed: today", None, "unverified"),
    ],
)
async def test_another_page_decides_how_a_date_is_read(other, value, status):
    engine = knowing(start_date="03/04/2026")

    got = await extracted(engine, form(start_date=DATE), "Lease\nStart date: 03/04/2026", other)

    assert got.fields["/start_date"].status == status
    assert got.data["start_date"] in ([value] if value else ["2026-04-03", "2026-03-04"])


async def test_letters_that_the_model_reads_otherwise_than_ocr_are_not_verified():
    engine = knowing(landlord="Hof am See GmbH", copied="Hof am Lee GmbH")

    got = await extracted(engine, form(landlord="string"), LEASE, **GERMAN)

    assert (got.data["landlord"], got.fields["/landlord"].status) == (
        "Hof am See GmbH",
        "unverified",
    )


async def test_a_choice_that_is_not_printed_is_the_models_and_unverified():
    schema = form(kind={"enum": ["lease", "letter"]})

    got = await extracted(knowing(written='{"kind": "lease"}'), schema, LEASE)

    assert (got.data, got.fields["/kind"].status) == ({"kind": "lease"}, "unverified")


async def test_a_choice_outside_the_enum_is_not_given():
    schema = form(kind={"enum": ["lease", "letter"]})

    got = await extracted(knowing(written='{"kind": "poem"}'), schema, LEASE)

    assert got.data == {"kind": None}


async def test_fields_of_one_page_share_their_prompts_start():
    engine = knowing(rent="1.234,57", deposit="2.400,00")

    await extracted(engine, form(rent="number", deposit="number"), LEASE, **GERMAN)

    assert len({call.text.partition("What is")[0] for call in engine.calls}) == 1


async def test_the_model_is_given_the_part_of_a_long_page_that_has_the_value():
    page = "Some words that only fill the page\n" * 150 + "Rent:  45.00"
    engine = knowing(rent="45.00")

    got = await extracted(engine, form(rent="number"), page)

    assert got.data == {"rent": 45}
    assert "Rent: 45.00" in engine.calls[0].text
    assert len(engine.calls[0].text) < MOST_CHARACTERS + 200


async def test_progress_counts_pages_and_then_fields():
    file, root = TypedFile(LEASE, LEASE), parse(form(a="number", b="number"))

    events = [e async for e in extract(VisionModel.of(knowing()), file.document, root, file.desk)]

    assert events[:-1] == [Progress(s, n, 2) for s in ("reading", "fields") for n in (1, 2)]


async def test_a_schema_of_one_value_may_have_a_blank_description():
    got = await extracted(knowing(), {"type": "number", "description": " "}, LEASE)

    assert got.data is None


@pytest.mark.parametrize(
    ("copied", "status"),
    [("Hof am Seen", "unverified"), ("Ahof am See", "unverified"), (": Hofam See,", "verified")],
)
async def test_a_letter_that_ocr_lost_counts_and_a_space_does_not(copied, status):
    engine = knowing(landlord="Hof am See", copied=copied)

    got = await extracted(engine, form(landlord="string"), "Lease\n\nLandlord:  Hof am See")

    assert got.fields["/landlord"].status == status


async def test_an_engine_that_refuses_the_close_ups_leaves_the_value_unverified():
    engine = knowing(landlord="Hof am See GmbH")
    answering = engine.script

    def script(call):
        if COPY in call.text:
            raise InputError("The prompt is too long.")
        return answering(call)

    engine.script = script
    got = await extracted(engine, form(landlord="string"), LEASE, **GERMAN)

    assert (got.data["landlord"], got.fields["/landlord"].status) == (
        "Hof am See GmbH",
        "unverified",
    )


async def test_a_summary_that_is_too_long_to_give_is_warned_of():
    engine = knowing('{"summary": "' + "word " * 300 + '"}')

    got = await extracted(engine, form(summary="string"), LEASE)

    assert [warning.code for warning in got.warnings] == ["answer_cut_short"]


async def with_damage(*damaged):
    file, model = TypedFile("Cover", "Sums\nFee:  45.00"), VisionModel.of(knowing(fee="45.00"))

    def draw(number):
        if number in damaged:
            raise InputError("It is damaged.")
        return file.document.draw(number)

    document = replace(file.document, draw=draw)
    events = extract(model, document, parse(form(fee="number")), file.desk)
    return await result_of(events, Extraction)


async def test_a_damaged_page_is_left_out_with_a_warning():
    got = await with_damage(1)

    assert got.data == {"fee": 45}
    assert [warning.code for warning in got.warnings] == ["pages_unreadable"]


async def test_a_file_of_damaged_pages_alone_is_refused():
    with pytest.raises(InputError, match="damaged"):
        await with_damage(1, 2)


async def test_a_field_is_not_absent_until_the_pages_that_the_search_left_are_read():
    file = Library("The deposit is named later", *filler(7), Scan("Sums\nDeposit:  45.00"))
    model, root = VisionModel.of(knowing(deposit="45.00")), parse(form(deposit="number"))

    got = await result_of(extract(model, file.document, root, file.desk), Extraction)

    assert (got.data, got.warnings) == ({"deposit": 45}, ())


def test_an_endless_line_offers_only_as_much_as_the_model_is_given():
    layout, wanted = Layout(typed("words 1.5 " * 600)), Wanted(parse({"type": "number"}))

    assert len(offers(layout, wanted, Said("", 0), Conventions())) == MOST_CHARACTERS // 10


@pytest.mark.parametrize("printed", ["-45,00", "- 45,00", "\u2013 45,00 €", "(45,00)", "△45,00"])
async def test_a_minus_is_never_lost(printed):
    page = f"Statement\nFee:  3,50\nBalance:  {printed}"

    got = await extracted(knowing(balance="45,00"), form(balance="number"), page)

    assert got.data == {"balance": -45}


async def test_a_date_that_is_plainly_one_field_is_not_given_as_another_too():
    engine = knowing(start_date="03.04.2026", end_date="03.04.2026")

    got = await extracted(engine, form(end_date=DATE, start_date=DATE), LEASE, **GERMAN)

    assert got.data == {"end_date": None, "start_date": "2026-04-03"}
