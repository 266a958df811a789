import pytest

from viscot.pipelines.documents.search.index import Index
from viscot.pipelines.documents.search.terms import PASSAGE, passages, terms_of

PAGES = {
    "How much was repurchased in FY2021?": "We repurchase shares. Fiscal 2021",
    "Was 1234.50 paid?": "Betrag 1.234,50",
    "Quelle est l'echeance ?": "ÉCHÉANCE : 3 mai",
    "Wie heißt die Strasse?": "Lange Straße",
    "Какова стоимость доставки?": "Доставка и её стоимости",
    "ποιο είναι το σύνολο": "ΣΎΝΟΛΟ 12",
    "总金额是多少": "本次总金额为一百元",
    "合計はいくらですか": "ご請求の合計です",
    "배송비는 얼마인가요": "배송비 3000원",
    "ค่าขนส่งเท่าไร": "รวมค่าขนส่งแล้ว",
    "कुल राशि क्या है": "कुल राशि 500",
    "ما هو المبلغ": "المبلغ الإجمالي",
    "Which office?": "The oﬃce",
}


def test_words_are_found_in_any_script_and_spelling():
    index = Index()
    for number, text in enumerate(PAGES.values(), 1):
        index.put(number, text)
    scores = [index.pages(terms_of(query)) for query in PAGES]
    assert [max(each, key=each.get) for each in scores] == list(range(1, len(PAGES) + 1))


def test_the_query_languages_own_words_are_plain_text():
    index = Index()
    index.put(1, "near and not far")
    assert list(index.pages(terms_of('NEAR("far" NOT words:*) ^ \0 \ud800'))) == [1]


def test_a_page_that_is_put_again_loses_its_old_text():
    index = Index()
    index.put(1, "rivers\n" * 500)
    index.put(1, "hills")
    assert (index.pages(["rivers"]), index.text(1)) == ({}, "hills")


@pytest.mark.parametrize("text", ["some words of a line\n" * 70, "word " * 900, "字" * 3000, ""])
def test_passages_are_short_and_lose_nothing(text):
    parts = list(passages(text))
    assert "".join("".join(parts).split()) == "".join(text.split())
    assert all(PASSAGE / 3 < len(part) < 1.5 * PASSAGE for part in parts)
