"""A document's content, set as HTML."""

from html import escape
from typing import Any

from chance import VOCABULARY, plain
from content import Content

FONTS = "Liberation Sans|Liberation Sans|Liberation Serif|DejaVu Sans Condensed|Liberation Mono"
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


def div(*lines: str, style: str = "", kind: str = "") -> str:
    inner = "".join(f"<div>{line}</div>" for line in lines if line)
    return f'<div class="{kind}" style="{style}">{inner}</div>' if inner else ""


def beside(*blocks: str) -> str:
    return div(*(block or " " for block in blocks), kind="beside")


def cells(texts: list[str], tag: str = "td") -> str:
    return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"


class Layout:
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
