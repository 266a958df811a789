"""What transformers' own `generate` gives, to hold the embedded engine against."""


def greedy_logprobs(model, inputs):
    """Of the first six tokens."""
    inputs.pop("labels", None)
    output = model.generate(
        **inputs,
        max_new_tokens=6,
        do_sample=False,
        output_logits=True,
        return_dict_in_generate=True,
    )
    return [float(logits[0].log_softmax(-1).max()) for logits in output.logits]
