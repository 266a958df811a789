# ruff: noqa: RUF001  (other scripts are what is tested)
import random
from datetime import date, timedelta
from decimal import Decimal

import pytest
from babel.dates import format_date
from babel.numbers import format_decimal

from viscot.pipelines.documents.extraction.schema import parse
from viscot.pipelines.documents.extraction.values import Conventions, Value, convert, places

NUMBER, INTEGER, BOOLEAN, STRING = (
    parse({"type": kind}) for kind in ("number", "integer", "boolean", "string")
)
DATE, TIME, MOMENT, EMAIL, URI = (
    parse({"type": "string", "format": form})
    for form in ("date", "time", "date-time", "email", "uri")
)


def read(text, leaf, *others):
    return convert(text, leaf, Conventions.of([text, *others]))


def printed(line, leaf):
    return [line[start:end] for start, end in places(line, leaf)]


@pytest.mark.parametrize(
    ("number", "spellings"),
    [
        (1234.57, ["1.234,57", "1,234.57", "1234,57 €", "EUR 1.234,57", "$1,234.57", "1'234.57"]),
        (1234.57, [f"1{space}234,57" for space in " \xa0\u202f\u2009\u2007"]),
        (1234.57, ["1’234.57", "١٬٢٣٤٫٥٧", "१,२३४.५७", "１，２３４．５７", "Total: 1,234.57"]),
        (123456, ["1,23,456.00", "123 456", "Rs.123456", "123.456,-"]),
        (12, ["12,-", "Fr. 12.–", "12,-- €", "12 pcs", "12x", "x12", "012", "+12", "合計12円"]),
        (-45, ["(45.00)", "45.00-", "-45", "\u221245", "-$45", "$-45", "($45)", "(45,00 €)"]),
        (-45, ["RM-45.00", "-RM45.00", "-€ 45,00", "EUR -45", "45,00- €", "$(45.00)", "-45,-"]),
        (19, ["19 %", "19%", "(19%)", "19,00 %"]),
        (3, ["3 m²", "3 m2", "3m", "3 km/h"]),
        (9, ["RM9.00", "RM9", "9.00SR", "TOTAL9.00", "Total - 9.00", "-----9.00", "....9.00"]),
        (2.77, ["2,7700"]),
        (0.125, ["0.125", "0,125", ".125", "$.125"]),
        (1_200_000, ["1.2 million", "1,2 Mio. €", "$1.2m", "120万円", "1,2 millones", "1.200.000"]),
    ],
)
def test_a_number_is_read_however_it_is_written(number, spellings):
    for text in spellings:
        assert convert(text, NUMBER, Conventions()) == Value(number), text
        [place] = printed(text, NUMBER)[:1] if text != "123 456" else [text]
        assert convert(place, NUMBER, Conventions()) == Value(number), text


@pytest.mark.parametrize(
    "text",
    ["", "none", "INV-20931", "03.04.2026", "12:30", "1.2.3", "1,23,4", "5 or 6", "9" * 5000,
     "12 Baker Street", "2 189.00 378.00", "A4", "²"],
)  # fmt: skip
def test_what_is_not_one_number_gives_none(text):
    assert read(text, NUMBER) is None


def test_an_integer_has_no_fraction():
    assert repr(read("400,00", INTEGER).value) == "400"
    assert read("2,5", INTEGER) is None
    assert read("1.234", INTEGER, "9.50") is None
    assert read("1" * 30, INTEGER) == Value(int("1" * 30))
    assert printed("2,5 kg 400,00", INTEGER) == ["400,00"]


