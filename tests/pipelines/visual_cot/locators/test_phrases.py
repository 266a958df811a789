import pytest

from viscot.pipelines.visual_cot.locators.phrases import thing_asked_about


@pytest.mark.parametrize(
    ("question", "thing"),
    [
        ("What colour is the bus?", "bus"),
        ("WHAT COLOR IS THE BUS", "BUS"),
        ("What's the color of the sign in this photo? Be brief.", "sign"),
        ("What colour shirt is the man wearing?", "shirt"),
        ("What colour is the car on the left?", "car on the left"),
        ("how many dogs are there", "dogs"),
        ("How many people are in the picture?", "people"),
        ("How many red cars can you see?", "red cars"),
        ("How many birds?", "birds"),
        ("what is the man holding?", "man"),
        ("Where is the cat?", "cat"),
        ("Where is the bed?", "bed"),
        ("Where is the cat sitting?", "cat"),
        ("What is on the plate?", "plate"),
    ],
)
def test_a_question_about_looks_count_or_place_names_its_thing(question, thing):
    assert thing_asked_about(question) == thing


@pytest.mark.parametrize(
    "question",
    [
        "What is the total?",
        "how many days until it is due",
        "How many days are there until it is due?",
        "How many items are on the receipt?",
        "How many drills were ordered?",
        "How many were sold?",
        "what does the sign say",
        "What is on the sign?",
        "What is written on the bus?",
        "What number is on the middle bike?",
        "What is the total outstanding?",
        "Where is the shop?",
        "Where is the plane from?",
        "Where was the parcel delivered?",
        "What colour is it?",
        "What is in this picture?",
        "",
    ],
)
def test_a_question_about_print_or_the_whole_image_names_none(question):
    assert thing_asked_about(question) is None
