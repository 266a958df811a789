import pytest
import transformers as hf

from support.tiny_bert import saved_bert
from viscot.models.quoter import EncoderQuoter


@pytest.fixture(scope="module")
def quoter(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quoter")
    return EncoderQuoter(saved_bert(hf.BertForQuestionAnswering, folder, labels=2), "cpu")


@pytest.mark.parametrize("passage", ["Cat", "One [SEP] two\n  three", "cat " * 2000])
@pytest.mark.parametrize("question", ["a cat?", "a " * 2000])
async def test_a_quote_is_a_short_stretch_of_its_passages_own_characters(quoter, question, passage):
    quote = await quoter.quote(question, passage)
    assert quote.text in " ".join(passage.split())
    assert 1 <= len(quote.text.split()) <= 31


async def test_an_empty_passage_holds_no_answer(quoter):
    quote = await quoter.quote("a cat?", " ")
    assert (quote.text, quote.odds < 0) == ("", True)


def test_an_encoder_that_was_not_trained_to_quote_is_refused(tmp_path):
    with pytest.raises(ValueError, match="not trained"):
        EncoderQuoter(saved_bert(hf.BertModel, tmp_path, labels=2), "cpu")
