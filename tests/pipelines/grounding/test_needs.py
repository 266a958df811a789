import pytest

from support.reading import typed
from viscot.pipelines.grounding import Need
from viscot.pipelines.pages.words import Layout


def need(question, page=""):
    return Need.of(question, Layout(typed(page)))


@pytest.mark.parametrize(
    ("question", "way"),
    [
        ("What is the invoice number?", "printed"),
        ("Can you tell me the sender's name?", "printed"),
        ("Can I have the invoice number?", "printed"),
        ("What is the tax? Write no more than the value.", "printed"),
        ("Wie lautet die Rechnungsnummer?", "printed"),
        ("What is in the lower left corner?", "printed"),
        ("How many guests are there?", "counted"),
        ("What is the sum of the two fees?", "worked_out"),
        ("Which shop has the cheaper kettle?", "worked_out"),
        ("Is it signed?", "worked_out"),
        ("What colour is the stamp?", "seen"),
        ("Describe this picture.", "seen"),
    ],
)
def test_a_question_says_whether_its_answer_is_printed(question, way):
    assert need(question).way == way


def test_a_word_that_the_page_prints_is_a_label():
    assert need("What is the colour?", "Colour: Teal").way == "printed"
    assert need("What is the average speed?", "Average speed  41 km/h").way == "printed"


@pytest.mark.parametrize(
    ("question", "kind"),
    [
        ("What is the email address?", "email"),
        ("What is the IP address?", None),
        ("What is the price of the phone?", "amount"),
        ("When is it due?", "moment"),
        ("What is the total weight?", None),
        ("What is the total amount due?", "amount"),
        ("Who is the email from?", "name"),
        ("What is the total? Answer with the number only.", "amount"),
        ("Here is a letter. What is its date? Give no address.", "date"),
        ("What is the company's address?", "address"),
        ("What is the title on this date stamp?", "name"),
    ],
)
def test_a_question_says_what_kind_of_value_it_wants(question, kind):
    assert need(question).kind == kind


@pytest.mark.parametrize(
    ("question", "subjects"),
    [
        ("What are the prices of the lamp and the chair?", ["lamp prices", "chair prices"]),
        ("What is the date and the total?", ["date", "total"]),
        ("What is the date, and who signed it?", ["date", "signed"]),
        ("What is the fee of Smith and Sons?", ["fee smith sons"]),
        ("What are the terms and conditions?", ["conditions terms"]),
    ],
)
def test_a_question_for_several_things_has_a_part_for_each(question, subjects):
    layout = Layout(typed("Terms & conditions: none"))
    parts = Need.of(question, layout).parts(layout)
    assert [" ".join(sorted(part.subject)) for part in parts] == subjects


@pytest.mark.parametrize(
    ("question", "missing"),
    [
        ("What is the grand total?", []),
        ("Who is the vendor?", []),
        ("Where is the shop located?", []),
        ("What is the total discount?", ["discount"]),
        ("What is the customer's address?", ["customer"]),
        ("What is the invoice address?", ["invoice"]),
        ("Who is the supplier?", ["supplier"]),
        ("What is the amount due?", ["due"]),
        ("Where was it issued?", ["issued"]),
        ("Who was it issued to?", ["issued"]),
    ],
)
def test_a_page_need_not_name_its_own_total_or_issuer(question, missing):
    layout = Layout(typed("Acme Ltd\n12 Quay Road, Leeds 41022\nTotal  44.00"))
    assert Need.of(question, layout).missing_from(layout) == missing
