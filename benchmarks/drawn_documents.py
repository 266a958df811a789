"""Draws business documents as PDFs, each with a schema and its truth, to fit extraction on.

    python benchmarks/drawn_documents.py drawn --count 120 --seed 0

Whatever is regular here is learned as a law, so wording and layout are drawn block by block.
The words are in drawn_documents.toml. It needs `chromium` on PATH.
"""

import json
import random
import re
import shutil
import string
import tomllib
from dataclasses import dataclass
from datetime import date, timedelta
from html import escape
from pathlib import Path
from typing import Any

import click
import pypdfium2
from babel.dates import format_date
from babel.numbers import format_currency, format_decimal
from playwright.sync_api import sync_playwright

VOCABULARY = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
KINDS, FIELDS, NAMES = (VOCABULARY[part] for part in ("kinds", "fields", "names"))
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--no-proxy-server"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
FONTS = "Liberation Sans|Liberation Sans|Liberation Serif|DejaVu Sans Condensed|Liberation Mono"
IDS = "999999|99999999|9999|??-99999|YEAR-9999|YEAR/999|??YEAR9999|?99999|???-YEAR-999|99-9999-?"
PRICED = ("invoice", "credit_note", "quote", "purchase_order", "booking")
RULES = [
    "",
    ".items th {border-bottom: 1px solid}",
    ".items td, .items th {border: 1px solid #777}",
    ".items td {border-bottom: 1px solid #ccc} .items th {background: var(--ink); color: white}",
    ".items tr:nth-child(even) {background: #eee} .items th {background: #ddd}",
]
STYLE = """body {margin: 0} table {border-collapse: collapse; font: inherit}
td, th {padding: 1px 8px 1px 0; vertical-align: top; text-align: left} tr {break-inside: avoid}
body > * {margin: 0 0 var(--gap)} h1 {margin: 0 0 8px; color: var(--ink)}
.beside {display: flex; justify-content: space-between; gap: 28px; break-inside: avoid;
align-items: flex-start} .items {width: 100%} .items td, .items th {padding: var(--pad) 5px}
.right {text-align: right} td.right, .whole {white-space: nowrap} .small {font-size: 80%}
.boxed {border: 1px solid #888; padding: 6px}"""

Pair = tuple[str, str]


@dataclass(frozen=True)
class Fact:
    text: str  # as printed
    value: str | float | date


def plain(text: str) -> Fact:
    return Fact(text, text)


class Chance(random.Random):
    """Draws words and values in one country's language and formats."""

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


