"""A schema that a user might write for a document, with its truth."""

import re
from datetime import date
from typing import Any

from chance import FIELDS, NAMES, Fact
from content import PRICED, Content


class Request:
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
