"""Draws business documents as PDFs, each with a schema and its truth, to fit extraction on.

    python benchmarks/drawn_documents drawn --count 120 --seed 0

Whatever is regular here is learned as a law, so wording and layout are drawn block by block.
The words are in vocabulary.toml. questions.jsonl asks for their parties and sums in English.
It needs `chromium` on PATH.
"""

import json
import re
import shutil
from pathlib import Path

import click
import pypdfium2
from chance import Chance
from content import Content
from layout import Layout
from playwright.sync_api import sync_playwright
from request import Request

FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--no-proxy-server"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


def faults(pdf: bytes, printed: list[str]) -> list[str]:
    """Why a PDF cannot be used: it is too long, or its text lacks a truth."""
    with pypdfium2.PdfDocument(pdf) as document:
        pages = [page.get_textpage().get_text_range() for page in document]
    whole = re.sub(r"\W", "", "".join(pages))
    missing = [text for text in printed if re.sub(r"\W", "", text) not in whole]
    return missing + ["more than three pages"] * (len(pages) > 3)


def asked(content: Content) -> list[tuple[str, str]]:
    issuer, other = content.roles[:2]
    questions = {
        f"{issuer}.name": "Who issued this document?",
        f"{issuer}.address": "What is the issuer's address?",
        f"{other}.name": f"Who is the {other}?",
        "total": "What is the total?",
        "tax": "What is the tax amount?",
    }
    return [(q, content.facts[key].text) for key, q in questions.items() if key in content.facts]


@click.command(help=__doc__)
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
@click.option("--count", default=120, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(out: Path, count: int, seed: int) -> None:
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        raise click.ClickException("Put chromium on PATH.")
    out.mkdir(parents=True, exist_ok=True)
    with (
        sync_playwright() as playwright,
        (out / "truth.jsonl").open("w", encoding="utf-8") as truth,
        (out / "questions.jsonl").open("w", encoding="utf-8") as questions,
    ):
        page = playwright.chromium.launch(executable_path=path, args=FLAGS).new_page()
        for index in range(count):
            for attempt in range(10):
                content = Content(Chance(f"{seed} {index} {attempt}"))
                html, options = Layout(content).pages()
                request = Request(content)
                page.set_content(html)
                pdf = page.pdf(display_header_footer=True, print_background=True, **options)
                if not (found := faults(pdf, request.printed)):
                    break
                click.echo(f"Drawing document {index} again: {found}", err=True)
            else:
                raise click.ClickException(f"Document {index} cannot be drawn.")
            image = f"{index:03}-{content.name}.pdf"
            (out / image).write_bytes(pdf)
            row = {"image": image, "kind": content.name, "language": content.chance.locale}
            row |= {"schema": request.schema, "data": request.data}
            print(json.dumps(row, ensure_ascii=False), file=truth, flush=True)
            for question, answer in asked(content):
                row = {"image": image, "question": question, "answer": answer}
                if figure := re.fullmatch(r"\D{0,4}?(\d[\d\s.,']*\d)\D{0,4}", answer):
                    row["possible_answers"] = [figure[1]]  # without its currency
                print(json.dumps(row, ensure_ascii=False), file=questions, flush=True)


if __name__ == "__main__":
    main()