@pytest.mark.parametrize(
    ("text", "others", "expected"),
    [
        ("1.234", ["Summe 19,90"], Value(1234)),
        ("1.234", ["2,5 kg"], Value(1234)),
        ("1.234", ["Total 19.90"], Value(1.234)),
        ("1,234", ["19,90"], Value(1.234)),
        ("1,234", ["19.90"], Value(1234)),
        ("25.000", ["Rp 1.250.000"], Value(25000)),
        ("1.234", ["Version 2.1", "19,90", "5,00"], Value(1234)),
        ("1.234", [], Value(1234, False)),
        ("1,234", [], Value(1234, False)),
        ("1.234", ["03.04.2026", "www.example.com/1.50", "+33.1.23.45.67.89"], Value(1234, False)),
        ("1.234", ["3.1 Scope"], Value(1.234, False)),
        ("1.234", ["19,90", "5,00", "7.50"], Value(1234, False)),
        ("19.90", ["5,00", "6,00"], Value(19.9)),
        ("30 min", [], Value(30, False)),
        ("5 tys. zł", [], Value(5000, False)),
        ("(3)", [], Value(-3, False)),
        ("2 189.00", [], Value(2189, False)),
        ("2 billion", [], Value(2e9)),
        ("1,5 billion", [], Value(1.5e9, False)),
    ],
)
def test_the_other_amounts_decide_the_decimal_mark(text, others, expected):
    assert read(text, NUMBER, *others) == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("2 189.00 378.00", ["2", "189.00", "378.00"]),
        ("Drill 2 189,00 378,00", ["2", "189,00", "378,00"]),
        ("Total 1 234,57 €", ["1 234,57"]),
        ("1 234 567,89", ["1 234 567,89"]),
        ("3 1\u202f234,57 9,00", ["3", "1\u202f234,57", "9,00"]),
        ("3 1 000,00", ["3", "1 000,00"]),
        ("20 % 1 234,57", ["20", "1", "1 234,57", "234,57"]),
        ("INV-20931 of 03/04/2026 at 12:30: 45.00", ["45.00"]),
        ("3. März 2026 7,00", ["7,00"]),
        ("Tel. +49 30 1234567, (555) 123-4567, 030 / 123 456 78, 555-123-4567", []),
        ("01 23 45 67 89 or 07-355 2616", []),
        ("GB29 NWBK 6016 1331 9268 19", []),
        ("a1@b2.com 2026/0042 AB12CD 123456-K DE123456789", []),
        ("2x3.50 = 7.00", ["2", "3.50", "7.00"]),
        ("Discount -5.00 (4.00) 3.00-", ["-5.00", "(4.00)", "3.00-"]),
        ("5.00-10.00", ["5.00", "10.00"]),
        ("2 Bio Eier, 30 min. 5 Mio. €", ["2", "30", "5 Mio"]),
        ("Bolts 2 set 10", ["2", "10"]),
        ("2019-2020 1500 3", ["1500", "3"]),
        ("\u200f\u200f12.50 \u200f7", ["12.50", "7"]),
        ("It cost 5, then 6.", ["5", "6"]),
    ],
)
def test_a_lines_numbers_are_told_from_its_other_digits(line, expected):
    assert printed(line, NUMBER) == expected


@pytest.mark.parametrize(
    "text",
    ["2026-04-03", "2026/4/3", "03.04.2026", "3.4.26", "3. 4. 2026", "2026. 04. 03.", "20260403",
     "3. April 2026", "3 avril 2026", "3 de abril de 2026", "03-APR-26", "03APR2026", "3 Apr '26",
     "April 3rd, 2026", "Apr. 3, 26", "Friday, the 3rd of April 2026", "3 апреля 2026 г.",
     "2026年4月3日", "2026년 4월 3일", "ngày 3 tháng 4 năm 2026", "2026. április 3.", "٢٠٢٦/٤/٣",
     "3 KWIETNIA 2026", "3 เมษายน 2569", "2026-04-03T14:30:00Z", "03.04.202614:30",
     "3 d’abril de 2026"],
)  # fmt: skip
def test_a_date_is_read_however_it_is_written(text):
    assert read(text, DATE) == Value("2026-04-03")