class Content:
    """What a document says. `facts` holds all that is printed, and nothing else."""

    def __init__(self, chance: Chance) -> None:
        self.chance = chance
        self.name = chance.choices(list(KINDS), [kind["share"] for kind in KINDS.values()])[0]
        self.kind = KINDS[self.name]
        self.roles = self.kind["parties"].split()
        self.facts = {key: chance.fact(key) for key in self._some("facts", 0.55)}
        self._fit_dates()
        self.details = list(self.facts)
        self.facts[self.kind["date"]] = chance.day(0)
        if "number" in self.kind:
            self.facts[self.kind["number"]] = plain(chance.code())
        for role in self.roles:
            self._add_party(role)
        self.items = chance.pick(self.kind.get("items", ""))
        self.columns = self._some("columns", 0.6)
        self.rates = chance.country["rates"][: 2 if chance.odds(0.2) else 1]
        self.opening = round(chance.uniform(200, 9000), 2)
        self.rows = self._rows() if self.items else []
        self.taxes: dict[float, float] = {}
        self.sums = self._sums()
        self.facts |= self.sums

    def _some(self, part: str, odds: float) -> list[str]:
        keys = self.kind.get(part, "").split()
        return [key.rstrip("?") for key in keys if "?" not in key or self.chance.odds(odds)]

    def _fit_dates(self) -> None:
        chance = self.chance
        if self.name == "statement":
            self.facts |= {"start_date": chance.day(-33), "end_date": chance.day(-2)}
        if self.name == "booking":
            start, nights = chance.randint(3, 90), chance.randint(1, 9)
            self.facts |= {"arrival": chance.day(start), "departure": chance.day(start + nights)}
            if "nights" in self.facts:
                self.facts["nights"] = chance.decimal(nights)

    def _add_party(self, role: str) -> None:
        chance, country, is_issuer = self.chance, self.chance.country, role == self.roles[0]
        is_firm = role == "supplier" or chance.odds(
            0.9 if is_issuer else 0.7 * (role == "customer")
        )
        trade = f"{role}_trade" if f"{role}_trade" in VOCABULARY["words"] else "trade"
        name = stem = chance.person()
        if is_firm or trade != "trade":
            name = stem = chance.word(chance.pick("brand|last"))
            name += f" {chance.word(trade)}" * (trade != "trade" or chance.odds(0.7))
            name += f" {chance.pick(country['forms'])}" * chance.odds(0.8)
        host = re.sub("[^a-z]", "", stem.lower()) + "." + country["domain"]
        city, postcode = chance.pick(country["cities"]), chance.code(country["postcode"])
        town = country.get("town", "{postcode} {city}")
        town = town.format(city=city, postcode=postcode, state=chance.pick("TX|CO|OR|OH|CA"))
        street = chance.word("street").format(n=chance.randint(1, 180))
        name = name.upper() if chance.odds(0.12) else name
        party = {"name": name, "address": f"{street}\n{town}", "city": city, "postcode": postcode}
        extras = {key: chance.code(country[key]) for key in ("phone", "vat")}
        extras["email"] = f"{chance.pick('info|office|mail|contact|admin')}@{host}"
        if not is_firm:
            del extras["vat"]
        if is_issuer:
            extras |= {"web": f"www.{host}", "register": chance.code(country["register"])}
            if chance.odds(0.4):
                extras["fax"] = chance.code(country["phone"])
            if "iban" in country and role in ("seller", "landlord", "insurer", "hotel"):
                iban = chance.code(country["iban"])
                extras["iban"] = iban.replace(" ", "") if chance.odds(0.3) else iban
                extras["bic"] = chance.code(f"????{iban[:2]}??|????{iban[:2]}9?XXX")
        party |= {k: v for k, v in extras.items() if chance.odds(0.7 if is_issuer else 0.25)}
        self.facts |= {f"{role}.{key}": plain(text) for key, text in party.items()}

    def _rows(self) -> list[dict[str, Fact]]:
        chance, rows, running = self.chance, [], self.opening
        things = chance.wordings(self.items).split("|")
        count = chance.randint(1, chance.choice([3, 6, 6, 14, 40]))
        if self.items in ("goods", "services", "payments"):
            things = chance.choices(things, k=count + 4 * (self.items == "payments"))
        else:
            things = chance.sample(things, chance.randint(2, len(things)))
        is_bare, codes, step = chance.odds(0.6), chance.pick(IDS), chance.choice([1, 1, 10])
        for index, thing in enumerate(things):
            quantity = chance.choice([1, 1, 2, 3, 4, 5, 10, 12, 25])
            if self.items in ("services", "earnings") and chance.odds(0.2):
                quantity += 0.5
            price = round(chance.uniform(2, chance.choice([30, 150, 900])), chance.choice([0, 2]))
            amount = round(price * (quantity if "quantity" in self.columns else 1), 2)
            if self.items == "payments":
                thing += f" {chance.word(chance.pick('brand|last'))}"
                amount *= chance.choice([-1, -1, 1])
            elif self.items in ("goods", "services"):
                thing += chance.code("|| ??-999| 99 mm| Pro| (99 ×)") * (self.items == "goods")
                thing += f" {chance.word('longer')}" * chance.odds(0.18)
            running += amount
            low = chance.randint(1, 90)
            row = {
                "position": chance.decimal((index + 1) * step),
                "code": plain(chance.code(codes)),
                "description": plain(thing),
                "quantity": chance.decimal(quantity),
                "unit": plain(chance.word("unit_value")),
                "price": chance.money(price, is_bare),
                "rate": Fact(f"{chance.decimal(rate := chance.choice(self.rates)).text}%", rate),
                "amount": chance.money(amount, is_bare),
                "day": chance.day(-32 + 30 * index // len(things)),
                "running": chance.money(running, is_bare),
                "limit": chance.money(5000.0 * chance.randint(1, 90)),
                "test": plain(thing),
                "result": chance.decimal(round(low * chance.uniform(0.8, 2.2), 1)),
                "measure": plain(chance.word("measure_value")),
                "range": plain(f"{low} - {2 * low}"),
            }
            rows.append(row)
        return rows

    def _sums(self) -> dict[str, Fact]:
        chance, sums = self.chance, {}
        lines = sum(row["amount"].value for row in self.rows)
        if self.name == "payslip":
            tax, social = (round(lines * chance.uniform(0.06, 0.22), 2) for _ in range(2))
            sums = {"gross_pay": lines, "income_tax": tax, "social": social}
            sums["net_pay"] = lines - tax - social
        elif self.name == "statement":
            sums = {"opening": self.opening, "closing": self.opening + lines}
        elif self.name in PRICED:
            if chance.odds(0.25):
                sums["discount"] = round(lines * chance.choice([0.02, 0.05, 0.1]), 2)
            if self.items == "goods" and chance.odds(0.35):
                sums["shipping"] = chance.choice([4.9, 6.95, 12.5, 25.0, 49.0])
            net = lines - sums.get("discount", 0) + sums.get("shipping", 0)
            sums = {"subtotal": lines} | sums if sums else {}
            for row in self.rows:
                rate = row["rate"].value
                self.taxes[rate] = self.taxes.get(rate, 0) + row["amount"].value * net / lines
            tax = sum(round(base * rate / 100, 2) for rate, base in self.taxes.items())
            sums |= {"net": net, "tax": tax, "total": net + tax}
            if self.name in ("invoice", "booking") and chance.odds(0.25):
                paid = round((net + tax) * chance.uniform(0.2, 0.6))
                sums |= {"prepaid": paid, "balance": net + tax - paid}
        is_bare = chance.odds(0.2)
        return {k: chance.money(float(v), is_bare and k != "total") for k, v in sums.items()}


def div(*lines: str, style: str = "", kind: str = "") -> str:
    inner = "".join(f"<div>{line}</div>" for line in lines if line)
    return f'<div class="{kind}" style="{style}">{inner}</div>' if inner else ""


def beside(*blocks: str) -> str:
    return div(*(block or " " for block in blocks), kind="beside")


def cells(texts: list[str], tag: str = "td") -> str:
    return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"


class Layout:
    """Sets a document's content as HTML."""

    def __init__(self, content: Content) -> None:
        self.content, self.chance = content, content.chance
        self.are_capitals = self.chance.odds(0.15)
        self.later: list[str] = []  # the issuer's details that the foot of the page gives

    def text(self, key: str, separator: str = "<br>") -> str:
        return escape(self.content.facts[key].text).replace("\n", separator)

    def label(self, key: str) -> str:
        label = self.chance.word(key.split(".")[-1])
        return escape(label.upper() if self.are_capitals or self.chance.odds(0.03) else label)

    def pair(self, key: str) -> Pair:
        return self.label(key), self.text(key, ", ")

    def inline(self, keys: list[str]) -> list[str]:
        colon = self.chance.pick(": | ")
        bare = (".email", ".web") if self.chance.odds(0.5) else (".web",)
        return [self.text(k) if k.endswith(bare) else colon.join(self.pair(k)) for k in keys]

    def pairs(self, pairs: list[Pair], styles: str) -> str:
        chance, style = self.chance, self.chance.pick(styles)
        colon = chance.pick(" :|" if chance.locale == "fr_FR" else ":|") * (style != "row")
        form = chance.pick("{}|{}|<b>{}</b>|<span style='color:#666'>{}</span>")
        pairs = [(form.format(label + colon), value) for label, value in pairs]
        if not pairs:
            return ""
        match style:
            case "near":
                return div(*(f"{label} {value}" for label, value in pairs))
            case "flush":
                return div(*(f"{label} {value}" for label, value in pairs), kind="right")
            case "above":
                return div(*(div(*pair, style="margin-bottom:5px") for pair in pairs))
            case "row":
                size = chance.randint(3, 5)
                groups = [pairs[at : at + size] for at in range(0, len(pairs), size)]
                rows = (cells([p[0] for p in g], "th") + cells([p[1] for p in g]) for g in groups)
                kind = chance.pick("items|")
                return f'<table class="{kind}" style="width:100%">{"".join(rows)}</table>'
            case "columns":
                half, inner = (len(pairs) + 1) // 2, chance.pick("table|ends")
                return beside(self.listed(pairs[:half], inner), self.listed(pairs[half:], inner))
        return self.listed(pairs, style)

    def listed(self, pairs: list[Pair], style: str) -> str:
        gap = self.chance.choice([8, 14, 30, 70])
        left = "right" if style == "ends" and self.chance.odds(0.3) else ""
        right = "right" if style == "ends" else ""
        rows = (
            f'<tr><td class="{left}" style="padding-right:{gap}px">{label}</td>'
            f'<td class="{right}">{value}</td></tr>'
            for label, value in pairs
        )
        return f"<table>{''.join(rows)}</table>"

    def extras(self, role: str) -> list[str]:
        keys = ("phone", "fax", "email", "web", "vat", "register", "iban", "bic")
        return [f"{role}.{key}" for key in keys if f"{role}.{key}" in self.content.facts]

    def party(self, role: str, style: str, extras: list[str]) -> str:
        chance, name, address = self.chance, self.text(f"{role}.name"), f"{role}.address"
        heading = f"<b>{self.label(role)}{chance.pick(':|')}</b>"
        lines = [self.text(address), *self.inline(extras)]
        match style:
            case "large":
                size = f"font-size:{chance.randint(150, 260)}%;color:var(--ink);font-weight:bold"
                return div(div(name, style=size), div(*lines, kind=chance.pick("small|")))
            case "line":
                dot = chance.pick(" · | • | – |, ")
                first = dot.join([name, self.text(address, dot)])
                return div(first, dot.join(lines[1:]), kind=chance.pick("small|"))
            case "headed":
                return div(heading, name, *lines, kind=chance.pick("boxed||"))
            case "section":
                pairs = [self.pair(key) for key in (f"{role}.name", address, *extras)]
                if chance.odds(0.6):  # the party's own, under the plainest of labels
                    pairs.insert(chance.randint(0, 1), (self.label("number"), chance.code()))
                return div(heading, self.pairs(pairs, "table|table|near"))
            case "paired":
                return self.listed([(heading, div(name, *lines))], "table")
        return div(chance.pick("{}|<b>{}</b>").format(name), *lines)

    def heading(self) -> tuple[str, list[Pair]]:
        """The title, and the pairs for the number and date that it does not give."""
        chance, content, pairs, line = self.chance, self.content, [], ""
        title, is_titled = chance.word(content.name), chance.odds(0.35)
        title = escape(title.upper() if chance.odds(0.4) else title)
        if number := content.kind.get("number"):
            if is_titled:
                title += f" {chance.word('no')}" * chance.odds(0.7) + f" {self.text(number)}"
            else:
                pairs.append(
                    (self.label(number if chance.odds(0.8) else "number"), self.text(number))
                )
        day = content.kind["date"]
        if number and is_titled and chance.odds(0.5):
            title += f" {chance.word('of')} {self.text(day)}"
        elif chance.odds(0.18):
            place = self.text(f"{content.roles[0]}.city") + chance.word("on")
            line = div(place * chance.odds(0.8) + self.text(day), kind=chance.pick("right|"))
        else:
            pairs.append((self.label(chance.choice([day, "date"])), self.text(day)))
        size = chance.randint(115, 160 if is_titled else 260)
        align = chance.pick("left|left|left|right|center")
        return f'{line}<h1 style="font-size:{size}%;text-align:{align}">{title}</h1>', pairs

    def head(self, details: list[str]) -> list[str]:
        chance, (issuer, recipient) = self.chance, self.content.roles
        title, pairs = self.heading()
        pairs += [self.pair(key) for key in chance.sample(details, len(details))]
        if chance.odds(0.25):
            chance.shuffle(pairs)
        extras = self.extras(issuer)
        cut = chance.choice([0, chance.randint(0, len(extras)), min(4, len(extras))])
        extras, self.later = extras[:cut], extras[cut:]
        narrow, wide = "table|table|ends|near|flush|above", "row|row|columns|columns|table|near"
        if chance.odds(0.6 if self.content.name == "lease" else 0.25):
            style = chance.pick("headed|section|section|paired")
            both = [self.party(issuer, style, extras)]
            both.insert(chance.odds(0.8), self.party(recipient, style, self.extras(recipient)))
            blocks = [[beside(*both)] if chance.odds(0.55) else both, [self.pairs(pairs, wide)]]
            chance.shuffle(blocks)
            return [div(title), *blocks[0], *blocks[1]]
        top = self.party(issuer, chance.pick("large|large|plain|line"), extras)
        style = chance.pick("plain|plain|plain|headed|headed|section|paired")
        window = self.party(recipient, style, self.extras(recipient))
        if style == "plain" and chance.odds(0.35):
            window = div(f"<u class=small>{self.party(issuer, 'line', [])}</u>", window)
        other = ""
        if self.content.items == "goods" and style == "headed" and chance.odds(0.5):
            street = chance.word("street").format(n=chance.randint(1, 99))
            goal = issuer if issuer == "buyer" else recipient
            town = self.text(f"{goal}.address").split("<br>")[1]
            other = div(f"<b>{self.label('ship_to')}</b>", self.text(f"{goal}.name"), street, town)
        sides = chance.choice([1, 1, -1])
        if chance.odds(0.3):
            corner = div(title, self.pairs(pairs, narrow))
            return [beside(*[top, corner][::sides]), beside(window, other)]
        top = div(top, style=f"text-align:{chance.pick('left|left|right|center')}")
        if not other and chance.odds(0.55):
            blocks = [beside(*[window, self.pairs(pairs, narrow)][::sides]), div(title)]
            return [top, *blocks[:: chance.choice([1, -1])]]
        return [top, beside(*[window, other][::sides]), div(title), self.pairs(pairs, wide)]

    def table(self) -> str:
        chance, columns = self.chance, list(self.content.columns)
        if not self.content.rows:
            return ""
        if len(columns) > 2 and chance.odds(0.4):
            columns.insert(chance.randrange(len(columns) - 1), columns.pop(-2))
        texts = ("position", "code", "description", "unit", "day", "test", "measure", "range")
        kinds = dict.fromkeys(columns, chance.pick("right|right|right|whole"))
        kinds |= dict.fromkeys(texts, "whole") | {"description": ""}
        space = chance.pick(" | |<br>")
        head = "".join(
            f'<th class="{kinds[key]}">{self.label(key).replace(" ", space, 1)}</th>'
            for key in columns
        )
        body, remarks = "", chance.choice([0, 0, 0, 0.3]) * ("description" in columns)
        for row in self.content.rows:
            line = (f'<td class="{kinds[key]}">{escape(row[key].text)}</td>' for key in columns)
            body += f"<tr>{''.join(line)}</tr>"
            if chance.odds(remarks):
                note = f"<i class=small>{chance.filled(chance.word('remark'))}</i>"
                body += cells([note * (key == "description") for key in columns])
        group = chance.pick("thead|thead|tbody")  # only a thead is repeated on each page
        return f"<table class=items><{group}><tr>{head}</tr></{group}>{body}</table>"

    def sums(self) -> str:
        chance, content, pairs = self.chance, self.content, []
        for key in content.sums:
            label, text = self.pair(key)
            if key == "net" and "subtotal" not in content.sums and chance.odds(0.25):
                label = self.label("subtotal")
            if key == "tax" and len(content.taxes) == 1 and chance.odds(0.75):
                rate = content.facts["tax_rate"] = content.rows[0]["rate"]
                label = chance.pick("{0} {1}|{0} ({1})|{1} {0}").format(label, rate.text)
            is_payable = content.name == "invoice" and "balance" not in content.sums
            if key == "total" and is_payable and chance.odds(0.35):
                label = self.label("payable")
            if key in ("total", "balance", "net_pay", "closing") and chance.odds(0.7):
                label, text = f"<b>{label}</b>", f"<b>{text}</b>"
            pairs.append((label, text))
        if chance.odds(0.15):
            return self.pairs(pairs, "row")
        breakdown = ""
        if len(content.taxes) > 1 or (content.taxes and chance.odds(0.2)):
            rows = cells([self.label(key) for key in ("rate", "net", "tax")], "th")
            for rate, base in content.taxes.items():
                amounts = [chance.money(value, True).text for value in (base, base * rate / 100)]
                rows += cells([f"{chance.decimal(rate).text} %", *amounts])
            breakdown = f"<table class=small>{rows}</table>"
            if len(content.taxes) == 1:
                content.facts["tax_rate"] = content.rows[0]["rate"]
        block = self.pairs(pairs, "ends|ends|ends|ends|flush|table")
        return beside(*[breakdown, block][:: -1 if chance.odds(0.1) else 1])

    def foot(self) -> str:
        chance, issuer = self.chance, self.content.roles[0]
        lines = self.inline(self.later)
        if f"{issuer}.iban" in self.later and chance.odds(0.4):
            lines.append(f"{self.label('holder')}: {escape(chance.person())}")
        if chance.odds(0.5):
            lines = [self.text(f"{issuer}.name"), self.text(f"{issuer}.address", ", "), *lines]
        if chance.odds(0.5):
            return div(chance.pick(" · | – |, ").join(lines), style="text-align:center")
        columns = (div(*lines[at : at + 3]) for at in range(0, len(lines), 3))
        return div(*columns, style="display:flex;justify-content:space-between;gap:14px")

    def pages(self) -> tuple[str, dict[str, Any]]:
        """The HTML, and the options to print it with."""
        chance, content = self.chance, self.content
        details, sentences = list(content.details), []
        for key in content.details:
            if key in VOCABULARY["sentences"] and chance.odds(0.6 if not content.rows else 0.25):
                details.remove(key)
                sentences.append(chance.word(key, "sentences").format(self.text(key)))
        if content.sums and chance.odds(0.25):
            content.facts["currency"] = plain(chance.country["currency"])
            details.append("currency")
        below = [key for key in details if chance.odds(0.15)]
        head = self.head([key for key in details if key not in below])
        notes = chance.sample(chance.wordings("prose").split("|"), chance.randint(0, 4))
        sentences += map(chance.filled, notes)
        chance.shuffle(sentences)
        cut = chance.choice([0, 0, 1, 2])
        middle = [self.table(), self.sums()]
        if content.name == "statement" and chance.odds(0.5):
            middle.reverse()
        blocks = [*head, div(" ".join(sentences[:cut])), *middle]
        blocks.append(self.pairs([self.pair(key) for key in below], "near|table|columns"))
        blocks.append(div(chance.pick(" |<br>").join(sentences[cut:])))
        foot = self.foot()
        if chance.odds(0.25):
            blocks.append(self.pairs([self.pair(key) for key in self.later], "near|table|columns"))
            foot = ""
        font, ink = chance.pick(FONTS), chance.pick("#000|#000|#1c4fa8|#1d7039|#8a1c24|#444")
        look = (
            f"font: {chance.uniform(8, 9 if 'Mono' in font else 10.5):.1f}pt/1.3 '{font}';"
            f"--ink: {ink}; --gap: {chance.randint(12, 34)}px; --pad: {chance.randint(1, 7)}px"
        )
        style = f"{STYLE} {chance.choice(RULES)} body {{{look}}}"
        side = f"{chance.randint(12, 22)}mm"
        edge = f"font:7pt '{font}';width:100%;margin:0 {side}"
        count = (
            f"{chance.word('page')} <span class=pageNumber></span>/<span class=totalPages></span>"
        )
        count = div(count, style="text-align:right") * chance.odds(0.7)
        is_above = chance.odds(0.3)
        if is_above and "number" in content.kind:
            running = f"{chance.word(content.name)} {self.text(content.kind['number'])}"
            count = div(running, count, style="display:flex;justify-content:space-between")
        return f"<style>{style}</style>{''.join(blocks)}", {
            "format": "Letter" if chance.locale == "en_US" else "A4",
            "margin": {"top": "18mm", "bottom": "28mm", "left": side, "right": side},
            "header_template": div(count * is_above, style=edge) or "<p></p>",
            "footer_template": div(foot, count * (not is_above), style=edge) or "<p></p>",
        }


class Request:
    """A schema that a user might write for a document, with its truth."""

    def __init__(self, content: Content) -> None:
        self.content, self.chance = content, content.chance
        self.is_camel, self.is_nested = self.chance.odds(0.2), self.chance.odds(0.3)
        self.parties = {role: self.chance.pick(NAMES.get(role, role)) for role in content.roles}
        self.schema: dict[str, Any] = {"type": "object", "properties": {}}
        self.data: dict[str, Any] = {}
        self.printed: list[str] = []
        for key in self._keys():
            self._add(key)
        if content.rows:
            self._add_rows()

    def _keys(self) -> list[str]:
        chance, content = self.chance, self.content
        usual = {content.kind.get("number"), content.kind["date"], "total", "net_pay", "closing"}
        usual |= {f"{role}.name" for role in content.roles}
        weights = {
            key: 12 if key in usual else 0.5 if "." in key else 1.6
            for key in content.facts
            if not key.endswith(".fax")
        }
        near = [key.rstrip("?") for key in content.kind["facts"].split()] + ["due_date"]
        near += ["discount", "shipping", "prepaid"] * (content.name in PRICED)
        near += [f"{role}.{k}" for role in content.roles for k in ("email", "phone")]
        near += [f"{content.roles[0]}.{key}" for key in ("vat", "iban", "web")]
        near = [key for key in near if key not in content.facts] or ["license_plate"]
        keys, count = [], min(chance.randint(9, 11), len(weights))
        while len(keys) < count:
            if chance.odds(0.85):
                key = chance.choices(list(weights), list(weights.values()))[0]
                weights.pop(key)
            else:
                key = chance.choice(near) if chance.odds(0.5) else chance.pick(NAMES["remote"])
            if key not in keys:
                keys.append(key)
        return keys

    def _spelled(self, name: str) -> str:
        return re.sub("_(.)", lambda found: found[1].upper(), name) if self.is_camel else name

    def _type(self, key: str, facts: list[Fact]) -> dict[str, str]:
        maker = "".join(FIELDS.get(key, [])[2:]).split(" ")[0]
        values = [fact.value for fact in facts]
        if maker == "date" or any(isinstance(value, date) for value in values):
            return {"type": "string"} | ({"format": "date"} if self.chance.odds(0.85) else {})
        is_whole = all(isinstance(value, int) for value in values) and self.chance.odds(0.5)
        if maker == "count" or key == "position" or (key == "quantity" and is_whole):
            return {"type": "integer"}
        numbers = ("discount", "shipping", "prepaid", "price", "rate", "mileage", "meter_reading")
        if (
            maker in ("money", "weight")
            or key in numbers
            or (values and values[0] != facts[0].text)
        ):
            return {"type": "number" if self.chance.odds(0.9) else "string"}
        return {"type": "string"}

    def _truth(self, fact: Fact | None, leaf: dict[str, str]) -> str | float | None:
        if fact is None:
            return None
        self.printed.append(fact.text)
        if "format" in leaf:
            return str(fact.value)
        if leaf["type"] == "string":
            return " ".join(fact.text.replace("\n", ", ").split())
        return fact.value

    def _add(self, key: str) -> None:
        chance, content = self.chance, self.content
        role, _, part = key.rpartition(".")
        names, description = FIELDS.get(part, [part, part.replace("_", " ").capitalize()])[:2]
        if key == content.kind["date"]:
            names += "|date|date|document_date|issue_date"
        if key == content.kind.get("number"):
            names += f"|{names}|number|document_number"
        if key == "net" and "subtotal" not in content.facts:
            names += "|subtotal|subtotal"
        name, schema, data = chance.pick(names), self.schema, self.data
        if role:
            party = self.parties[role]
            description += f" of the {party.replace('_', ' ')}"
            has_rival = any(
                f"{other}.{part}" in content.facts for other in self.parties if other != role
            )
            if self.is_nested:
                empty = {"type": "object", "properties": {}}
                schema = schema["properties"].setdefault(self._spelled(party), empty)
                data = data.setdefault(self._spelled(party), {})
            elif part == "name":
                name = chance.choice([party, f"{party}_name"])
            elif has_rival or chance.odds(0.1 if part in ("iban", "bic") else 0.5):
                name = f"{party}_{name}"
        fact = content.facts.get(key)
        leaf = self._type(part, [fact] if fact else [])
        described = {"description": description} if chance.odds(0.25) else {}
        schema["properties"][self._spelled(name)] = leaf | described
        data[self._spelled(name)] = self._truth(fact, leaf)

    def _add_rows(self) -> None:
        chance, content = self.chance, self.content
        columns = sorted(
            content.columns,
            key=lambda key: chance.random() - 0.5 * (key in ("description", "test")),
        )[: chance.randint(2, 4)]
        absent = [key for key in ("code", "unit", "price", "rate") if key not in content.columns]
        absent = [key for key in absent if key == "code" or content.name == "delivery_note"]
        if absent and chance.odds(0.3):
            columns = [*columns[:3], chance.choice(absent)]
        leaves, rows = {}, [{} for _ in content.rows]
        for key in columns:
            facts = [row[key] for row in content.rows] * (key in content.columns)
            name, leaf = self._spelled(chance.pick(FIELDS[key][0])), self._type(key, facts)
            leaves[name] = leaf | ({"description": FIELDS[key][1]} if chance.odds(0.25) else {})
            for row, fact in zip(rows, facts or [None] * len(rows), strict=True):
                row[name] = self._truth(fact, leaf)
        name = self._spelled(chance.pick(NAMES[content.items]))
        items = {"type": "object", "properties": leaves}
        self.schema["properties"][name] = {"type": "array", "items": items}
        self.data[name] = rows


def faults(pdf: bytes, printed: list[str]) -> list[str]:
    """Why a PDF cannot be used: it is too long, or its text lacks a truth."""
    with pypdfium2.PdfDocument(pdf) as document:
        pages = [page.get_textpage().get_text_range() for page in document]
    whole = re.sub(r"\W", "", "".join(pages))
    missing = [text for text in printed if re.sub(r"\W", "", text) not in whole]
    return missing + ["more than three pages"] * (len(pages) > 3)


@click.command(help=__doc__)
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
@click.option("--count", default=120, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(out: Path, count: int, seed: int) -> None:
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        raise click.ClickException("Put chromium on PATH.")
    out.mkdir(parents=True, exist_ok=True)
    with (
        sync_playwright() as playwright,
        (out / "truth.jsonl").open("w", encoding="utf-8") as truth,
    ):
        page = playwright.chromium.launch(executable_path=path, args=FLAGS).new_page()
        for index in range(count):
            for attempt in range(10):
                content = Content(Chance(f"{seed} {index} {attempt}"))
                html, options = Layout(content).pages()
                request = Request(content)
                page.set_content(html)
                pdf = page.pdf(display_header_footer=True, print_background=True, **options)
                if not (found := faults(pdf, request.printed)):
                    break
                click.echo(f"Drawing document {index} again: {found}", err=True)
            else:
                raise click.ClickException(f"Document {index} cannot be drawn.")
            image = f"{index:03}-{content.name}.pdf"
            (out / image).write_bytes(pdf)
            row = {"image": image, "kind": content.name, "language": content.chance.locale}
            row |= {"schema": request.schema, "data": request.data}
            print(json.dumps(row, ensure_ascii=False), file=truth, flush=True)


if __name__ == "__main__":
    main()
