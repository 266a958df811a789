"""Draws pages that are not receipts, with questions about them, for `viscot bench`.

    python benchmarks/drawn_pages.py drawn --pages 24 --seed 0

Each row of questions.jsonl has a `layout` and a `kind`. The answer is printed where the kind is
`label` (asked in the label's words), `reworded` or `unlabelled`. It is "" for `absent`, which asks
for a value that such a page often has. It is not printed for `colour`, `count`, `sum` and `yes`.
"""

import itertools
import json
import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import click
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

Edges = tuple[int, int, int, int]

FONTS = ["LiberationSans", "LiberationSerif", "DejaVuSans", "DejaVuSerif", "LiberationMono"]
COLOURS = {"red": "#b3202a", "green": "#1d7039", "blue": "#1c4fa8", "purple": "#652d91"}
WORDS = {
    "first": "Amara|Bruno|Clara|Deepak|Elena|Farid|Grace|Hugo|Ingrid|Jonas|Keiko|Luis|Maya|Owen",
    "last": "Okafor|Lindqvist|Moreau|Patel|Novak|Haddad|Whitfield|Tanaka|Alvarez|Brennan|Kowalski",
    "brand": "Norvale|Kestrel|Brightmoor|Alderway|Solvana|Tidewell|Marlowe|Quillon|Ferngate|Ostara",
    "trade": "Logistics Ltd|Dental Group|Engineering Inc.|Supplies LLC|Insurance|Design Studio",
    "street": "Maple Avenue|Harbour Road|Station Street|Orchard Lane|King's Parade|Mill Way",
    "city": "Bristol|Portland|Leeds|Denver|Glasgow|Toronto|Dublin|Austin|Perth|Cardiff|Boston",
    "job": "Senior Architect|Head of Sales|Data Analyst|Tax Adviser|Project Manager|Veterinarian",
    "food": "Oat Biscuits|Green Tea|Tomato Soup|Almond Butter|Dark Chocolate|Rice Crackers",
    "event": "Jazz Night|Book Fair|Harvest Festival|Winter Circus|Film Week|Science Day",
    "notice": "ROAD CLOSED|NO PARKING|KEEP GATE CLEAR|FARM SHOP|BOATS FOR HIRE|SLOW DOWN",
    "slogan": "Made with care|Taste the morning|Simply better|Good things take time",
    "language": "English|Spanish|German|French|Italian",
    "country": "Italy|Portugal|Vietnam|Mexico|Poland|Kenya",
}
GOODS = ["Cordless drill", "Safety gloves", "Copper pipe", "Desk lamp", "Paint roller", "Ladder"]