@pytest.mark.parametrize(
    "text",
    ["March 2026", "3 March", "2026", "today", "31.02.2026", "13/13/2026", "1.234,57", "12:30",
     "10.1.12.13", "INV-12-03-26", "3 boxes 2026", "1.3.2026 - 31.3.2026", "8年4月3日"],
)  # fmt: skip
def test_no_part_of_a_date_is_invented(text):
    assert read(text, DATE) is None


@pytest.mark.parametrize(
    ("text", "others", "day", "is_sure"),
    [
        ("03/04/2026", ["Due 14/03/2026"], "2026-04-03", True),
        ("03/04/2026", ["Due 03/14/26"], "2026-03-04", True),
        ("03/04/2026", ["19,90 €"], "2026-04-03", True),
        ("03/04/2026", ["1er avril 2026"], "2026-04-03", True),
        ("03/04/2026", ["19,90", "03/14/2026"], "2026-03-04", True),
        ("03/04/2026", [], "2026-04-03", False),
        ("03/04/2026", ["$19.90"], "2026-03-04", False),
        ("03/04/2026", ["March 9, 2026"], "2026-03-04", False),
        ("03/04/2026", ["14/03/2026", "03/15/2026"], "2026-04-03", False),
        ("03.04.2026", ["03/14/2026"], "2026-04-03", True),
        ("04/04/2026", [], "2026-04-04", True),
        ("03/14/2026", ["15/03/2026"], "2026-03-14", True),
        ("26/04/03", ["2026/04/20"], "2026-04-03", False),
        ("25/12/99", [], "1999-12-25", True),
        ("3 Mai 26", [], "2026-05-03", True),
        ("25/12/20188:13:39PM", [], "2018-12-25", True),
        ("3 Marz 2026", [], "2026-03-03", True),
    ],
)
def test_the_other_dates_decide_the_order(text, others, day, is_sure):
    assert read(text, DATE, *others) == Value(day, is_sure)


@pytest.mark.parametrize(
    ("leaf", "text", "expected"),
    [
        (TIME, "14:30", Value("14:30:00")),
        (TIME, "2:30:05 p.m.", Value("14:30:05")),
        (TIME, "12 AM", Value("00:00:00")),
        (TIME, "14h30", Value("14:30:00")),
        (TIME, "14.30", Value("14:30:00")),
        (TIME, "午後2時30分", Value("14:30:00")),
        (TIME, "14:30 GMT-5", Value("14:30:00-05:00")),
        (TIME, "25:30", None),
        (TIME, "09:00-12:00", None),
        (MOMENT, "2026-04-03T14:30:00.5+02:00", Value("2026-04-03T14:30:00.500000+02:00")),
        (MOMENT, "3. April 2026 um 14.30 Uhr", Value("2026-04-03T14:30:00")),
        (MOMENT, "03.04.2026", Value("2026-04-03T00:00:00", False)),
        (MOMENT, "14:30", None),
        (EMAIL, "Mail: Ann.Lee@example.co.uk.", Value("Ann.Lee@example.co.uk")),
        (EMAIL, "example.com", None),
        (URI, "(www.example.com/a?b=1)", Value("https://www.example.com/a?b=1")),
        (URI, "ann.de@example.com", None),
        (BOOLEAN, " Yes. ", Value(True)),
        (BOOLEAN, "FALSE", Value(False)),
        (BOOLEAN, "No. 5", None),
        (STRING, "  ００１ Straße ", Value("００１ Straße")),
        (STRING, " ", None),
    ],
)
def test_each_format_has_its_standard_spelling(leaf, text, expected):
    assert read(text, leaf) == expected


