"""What a document says."""

import re

from chance import IDS, KINDS, VOCABULARY, Chance, Fact, plain

PRICED = ("invoice", "credit_note", "quote", "purchase_order", "booking")


class Content:
    """`facts` holds all that is printed, and nothing else."""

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
