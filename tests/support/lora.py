"""A LoRA adapter that peft has really trained, if only to repeat one sentence."""

import peft
import torch
from transformers import AutoModelForImageTextToText, AutoTokenizer

LANGUAGE = r".*(language|text)_model.*_proj"


def trained_adapter(checkpoint, folder, *, steps=8, rate=1e-2, seed=0, **options):
    torch.manual_seed(seed)
    model = AutoModelForImageTextToText.from_pretrained(checkpoint, dtype="float32")
    options = {"r": 8, "lora_alpha": 16, "target_modules": LANGUAGE} | options
    model = peft.get_peft_model(model, peft.LoraConfig(**options))
    ids = torch.tensor([AutoTokenizer.from_pretrained(checkpoint).encode("It is 7. It is 7.")])
    optimizer = torch.optim.Adam([each for each in model.parameters() if each.requires_grad], rate)
    for _ in range(steps):
        model(input_ids=ids, labels=ids).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(folder)
    return folder