# A line is: label | value | the question in other words. In a value, # is a digit, @ a capital, /
# between spaces a new line, and {x} one of WORDS or of `Page.fill`'s own. A line without a label
# is printed bare. The first line heads the page.
FACTS = {
    "form": """|{brand} {trade}|Which organisation issued this form?
        Applicant|{first} {last}|Who is applying?
        Date of birth|{born}|When was the applicant born?
        Home address|1## {street} / {city} #####|Where does the applicant live?
        Telephone|(5##) 555-####|What number can the applicant be called on?
        Policy number|@@-#######|What identifies the insurance contract?
        Emergency contact|{first} {last}|Who should be called after an accident?
        Start date|{date}|When does the cover begin?
        Annual income|$4#,#00|How much does the applicant earn in a year?
        Monthly premium|${amount}|How much is paid each month?
        Fax|(5##) 555-####|Where can a facsimile be sent?""",
    "letter": """|{brand} {trade}|Which company sent this letter?
        Your case reference is|@@#####|What code identifies this matter?
        We received your complaint on|{date}|When did the complaint arrive?
        We have agreed to a refund of|${amount}|How much money will be paid back?
        There is a handling fee of|$1#.#0|What is charged for processing?
        The deadline for an appeal is|{date}|By when must the decision be challenged?
        Your case officer is|{first} {last}|Who is dealing with the matter?
        Our returns address is|2## {street}, {city}|Where should the goods be sent back?
        Our helpline number is|0800 ### ####|What can I call for support?""",
    "invoice": """|{brand} {trade}|Who is the seller?
        Invoice number|INV-#####|What is this bill's reference?
        Invoice date|{date}|When was this bill issued?
        Due date|{date}|By when must it be paid?
        Billing address|{first} {last} / 3# {street}, {city}|To whom and where is this bill sent?
        Purchase order|PO-#####|What is the buyer's PO?
        VAT number|GB #########|What is the seller's tax ID?
        Delivery date|{date}|When did the goods arrive?""",
    "ticket": """|{brand} Rail|Which company runs this train?
        Passenger|{first} {last}|Who is travelling?
        Destination|{city}|Where is the train going?
        Travel date|{date}|On what day is the journey?
        Departure|0#:3#|When does the train leave?
        Arrival|1#:4#|When does the train get in?
        Seat|2#@|Where should the passenger sit?
        Platform|1#|Where in the station does the train leave from?
        Fare|${amount}|How much did the ticket cost?
        Booking reference|@@#@#@|What is the reservation code?""",
    "settings": """|{brand} Settings|What is the title of this screen?
        Device name|{brand}-@##|What is this phone called?
        Software version|1#.#.#|Which release of the system is installed?
        IP address|192.168.#.1##|What is the device's address on the network?
        Gateway|192.168.#.2#|What is the router's address?
        Storage available|2#.# GB|How much free space is left?
        Data used|1#.# GB|How much mobile traffic was consumed?
        Language|{language}|What tongue are the menus in?
        Last backup|{date}|When was a copy most recently saved?
        Serial number|@#@@####@#|What is the hardware's unique ID?""",
    "card": """|{first} {last}|Whose business card is this?
        |{job}|What is this person's job title?
        |{brand} {trade}|Which company does this person work for?
        |4# {street} / {city} #####|What is the postal address?
        |office##@example.com|What is the email address?
        Mobile number|+1 4## 555 ####|What is the cell phone number?
        Office phone|+1 2## 555 ####|What is the number of the desk phone?
        Fax|+1 2## 555 ####|Where can a facsimile be sent?""",
    "label": """|{food}|What product is this?
        Net weight|3#0 g|How heavy are the contents?
        Best before|{date}|When does it expire?
        Packed on|{date}|When was it put in its packaging?
        Batch|L####@|What is the lot code?
        Energy|2## kcal|How many calories does it have?
        Protein|1#.# g|How many grams of protein are there?
        Sugar content|2#.# g|How much sugar is in it?
        Country of origin|{country}|Where was it made?""",
    "sign": """|{notice}|What does the sign say?
        |{city} Council|Which authority put up this sign?
        |08:00 - 1#:30|What hours are shown?
        |0## 555 ####|What is the phone number?
        |{street}|Which street is named?
        |www.{brand}.example|What is the website?""",
    "poster": """|{event}|What event is this?
        |{first} {last}|Who is appearing?
        |{date}|When does it take place?
        |{brand} Hall / {city}|Where is it held?
        |$2#|How much does it cost to get in?
        |www.{brand}.example|What is the website?""",
    "packaging": """|{brand}|What brand is this?
        |{food}|What is in the package?
        |{slogan}|What is the slogan?
        |4#0 g|How much does it weigh?
        |Since 19##|Since when has the maker existed?
        |$#.99|What is the price?""",
}
SCENES = ["sign", "poster", "packaging"]


@dataclass(frozen=True)
class Fact:
    label: str
    value: str
    reworded: str


@dataclass(frozen=True)
class Asked:
    kind: str
    question: str
    answer: str
    box: Edges | None = None


