"""Words and values, drawn from the vocabulary in one country's language and formats."""

import random
import re
import string
import tomllib
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from babel.dates import format_date
from babel.numbers import format_currency, format_decimal

VOCABULARY = tomllib.loads(Path(__file__).with_name("vocabulary.toml").read_text(encoding="utf-8"))
KINDS, FIELDS, NAMES = (VOCABULARY[part] for part in ("kinds", "fields", "names"))
IDS = "999999|99999999|9999|??-99999|YEAR-9999|YEAR/999|??YEAR9999|?99999|???-YEAR-999|99-9999-?"


@dataclass(frozen=True)
class Fact:
    text: str  # as printed
    value: str | float | date


def plain(text: str) -> Fact:
    return Fact(text, text)


class Chance(random.Random):
    def __init__(self, seed: str) -> None:
        super().__init__(seed)
        self.locale = self.choice(list(VOCABULARY["countries"]))
        self.country = VOCABULARY["countries"][self.locale]
        self.today = date(2019, 1, 1) + timedelta(self.randrange(2800))
        numeric = {"en_US": "MM/dd/y", "de_DE": "dd.MM.y", "nl_NL": "dd-MM-y"}
        usual = numeric.get(self.locale, "dd/MM/y")
        self.dates = self.choice(["short", "medium", "long", "y-MM-dd", usual, usual, usual])
        self.money_style = self.pick("local|local|local|{} CODE|CODE {}|{}")

    def odds(self, probability: float) -> bool:
        return self.random() < probability

    def pick(self, choices: str) -> str:
        return self.choice(choices.split("|"))

    def wordings(self, key: str, part: str = "words") -> str:
        languages = VOCABULARY[part][key].split(";")
        wordings = languages[self.country["language"] if len(languages) > 1 else 0]
        if self.locale == "en_US":
            return re.sub(r"VAT (Reg. )?No.", "EIN", wordings).replace("VAT", "Sales tax")
        return wordings

    def word(self, key: str, part: str = "words") -> str:
        return self.pick(self.wordings(key, part))

    def code(self, patterns: str = IDS) -> str:
        signs = {"9": string.digits, "?": string.ascii_uppercase}
        drawn = "".join(self.choice(signs.get(sign, sign)) for sign in self.pick(patterns))
        return drawn.replace("YEAR", str(self.today.year))

    def person(self) -> str:
        return f"{self.word('first')} {self.word('last')}"

    def day(self, days: int) -> Fact:
        day = self.today + timedelta(days)
        style = "long" if self.odds(0.08) else self.dates
        return Fact(format_date(day, style, self.locale), day)

    def decimal(self, value: float, pattern: str = "#,##0.##") -> Fact:
        return Fact(format_decimal(value, pattern, self.locale), value)

    def money(self, value: float, is_bare: bool = False) -> Fact:
        value, currency = round(value, 2), self.country["currency"]
        bare = self.decimal(value, "#,##0.00")
        if is_bare:
            return bare
        if self.money_style == "local":
            return Fact(format_currency(value, currency, locale=self.locale), value)
        return Fact(self.money_style.format(bare.text).replace("CODE", currency), value)

    def fact(self, key: str) -> Fact:
        maker, *bounds = FIELDS[key][2].split()
        size = self.randint(*map(int, bounds)) if bounds else 0
        match maker:
            case "date":
                return self.day(size)
            case "money":
                return self.money(size + self.choice([0, 0, self.random()]))
            case "count":
                return self.decimal(size)
            case "weight":
                weight = self.decimal(round(self.uniform(1, 400), 1))
                return Fact(f"{weight.text} kg", weight.value)
            case "month":
                return plain(format_date(self.today, self.pick("LLLL y|MM/y"), self.locale))
            case "person":
                return plain(self.person())
            case "word":
                return plain(self.word(f"{key}_value"))
            case "digits":
                return plain(self.code("9999999999|999-99-9999|99 999999 999|99999999"))
        return plain(self.code())

    def filled(self, sentence: str) -> str:
        day, fee = self.day(self.randint(-300, -70)), self.money(self.randint(5, 60))
        return sentence.format(date=day.text, money=fee.text, id=self.code())
