"""What ten fields cost against one.

    python benchmarks/many_fields.py

A real server with the default models extracts from one-page forms, which are drawn here: as PDFs
with a text layer, and as images. Each request has a page and values that it has not seen.
"""

import io
import random
import time
from statistics import median

import click
import httpx
import pypdfium2
from measured import server
from whole_files import FONT, lines_of, pdf, written

DATE = {"type": "string", "format": "date"}
NAMES = "Clara Novak", "Hugo Brennan", "Keiko Patel", "Farid Moreau", "Ingrid Okafor", "Owen Haddad"


def drawn(seed: str) -> tuple[bytes, dict[str, tuple[dict, object]]]:
    """The file, and each field's schema and value."""
    pick, lines, fields = random.Random(seed), ["Tenancy agreement", ""], {}

    def add(label: str, leaf: dict, text: str, value: object = None) -> None:
        lines.append(f"{label}: {text}")
        fields[label.lower().replace(" ", "_")] = leaf, value or text

    for label in ("Landlord", "Tenant"):
        add(label, {"type": "string"}, pick.choice(NAMES))
    for label in ("Contract number", "Meter number"):
        add(label, {"type": "string"}, f"K-{pick.randint(10_000, 99_999)}")
    for label in ("Start date", "End date", "Date of inspection"):
        day, month = pick.randint(13, 28), pick.randint(1, 12)
        add(label, DATE, f"{day}/{month:02}/2026", f"2026-{month:02}-{day}")
    for label in ("Rent", "Deposit", "Service charge"):
        amount = pick.randint(10_000, 300_000) / 100
        add(label, {"type": "number"}, f"${amount:,.2f}", amount)
    content = written([*lines, "", *lines_of(seed)[:12]])
    return pdf(["/Contents 3 0 R /MediaBox [0 0 612 792]"], content, resources=FONT), fields


def as_image(data: bytes) -> bytes:
    pypdfium2.PdfDocument(data)[0].render(scale=200 / 72).to_pil().save(out := io.BytesIO(), "png")
    return out.getvalue()


def measure(client: httpx.Client, is_image: bool, count: int, seed: int) -> tuple[float, int]:
    """Seconds, and how many fields are right."""
    data, fields = drawn(f"{is_image} {count} {seed}")
    asked = random.Random(seed).sample(list(fields), count)
    file = client.post("/v1/files", files={"file": ("form", as_image(data) if is_image else data)})
    schema = {"properties": {name: fields[name][0] for name in asked}}
    started = time.monotonic()
    reply = client.post("/v1/extract", json={"image": file.json()["id"], "schema": schema})
    found = reply.raise_for_status().json()["data"]
    return time.monotonic() - started, sum(found[name] == fields[name][1] for name in asked)


@click.command(help=__doc__)
@click.option("--files", type=int, default=5, help="For each cell. Times are their medians.")
def main(files: int) -> None:
    with (
        server(real=True) as running,
        httpx.Client(base_url=running.url, trust_env=False, timeout=None) as client,
    ):
        measure(client, True, 10, seed=-1)  # loads every model
        click.echo(
            "| Page | One field, seconds | Ten fields | Ratio | Right |\n|---|---|---|---|---|"
        )
        for name, is_image in (("Text layer", False), ("Image", True)):
            runs = [[measure(client, is_image, n, seed) for n in (1, 10)] for seed in range(files)]
            one, ten = (median(each[n][0] for each in runs) for n in (0, 1))
            right = sum(count for each in runs for _, count in each)
            click.echo(
                f"| {name} | {one:.1f} | {ten:.1f} | {ten / one:.2f} | {right} of {11 * files} |"
            )


if __name__ == "__main__":
    main()
