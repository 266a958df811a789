import json

import pytest

from viscot.pipelines.datasets import Story, StoryStep, stories

ROW = {"steps": ["Mix.", "Bake."]}


def sentence(story, order):
    return [
        {
            "story_id": story,
            "photo_flickr_id": "17",
            "worker_arranged_photo_order": order,
            "original_text": f"Ann, {order}.",
            "text": "[female] .",
        }
    ]


def test_steps_may_be_text_an_image_or_both(put):
    image = put("a.png")
    steps = ["Mix.", {"image": "a.png"}, {"text": "Bake.", "image": "a.png"}]
    expected = StoryStep("Mix."), StoryStep("", image), StoryStep("Bake.", image)
    assert list(stories(put("s.jsonl", [{"id": 0, "title": "Bread", "steps": steps}]))) == [
        Story(id="0", file="s.jsonl", line=1, title="Bread", steps=expected)
    ]


def test_ids_tell_the_files_of_a_folder_apart(put, tmp_path):
    put("a.jsonl", [ROW])
    put("b.jsonl", [ROW])
    assert [story.id for story in stories(tmp_path)] == ["a.jsonl:1", "b.jsonl:1"]


@pytest.mark.parametrize("indent", [None, 1])
def test_vist_sentences_are_gathered_into_stories_in_the_workers_order(put, indent):
    image = put("val/17.png")
    annotations = [sentence(*place) for place in [(7, 1), (7, 0), (8, 0), (8, 2)]]
    content = json.dumps({"images": [{"id": "17"}], "annotations": annotations}, indent=indent)
    story, problem = stories(put("val.json", content))
    assert (story.id, story.kind) == ("7", "story")
    assert story.steps == (StoryStep("Ann, 0.", image), StoryStep("Ann, 1.", image))
    assert "Story 8 lacks a sentence" in problem.message


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_wikihow_headlines_become_steps_however_long_the_article(put, newline):
    content = f'headline,title,text\n"\nMix, gently.,\nBake.",How to Bake,{"x" * 200_000}\n,Empty,x'
    story, problem = stories(put("wikihowAll.csv", content.replace("\n", newline)))
    assert (story.title, story.kind, story.line) == ("How to Bake", "instructions", 2)
    assert story.steps == (StoryStep("Mix, gently."), StoryStep("Bake."))
    assert (problem.line, problem.message) == (5, "`headline` is missing or empty.")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"title": "Bread"}, "`steps` is missing"),
        ({"steps": ["Mix."]}, "at least 2 steps"),
        ({"steps": ["Mix.", {}]}, "Step 2 has neither"),
        ({"steps": ["Mix.", {"image": "gone.png"}]}, "not found"),
        ({"steps": ["Mix.", {"image": "s.jsonl"}]}, "not an image"),
    ],
)
def test_a_bad_story_is_a_problem_on_its_line_and_the_next_is_read(put, row, message):
    _, problem, last = stories(put("s.jsonl", [ROW, row, ROW]))
    assert (problem.line, last.id) == (2, "3")
    assert message in problem.message


def test_the_published_layouts_give_the_same_steps_as_their_json_lines(shared_data):
    def steps(name):
        return [story.steps for story in stories(shared_data / name)]

    assert steps("vist/excerpt.story-in-sequence.json") == steps("vist/stories.jsonl")
    assert steps("wikihow/wikihowAll.excerpt.csv") == steps("wikihow/articles.jsonl")[:10]


def test_words_beside_a_steps_text_are_not_passed_over_in_silence(put):
    steps = ["Mix.", {"title": "Loosen the nuts", "text": "Use a wrench.", "id": "step 2"}]
    list(stories(put("rows.jsonl", [{"steps": steps}]), warn=(warnings := []).append))
    [warning] = warnings
    assert warning.message.endswith("words too: `title` in rows.jsonl.")
