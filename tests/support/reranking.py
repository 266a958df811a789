"""A reranker and a quoter that need no weights."""

from viscot.models.quoter import Quote
from viscot.pipelines.documents.search.terms import terms_of, words_of


class SpellingReranker:
    """From -8 to 8, by the query's words in a passage once those in `synonyms` are translated."""

    def __init__(self, **synonyms):
        self.synonyms, self.read = synonyms, []

    async def scores(self, query, passages):
        self.read += passages
        terms = set(terms_of(query))
        words = ({self.synonyms.get(word, word) for word in words_of(each)} for each in passages)
        return [16 * len(terms & each) / len(terms) - 8 for each in words]


class KnowingQuoter:
    """Quotes its answer from a passage that has it, and else is sure that there is none."""

    def __init__(self, answer="", odds=10):
        self.answer, self.odds = answer, odds

    async def quote(self, question, passage):
        is_known = self.answer and self.answer in passage
        return Quote(self.answer, self.odds) if is_known else Quote("", -10)
