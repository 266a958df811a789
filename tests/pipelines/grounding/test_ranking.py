"""What a page's layout takes for the answer, with no word from the model."""

import pytest

from support.reading import typed
from viscot.pipelines.grounding import Need
from viscot.pipelines.grounding.ranking import by_layout
from viscot.pipelines.grounding.readings import Said
from viscot.pipelines.grounding.weights import fitted
from viscot.pipelines.pages.words import Layout

BILL = """Welcome aboard
Copy for your records
Harbour Lights Chandlery Ltd
Reg 40213877
12 Quay Road,
Leeds 41022
Inv No  CS-20931
Order No  77-104
Rope  18.00
Paint  23.53
Subtotal  41.53
Total tax  2.49
Total  44.02
Rounded to  44.00
Cash  50.00
Change  6.00
"""


def first(question, page=BILL):
    layout = Layout(typed(page))
    return by_layout(layout, Need.of(question, layout), fitted().layout)[0].span.text


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How much did the customer spend?", "44.00"),
        ("What is the total tax?", "2.49"),
        ("What is the subtotal?", "41.53"),
        ("What is the price of the rope?", "18.00"),
        ("What is the invoice number?", "CS-20931"),
        ("Who is the seller?", "Harbour Lights Chandlery Ltd"),
        ("What is the store's address?", "12 Quay Road, Leeds 41022"),
    ],
)
def test_it_puts_the_answer_first(question, answer):
    assert first(question) == answer


def test_a_total_gives_way_to_a_larger_one_below_it():
    page = "Rope  18.00\nTotal  18.00\nFreight  7.50\nTotal with freight  25.50"
    assert first("What is the total?", page) == "25.50"


@pytest.mark.parametrize("part", ["Total savings", "Total tax"])
def test_the_total_of_a_small_part_is_not_the_pages(part):
    page = f"Milk  4.10\nBread  3.00\nCheese  6.50\nBalance  12.40\n{part}  1.20"
    assert first("What is the total?", page) == "12.40"
    assert first(f"What is the {part.lower()}?", page) == "1.20"


@pytest.mark.parametrize("label", ["Total", "Invoice total", "Total in EUR"])
def test_a_total_may_be_less_than_what_a_voucher_paid_for(label):
    page = f"Rope  18.00\nPaint  23.53\nVoucher  40.00\n{label}  1.53"
    assert first("What is the total?", page) == "1.53"


def test_a_firms_whole_name_does_not_continue_the_line_above():
    page = "Notice Of Renewal\nYour cover ends soon.\nYours truly,\nNorvale Mutual Ltd"
    assert first("Which company insures me?", page) == "Norvale Mutual Ltd"


def test_what_is_due_is_not_the_total():
    page = "Total  500.00\nDeposit  200.00\nAmount due  300.00"
    assert first("What is the amount due?", page) == "300.00"


def test_a_street_may_have_a_firms_word_in_its_name():
    page = "Acme Ltd\nUnit 4, Park Trading Estate,\nLeeds 41022"
    assert first("What is the address?", page) == "Unit 4, Park Trading Estate, Leeds 41022"


@pytest.mark.parametrize("street", ["Unit No: 4, Mill Lane,", "LOT NO.:B2.104A,MILL LANE,"])
def test_a_houses_number_may_follow_a_colon(street):
    page = f"Acme Ltd\n{street}\nLeeds 41022\nTill No: 4"
    assert first("What is the address?", page) == f"{street} Leeds 41022"


def test_a_figure_too_large_for_a_float_is_only_a_rival():
    assert first("What is the total?", f"Key  ${'9' * 400}\nTotal  4.50\nCash  4.50") == "4.50"


@pytest.mark.parametrize(
    ("question", "reply", "bare"),
    [
        ("What is the fee on the bill?", "The fee on this bill is 12.50", "12.50"),
        ("Which company sent it?", 'The company is "Acme Ltd."', "Acme Ltd"),
        ("What is the status?", "The status is not approved", "The status is not approved"),
        ("What is the slogan?", "The sky is the limit", "The sky is the limit"),
    ],
)
def test_a_reading_loses_only_the_questions_own_words(question, reply, bare):
    assert Said(reply).bare(question).text == bare
