"""Labelled data, and a model that can only read what it zooms into."""

import json

from PIL import Image

from support.jobs import content, ended

SIZE = (1000, 1000)
MARK = [700, 800, 760, 830]  # painted red
MARK_AS_WRITTEN = "[0.700, 0.800, 0.760, 0.830]"


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def marked(path, number=0):
    """`number` shades a corner, since copies count as one image."""
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.new("RGB", SIZE, "white")
    image.paste("red", MARK)
    image.paste((255 - 23 * number % 250,) * 3, (0, 0, 40, 40))
    image.save(path, compress_level=1)


def receipts(path, images=3, each=2, **fields):
    """A question file whose questions go round its images, so that none are adjacent."""
    for number in range(images):
        marked(path.parent / f"{number}.png", number)
    rows = [
        {"image": f"{n % images}.png", "question": f"Total {n}?", "answer": "9.00", "bboxs": [MARK]}
        for n in range(images * each)
    ]
    return write_rows(path, [row | fields for row in rows])


def short_sighted(call):
    """Writes the mark's box, and answers rightly only from a crop or tiles that show the mark."""
    if "bounding box" in call.text:
        return MARK_AS_WRITTEN
    last = call.pictures[-1]
    is_close = last.detail == "high" or len(call.pictures) > 1
    return "9.00" if is_close and last.image.getextrema()[1][0] == 0 else "unclear"


def post(client, kind, data, **fields):
    return client.post("/v1/jobs", json={"kind": kind, "data": str(data)} | fields)


def finished(client, kind, data, **fields):
    response = post(client, kind, data, **fields)
    assert response.status_code == 202, response.text
    job = ended(client, response.json()["id"])
    assert job["status"] == "succeeded", job["error"]
    return job


def lines_of(client, job, filename):
    return [json.loads(line) for line in content(client, job, filename).splitlines()]


def warnings_of(job):
    return {warning["code"] for warning in job["warnings"]}
