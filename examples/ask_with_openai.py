"""The same question through the `openai` package. Needs a running `viscot serve`."""

import base64
import os
from pathlib import Path

from openai import OpenAI

url = os.environ.get("VISCOT_URL", "http://127.0.0.1:8000")
image = base64.b64encode(Path("examples/notice.png").read_bytes()).decode()
question = [
    {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{image}"}},
    {"type": "text", "text": "What is the booking number?"},
]

with OpenAI(base_url=f"{url}/v1", api_key=os.environ.get("VISCOT_API_KEY", "unused")) as client:
    reply = client.chat.completions.create(
        model=client.models.list().data[0].id, messages=[{"role": "user", "content": question}]
    )
message = reply.choices[0].message
print(message.content, message.visual_cot["status"], message.visual_cot["evidence"])
