"""Ask about an image, save the evidence, then stream an answer. Needs a running `viscot serve`."""

from viscot.clients import Client, StepBody, TokenBody

with Client() as client:
    answer = client.answer("examples/notice.png", "What is the booking number?")
    print(answer.status, answer.answer)
    for evidence in answer.evidence:
        print(f"Page {evidence.page} has {evidence.text!r} at {evidence.box}")
    answer.draw().save("overlay.png")

    for event in client.stream_answer("examples/notice.png", "What is the booking number?"):
        match event:
            case StepBody():
                print(f"Looking at {event.box}")
            case TokenBody():
                print(event.text, end="", flush=True)
    print()