class Page:
    """Text on a clear layer, which `picture` turns and lays on its ground."""

    def __init__(self, layout: str, rng: random.Random) -> None:
        self.layout, self.rng = layout, rng
        long, short = rng.randrange(1250, 1400), rng.randrange(1000, 1080)
        self.size = (long, short) if layout in ("ticket", "card", "sign") else (short, long)
        self.layer = Image.new("RGBA", self.size)
        self.draw = ImageDraw.Draw(self.layer)
        self.family = rng.choice(FONTS)
        self.colour = rng.choice(list(COLOURS))
        self.scene = layout in SCENES
        self.angle = rng.choice([-1, 1]) * rng.uniform(2, 7) if self.scene else 0
        self.printed: list[tuple[Fact, Edges]] = []
        part = "background" if self.scene else "heading"
        self.unprinted = [Asked("colour", f"What colour is the {part}?", self.colour)]

    def fill(self, pattern: str) -> str:
        rng = self.rng
        day = date(2024, 1, 1) + timedelta(rng.randrange(900))
        style = rng.choice(["%d/%m/%Y", "%d %B %Y", "%b %d, %Y", "%Y-%m-%d"])
        words = {name: rng.choice(options.split("|")) for name, options in WORDS.items()}
        pattern = re.sub("#", lambda _: rng.choice("0123456789"), pattern)
        pattern = re.sub("@(?!example)", lambda _: rng.choice("ABCDEFGHKMNPRSTWXZ"), pattern)
        text = pattern.replace(" / ", "\n").format(
            date=day.strftime(style),
            born=(day - timedelta(rng.randrange(8000, 20000))).strftime(style),
            amount=f"{rng.uniform(30, 400):.2f}",
            **words,
        )
        return text.lower() if text.startswith("www.") else text

    def font(self, size: int, bold: bool = False) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
        plain = "-Regular" if self.family.startswith("Liberation") else ""
        try:
            return ImageFont.truetype(f"{self.family}{'-Bold' if bold else plain}.ttf", size)
        except OSError:
            return ImageFont.load_default(size)

    def write(
        self, x: float, y: float, text: str, size: int, ink: str = "#1a1a1a", bold: bool = False
    ) -> Edges:
        font = self.font(size, bold)
        self.draw.text((x, y), text, ink, font, spacing=size // 3)
        left, top, right, bottom = self.draw.textbbox((x, y), text, font, spacing=size // 3)
        return int(left), int(top), int(right), int(bottom)

    def turned(self, box: Edges) -> Edges:
        mask = Image.new("L", self.size)
        mask.paste(self.layer.getchannel("A").crop(box), box[:2])
        return mask.rotate(self.angle).getbbox() or box

    def picture(self) -> Image.Image:
        noise = np.random.default_rng(self.rng.getrandbits(32))
        ground = Image.new("RGB", self.size, COLOURS[self.colour] if self.scene else "#f6f4ee")
        for cells, share in ((7, 0.2), (160, 0.12)):
            shade = Image.fromarray(noise.integers(0, 256, (cells, cells), dtype=np.uint8))
            shade = shade.resize(self.size, Image.Resampling.BICUBIC).convert("RGB")
            ground = Image.blend(ground, shade, share if self.scene else share / 6)
        text = self.layer.rotate(self.angle, Image.Resampling.BICUBIC)
        ground.paste(text, mask=text)
        return ground.filter(ImageFilter.GaussianBlur(self.rng.uniform(0.4, 1.0)))


def fields(page: Page, facts: list[Fact], y: int) -> int:
    """Labels beside their values, or above them in two columns. Returns where they end."""
    width, size = page.size[0], page.rng.randrange(22, 29)
    above = page.layout == "ticket" or (page.layout == "form" and page.rng.random() < 0.5)
    gap = size if page.layout == "invoice" else 2 * size
    for row in itertools.zip_longest(*[iter(facts)] * (2 if above else 1)):
        bottom = y
        for x, fact in zip((80, width // 2 + 20), filter(None, row), strict=False):
            if above:
                page.write(x, y, fact.label.upper(), size - 5, "#555555")
                at = x, y + size + 6
            elif page.layout == "settings":
                page.write(x, y, fact.label, size)
                page.draw.line((60, y - size // 2, width - 60, y - size // 2), "#cccccc", 2)
                at = width - 80 - page.font(size).getlength(fact.value), y
            else:
                end = page.write(x, y, fact.label and f"{fact.label}:", size, bold=True)[2]
                at = (end + 14 * bool(fact.label) if page.layout == "card" else width * 0.45), y
            box = page.write(*at, fact.value, size)
            page.printed.append((fact, box))
            bottom = max(bottom, box[3])
        y = bottom + gap
    return y


def prose(page: Page, facts: list[Fact], y: int) -> int:
    size = page.rng.randrange(23, 28)
    font, x = page.font(size), 80.0

    def flow(text: str) -> Edges:
        nonlocal x, y
        boxes = []
        for word in text.split():
            if x + font.getlength(word) > page.size[0] - 80:
                x, y = 80, y + size * 3 // 2
            boxes.append(page.write(x, y, word, size))
            x += font.getlength(f"{word} ")
        return (*np.min(boxes, 0)[:2].tolist(), *np.max(boxes, 0)[2:].tolist())

    y = page.write(80, y, page.fill("{date} /  / Dear {first} {last},"), size)[3] + 2 * size
    flow("Thank you for writing to us about your order. We are sorry that it fell short.")
    for number, fact in enumerate(facts):
        if number % 3 == 2:
            x, y = 80, y + 3 * size
        flow(fact.label)
        page.printed.append((fact, flow(fact.value)))
        x -= font.getlength(" ")
        flow(page.rng.choice([".", ", as our records show.", ", which you may wish to note."]))
    return page.write(80, y + 3 * size, page.fill("Yours sincerely, / {first} {last}"), size)[3]


def invoice(page: Page, facts: list[Fact], y: int) -> int:
    y = fields(page, facts, y) + 40
    columns = [page.size[0] * share for share in (0.08, 0.45, 0.58, 0.78)]
    for x, head in zip(columns, ("Item", "Qty", "Unit price", "Amount"), strict=True):
        page.write(x, y, head, 24, bold=True)
    page.draw.line((70, y + 38, page.size[0] - 70, y + 38), "#333333", 2)
    goods, total, units = page.rng.sample(GOODS, page.rng.randrange(3, 7)), 0.0, 0
    for name in goods:
        count, price = page.rng.randrange(2, 9), page.rng.randrange(400, 19000) / 100
        y, total, units = y + 52, total + count * price, units + count
        cells = name, str(count), f"{price:.2f}", f"{count * price:,.2f}"
        boxes = [page.write(x, y, cell, 24) for x, cell in zip(columns, cells, strict=True)]
        asks = f"How much does one {name.lower()} cost?"
        page.printed.append((Fact(f"unit price of the {name.lower()}", cells[2], asks), boxes[2]))
    page.unprinted = [
        Asked("count", "How many different items are listed?", str(len(goods))),
        Asked("sum", "What do the quantities add up to?", str(units)),
    ]
    return fields(page, [Fact("Total", f"{total:,.2f}", "How much is owed?")], y + 80)


def scene(page: Page, facts: list[Fact]) -> None:
    y, (width, height) = page.size[1] // 9, page.size
    for number, fact in enumerate(facts):
        page.family = page.rng.choice(FONTS)
        size = page.rng.randrange(40, 70) if number else 150
        while (length := page.draw.textbbox((0, 0), fact.value, page.font(size, True))[2]) > (
            width * 0.8
        ):
            size -= 4
        x = (width - length) * page.rng.uniform(0.35, 0.65)
        ink = page.rng.choice(["#ffffff", "#ffe98a", "#f3e6d0"])
        box = page.write(x, y, fact.value, size, ink, bold=True)
        page.printed.append((fact, box))
        y = box[3] + page.rng.randrange(height // 18, height // 11)
    lines = sum(len(fact.value.splitlines()) for fact in facts)
    page.unprinted.append(Asked("count", "How many lines of text are there?", str(lines)))


def plainly(fact: Fact) -> str:
    """The question in the words of the label, which may be the start of a sentence."""
    if sentence := re.fullmatch(r"We received your (.*) on", fact.label):
        return f"On what date was the {sentence[1]} received?"
    noun = re.sub(r"^(Your|Our|The|There is a|We have agreed to a) | (is|of)$", "", fact.label)
    return f"What is the {noun if noun[:2].isupper() else noun.lower()}?"


def drawn(layout: str, rng: random.Random, unprinted: bool) -> tuple[Page, Iterator[Asked]]:
    page = Page(layout, rng)
    lines = (line.strip().split("|") for line in FACTS[layout].splitlines())
    head, *facts = (Fact(label, page.fill(value), asks) for label, value, asks in lines)
    absent = facts.pop(rng.randrange(len(facts)))
    if layout in ("form", "letter", "ticket", "label"):
        page.unprinted.append(Asked("yes", f"Does this mention {head.value}?", "yes"))
    if page.scene:
        scene(page, [head, *rng.sample(facts, len(facts))])
    else:
        page.printed.append((head, page.write(80, 90, head.value, 46, COLOURS[page.colour], True)))
        body: Callable[..., int] = {"letter": prose, "invoice": invoice}.get(layout, fields)
        body(page, facts, 210)

    def questions() -> Iterator[Asked]:
        # Headings and values of several lines are few, so they are favoured.
        def rank(entry: tuple[Fact, Edges]) -> float:
            return rng.random() / (3 if entry[0] is head or "\n" in entry[0].value else 1)

        styles = itertools.cycle(rng.sample(["label", "reworded"], 2))
        for fact, box in sorted(page.printed, key=rank)[:3]:
            kind = next(styles) if fact.label else "unlabelled"
            question = plainly(fact) if kind == "label" else fact.reworded
            yield Asked(kind, question, fact.value.replace("\n", " "), page.turned(box))
        labelled = absent.label and rng.random() < 0.5
        yield Asked("absent", plainly(absent) if labelled else absent.reworded, "")
        if unprinted:
            yield rng.choice(page.unprinted)

    return page, questions()


@click.command(help=__doc__)
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
@click.option("--pages", type=click.IntRange(1), default=24, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(out: Path, pages: int, seed: int) -> None:
    (out / "images").mkdir(parents=True, exist_ok=True)
    rng = random.Random(seed)
    scenes = itertools.cycle(SCENES)
    papers = itertools.cycle(layout for layout in FACTS if layout not in SCENES)
    with (out / "questions.jsonl").open("w", encoding="utf-8") as rows:
        for number in range(pages):
            layout = next(scenes if number % 3 == 2 else papers)
            # One page in each three, at a place that moves, so that scenes get their turn.
            page, questions = drawn(layout, rng, unprinted=number % 3 == (number // 3 + 2) % 3)
            image = f"images/{number:03}-{layout}.jpg"
            page.picture().save(out / image, quality=rng.randrange(55, 85))
            for asked in questions:
                row = {
                    "question": asked.question,
                    "answer": asked.answer,
                    "image": image,
                    "width": page.size[0],
                    "height": page.size[1],
                    "bboxs": [asked.box] if asked.box else [],
                    "dataset": "drawn",
                    "layout": layout,
                    "kind": asked.kind,
                }
                print(json.dumps(row), file=rows)


if __name__ == "__main__":
    main()
