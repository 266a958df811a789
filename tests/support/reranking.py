"""A reranker that needs no weights."""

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