@pytest.mark.parametrize(
    ("leaf", "line", "expected"),
    [
        (DATE, "01.03.2026-31.03.2026", ["01.03.2026", "31.03.2026"]),
        (DATE, "01-03-2026-31-03-2026", ["01-03-2026", "31-03-2026"]),
        (DATE, "No. 5 March 13, 2026 to 2 May 2026", ["March 13, 2026", "2 May 2026"]),
        (DATE, "2 Mars 12.50", []),
        (TIME, "09:00-12:00 for 14.30", ["09:00", "12:00"]),
        (MOMENT, "In 3.4.2026, 09:00 out 4.4.2026", ["3.4.2026, 09:00", "4.4.2026"]),
        (EMAIL, "a@example.com, b@example.org", ["a@example.com", "b@example.org"]),
        (URI, "See example.de or http://example.com/a.", ["example.de", "http://example.com/a"]),
        (STRING, "12 May 2026", []),
    ],
)
def test_places_are_those_of_the_leafs_format(leaf, line, expected):
    assert printed(line, leaf) == expected


@pytest.mark.parametrize(
    ("schema", "text", "expected"),
    [
        ({"enum": ["payé", "credit_card"]}, "PAYE", Value("payé")),
        ({"enum": ["payé", "credit_card"]}, "Credit Card", Value("credit_card")),
        ({"enum": ["paid"]}, "unpaid", None),
        ({"enum": ["A+", "A-"]}, "a-", Value("A-")),
        ({"enum": ["EUR", "USD"]}, "€", Value("EUR")),
        ({"enum": ["eur", "usd"]}, "$", Value("usd")),
        ({"enum": ["CAD", "USD"]}, "$", Value("USD", False)),
        ({"enum": ["EUR", "USD"]}, "£", None),
        ({"enum": [7, 19]}, "19,00 %", Value(19)),
        ({"enum": [7, 19]}, "16 %", None),
        ({"enum": [1, "many"]}, "1", Value(1)),
        ({"type": "number", "minimum": 0}, "-5", None),
        ({"type": "number", "maximum": 100}, "1.234", Value(1.234, False)),
        ({"type": "number", "multipleOf": 0.01}, "19.99", Value(19.99)),
        ({"pattern": r"^\p{Lu}+-\d+$"}, "É-12", Value("É-12")),
        ({"pattern": r"^\d+$"}, "A12", None),
        ({"pattern": r"^(a+)+\1$"}, "a" * 80 + "!", None),
        ({"maxLength": 3}, "four", None),
    ],
)
def test_a_value_keeps_to_its_enum_pattern_and_bounds(schema, text, expected):
    assert read(text, parse({"properties": {"a": schema}}).members["a"]) == expected


LOCALES = (
    "ar_EG bg bn ca cs da de de_AT de_CH el en_GB en_IN en_US en_ZA es es_MX et fa fi fr fr_CA he "
    "hi hr hu id it ja ko lt lv mr ms nb nl pl pt pt_PT ro ru sk sl sr sv sw ta th tr uk vi zh"
)


@pytest.mark.parametrize("locale", LOCALES.split())
def test_what_a_locale_writes_is_read_back_or_doubted(locale):
    chance = random.Random(locale)
    sure = 0
    for month in range(1, 13):
        number = Decimal(chance.randrange(-(10**9), 10**9)) / 10 ** chance.choice([0, 2, 3, 6])
        texts = [
            format_decimal(n, locale=locale, decimal_quantization=False, numbering_system="default")
            for n in (number, Decimal("1234.56"))
        ]
        assert read(texts[0], NUMBER, texts[1]) == Value(float(number)), texts
        day = date(chance.randrange(1990, 2040), month, 1) + timedelta(chance.randrange(28))
        for length in ("medium", "long"):
            value = read(text := format_date(day, length, locale), DATE)
            assert value, text
            assert value.value == day.isoformat() or not value.is_sure, text
            sure += value.is_sure
    assert sure >= 16


@pytest.mark.parametrize(("line", "value"), [("Balance: - 45,00", -45), ("Balance: 45,00 -", 45)])
def test_a_dash_that_may_be_a_minus_leaves_the_number_unsure(line, value):
    [text] = printed(line, NUMBER)

    assert read(text, NUMBER) == Value(value, is_sure=False)
