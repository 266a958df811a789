"""BERT with random weights, under any of its heads."""

import transformers as hf

from support.tiny_detectors import SHAPE


def saved_bert(kind, folder, labels=1):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "cat"]
    hf.BertTokenizer(vocab={word: n for n, word in enumerate(words)}).save_pretrained(folder)
    config = hf.BertConfig(vocab_size=len(words), num_labels=labels, initializer_range=0.3, **SHAPE)
    kind(config).save_pretrained(folder)
    return str(folder)
