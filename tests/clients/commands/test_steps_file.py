import json

import pytest

from support.steps import CASES, random_texts, words
from viscot.clients.commands.steps_file import FileStep, read_steps
from viscot.models.errors import InputError

TEXTS = ["Mix the dough.", "Let it rise.", "Bake it."]


@pytest.fixture
def read(tmp_path):
    def read(content, story=None):
        path = tmp_path / "steps.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_steps(path, story)

    return read


def texts(file):
    return [step.text for step in file.steps]


@pytest.mark.parametrize(
    "marker",
    ["", "{}. ", "{}.", "{}) ", "({}) ", "{} - ", "{}\t", "Step {}: ", "STEP {} – ", "a) ", "- ",
     "-", "* ", "•", "  + ", "- [ ] ", "- [x] "],
)  # fmt: skip
@pytest.mark.parametrize("between", ["\n", "\r\n", "\r", " \n\n"])
def test_numbers_bullets_and_line_ends_are_no_part_of_a_step(read, marker, between):
    file = read("\ufeff" + between.join(marker.format(n) + t for n, t in enumerate(TEXTS, 1)))
    assert (texts(file), file.title) == (TEXTS, None)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_text_is_read_as_people_write_it(read, case, line_end):
    file = read(case["text"].replace("\n", line_end))
    assert (file.title, texts(file)) == (case.get("title"), case["steps"])


def test_every_word_ends_up_in_the_title_or_a_step_in_its_order(read):
    for text in random_texts(500):
        file = read(text)
        assert words(" ".join([file.title or "", *texts(file)])) == words(text), text


def test_a_list_pasted_from_a_terminal_loses_its_colours(read):
    assert texts(read("\n".join(f"\x1b[32m1. {text}\x1b[0m" for text in TEXTS))) == TEXTS


def test_a_markdown_image_is_its_steps_image(read):
    file = read("- Mix. ![](a.jpg)\n- Bake.\n![oven](<my b.png>)\n- ![](c.jpg)")
    assert file.steps == [
        FileStep("Mix.", "a.jpg"),
        FileStep("Bake. oven", "my b.png"),
        FileStep("", "c.jpg"),
    ]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(TEXTS, indent=2),
        json.dumps({"id": 7, "Steps": [{"Text": text, "image": None} for text in TEXTS]}),
        json.dumps([{"steps": [text.replace(" ", "\xa0") for text in TEXTS]}]),
        f"```json\n{json.dumps(TEXTS)}\n```\n",
        "\n\n".join(json.dumps({"text": text}) for text in TEXTS),
    ],
)
def test_every_json_layout_gives_the_same_steps(read, content):
    assert read(content).steps == [FileStep(text) for text in TEXTS]


def test_a_request_body_keeps_its_options(read):
    file = read(json.dumps({"steps": TEXTS, "title": "Bread", "pool": ["a.jpg"], "depth": 1}))
    assert (file.title, file.pool, file.options) == ("Bread", ["a.jpg"], {"depth": 1})


def test_one_of_several_stories_is_picked_by_its_id(read):
    content = (
        json.dumps({"id": 4, "steps": ["A", "B"]}) + "\n" + json.dumps({"id": 9, "steps": TEXTS})
    )
    assert texts(read(content, "9")) == TEXTS
    with pytest.raises(InputError, match=r"2 stories.*--story.*4, 9"):
        read(content)
    with pytest.raises(InputError, match="no story '5'"):
        read(content, "5")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('["Mix.",\n"Bake.",,]', "line 2: not valid JSON"),
        ('["Mix.", {"txt": "Bake."}]', "Step 2 must be a text"),
        ('["Mix.", 5]', "Step 2 must be a text"),
        ('["Mix.", {"title": "Bake", "text": "Use a tin."}]', "Step 2 has words in `title`"),
        ('["Mix.", {"text": "Add:", "items": ["salt"]}]', "Step 2 has words in `items`"),
        ('["Mix.", {"text": "Add.", "more": {"note": "salt"}}]', "Step 2 has words in `more`"),
        ('{"steps": "Mix."}', "must be lists"),
        ("Mix.\nBake.".encode("utf-16"), "Save it as UTF-8"),
        ("Mix.\nBake.".encode("utf-16-le"), "Save it as UTF-8"),
        ("Mix. ![](a.jpg) ![](b.jpg)\nBake.", "one image at most"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)
