import numpy as np
import torch

from viscot.models.engines.embedded.memory import PrefixCache

TOKEN_BYTES = 2 * 4


def keep(cache, tokens):
    """Each token's key and value is its id."""
    memory = cache.longest(content := np.array(tokens))
    new = torch.tensor(tokens[memory.length :], dtype=torch.float32)
    [store] = memory.write(0, new.expand(2, 1, -1)[..., None])
    assert store[0].flatten().tolist() == tokens
    memory.length = len(tokens)
    cache.keep(content, memory)


def test_a_long_prompt_is_not_kept_for_the_first_token_that_all_others_share():
    cache, later = PrefixCache(1000 * TOKEN_BYTES), [[1] + [n] * 99 for n in range(3, 30)]
    for tokens in ([1] + [2] * 699, *later):
        keep(cache, tokens)
    assert [cache.longest(np.array(each)).length for each in later[-10:]] == [100] * 10
    assert cache.nbytes <= 1000 * TOKEN_BYTES
