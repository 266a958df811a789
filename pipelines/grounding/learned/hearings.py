"""A lesson's shortlist, heard together with the model's readings and its untaught answer."""

import asyncio
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

from ...pages.words import Layout, spaced
from ...types import Status
from ..decision import READERS
from ..features import doubt_of
from ..needs import Need
from ..page_text import Ask, PageText
from ..readings import Said
from ..weights import Features, chance, log_odds, score
from .shortlists import Pick, Shortlist
from .spellings import is_wordy, letters

UNTAUGHT = "untaught"  # the reader that says what the base model would answer, and how surely
_BY_LABEL = "by_label"  # the model, asked for the label that the examples' answers had
_FLOOR = 0.01  # below it, one share is as good as another
_SURE = 0.9  # a reader that is seldom surer


class Option(NamedTuple):
    text: str  # empty for no answer
    pick: Pick | None  # None for that, and for an untaught answer that the lesson didn't list
    features: Features

    def has(self, feature: str) -> float:
        return self.features.get(feature, 0)


@dataclass(frozen=True)
class Hearing:
    shortlist: Shortlist
    readings: Mapping[str, Said]  # none, for an example on which the model was not tried

    @cached_property
    def options(self) -> list[Option]:
        shortlist, untaught = self.shortlist, self.readings.get(UNTAUGHT)
        options = [self._listed(pick) for pick in shortlist.picks]
        if untaught and untaught.words and not any(each.has("untaught.same") for each in options):
            features = self._features(untaught.text, 0) | {"unlisted": 1}
            options.append(Option(untaught.text, None, features))
        refusal = untaught.sureness if untaught and not untaught.words else 0
        usual = shortlist.lesson.absence + refusal * shortlist.strangeness
        nothing = {
            "nothing": 1,
            "nothing.taught": math.log(usual + _FLOOR),
            "nothing.strange": shortlist.strangeness,
            "nothing.tried": untaught is not None,
            "nothing.untaught": refusal,
        }
        return [
            *options,
            Option("", None, nothing | self._belief("nothing.learned", shortlist.absent)),
        ]

    @cached_property
    def best(self) -> Option:
        return self.options[self._scores.index(max(self._scores))]

    @property
    def confidence(self) -> float:
        return chance(self.shortlist.lesson.right, self.signs)

    @property
    def status(self) -> Status:
        if not self.best.text:
            return "not_found"
        return "verified" if self._is_sure and self.is_seconded else "unverified"

    async def checked(self, layout: Layout, ask: Ask, shown: str = "") -> Self:
        """With one more reading of the best's page, if a second opinion is all that it lacks.

        A model that misunderstands the user's question may still know the page's word for it.
        It reads what is `shown`, or else the page.
        """
        if self.is_seconded or not self._is_sure:
            return self
        lines = "|".join(spaced(run.text) for run in layout.runs)
        if not (labels := [each for each in self.shortlist.lesson.labels if spaced(each) in lines]):
            return self
        need = replace(Need.of(f"What is the {labels[0]}?", layout), way="printed")
        if shown:
            said = await PageText(shown, need, ask).answer()
        else:
            said = await (await asyncio.to_thread(PageText.of, layout, need, ask)).answer()
        return replace(self, readings={**self.readings, _BY_LABEL: said})

    @property
    def is_firm(self) -> bool:
        """Whether it has a value that would stand if all readers gave its rival, or none."""
        rivals = [each.text for each in self.options if each.text != self.best.text]
        verdicts = (self._if_all_say(rival).best.text for rival in {*rivals[:1], ""})
        return bool(self.best.text) and all(each == self.best.text for each in verdicts)

    @property
    def may_be_verified(self) -> bool:
        return self._if_all_say(self.best.text).status == "verified"

    @property
    def is_quoted(self) -> bool:
        """Whether the answer is the page's characters as they were read."""
        return self.best.pick is not None and self.best.text == self.best.pick.span.text

    @property
    def is_seconded(self) -> bool:
        """By the model. It may misread a letter of a name, but not a digit of a figure."""
        return any(map(self.best.has, (*READERS, _BY_LABEL)))

    @cached_property
    def signs(self) -> Features:
        """What tells whether the best option is right."""
        text, pick, has = self.best
        share = 1 / sum(math.exp(each - max(self._scores)) for each in self._scores)
        if not text:
            return {"nothing": 1, "nothing.share": log_odds(share)}
        doubt = doubt_of(pick.span) if pick and not has.get("known") else 0
        others = [each for each in self.options if each is not self.best and not has.get(UNTAUGHT)]
        signs = {
            "bias": 1,
            "share": log_odds(share),
            "learned": math.log((pick.share if pick else 0) + _FLOOR),
            "doubt": doubt,
            "doubt.unseen": doubt * (not has.get("zoom.whole")),
            "words": is_wordy(text) and not has.get("known"),
            "respelled": pick is not None and not self.is_quoted,
            "tried": bool(self.readings),
            "strange": self.shortlist.strangeness * (not has.get("untaught.whole")),
            "overruled": max((each.has("untaught.sure") for each in others), default=0),
            "rivalled": any(
                o.has(f"{r}.same") and not has.get(r) for o in self.options for r in READERS
            ),
        }
        signs |= {name: has.get(name, 0) for name in _SIGNS}
        return {name: float(value) for name, value in signs.items()}

    @property
    def _is_sure(self) -> bool:
        return self.is_quoted and self.confidence >= self.shortlist.lesson.verified_from

    @cached_property
    def _scores(self) -> list[float]:
        return [score(self.shortlist.lesson.join, each.features) for each in self.options]

    def _if_all_say(self, text: str) -> Self:
        return replace(self, readings=dict.fromkeys((*READERS, UNTAUGHT), Said(text, _SURE)))

    def _listed(self, pick: Pick) -> Option:
        lesson, text = self.shortlist.lesson, pick.span.text
        features = self._features(text, pick.share)
        known, is_ocr = pick.known, pick.span.pieces[0].run.source == "ocr"
        if known and _printed(known) == _printed(text):
            features["known"] = 1
        elif lesson.respells and is_ocr and not features.get("zoom.same"):
            features["known"], text = bool(known), pick.mended
        return Option(text, pick, features)

    def _features(self, text: str, share: float) -> Features:
        """On a strange page, the share of finding nothing goes to the base model's answer."""
        features, shortlist = self._agreement(text), self.shortlist
        features["untaught.strange"] = features.get("untaught.sure", 0) * shortlist.strangeness
        left = shortlist.absent * (1 - shortlist.lesson.absence) * features["untaught.strange"]
        return features | self._belief("learned", share + left)

    def _belief(self, name: str, share: float) -> Features:
        """The lesson's, which counts for less on a page that is unlike its examples."""
        belief = math.log(share + _FLOOR)
        return {name: belief, f"{name}.familiar": belief * (1 - self.shortlist.strangeness)}

    def _agreement(self, text: str) -> Features:
        features, words, is_figure = {}, Said(text).words, not is_wordy(text)
        for reader, said in self.readings.items():
            relation = "same" if letters(said.text) == letters(text) and not is_figure else None
            if relation := relation or said.relation(words):
                is_part = is_figure and relation == "part" and not _is_cut(text, said.text)
                is_whole = relation == "same" or is_part
                features[reader] = is_whole or not is_figure  # 12.80 is no misreading of 12.60
                features[f"{reader}.same"] = relation == "same"
                features[f"{reader}.whole"] = is_whole
                features[f"{reader}.sure"] = is_whole * said.sureness
        return features


_SIGNS = "known", "zoom", "text", "zoom.whole", "text.whole", "untaught.sure"


def _is_cut(figure: str, said: str) -> bool:
    """Whether it is only the last or first digits of a figure that is grouped by spaces."""
    own = re.escape(figure)
    ends = rf"(?<![\d.,])\d{{1,3}} (?=\d{{3}}\b){own}|{own}(?<![.,]\d\d) \d{{3}}\b"
    return bool(re.search(ends, said))


def _printed(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
