"""Several questions at once, about an image that is sent once. Needs a running `viscot serve`."""

import asyncio

from viscot.clients import AsyncClient

QUESTIONS = ["What is the booking number?", "What is this notice about?"]


async def main() -> None:
    async with AsyncClient() as client:
        image = await client.files.upload("examples/notice.png")
        answers = await asyncio.gather(*(client.answer(image, each) for each in QUESTIONS))
        await client.files.delete(image.id)
    for question, answer in zip(QUESTIONS, answers, strict=True):
        print(question, answer)


asyncio.run(main())
