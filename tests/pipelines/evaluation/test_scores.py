import pytest

from viscot.pipelines.evaluation import scores


@pytest.mark.parametrize(
    ("reply", "answers", "expected"),
    [
        ("  Sanyu\n SHOP ", ["SANYU shop"], 1),
        ("kitten", ["sitting"], 1 - 3 / 7),
        ("9.00.", ["9.00"], 0.8),
        ("abxy", ["abcd"], 0),
        ("", ["9.00"], 0),
        ("12.5", ["twelve", "12.50"], 0.8),
    ],
)
def test_anls_takes_the_best_answer_and_is_zero_from_half_wrong(reply, answers, expected):
    assert scores.anls(reply, answers) == pytest.approx(expected)


def test_contains_looks_for_the_truth_in_the_reply_and_not_the_other_way():
    assert scores.contains("It is  MAIN\nSTRASSE 4.", ["main straße 4"]) == 1
    assert scores.contains("main", ["main street"]) == 0
    assert scores.contains("", ["main"]) == 0


def test_contains_does_not_ask_for_the_truths_closing_full_stop():
    assert scores.contains("Aeon Co. Bhd", ["AEON CO. BHD."]) == 1
    assert scores.contains("a comma", ["."]) == 0


def test_an_exact_match_ignores_only_case_spacing_and_a_closing_full_stop():
    assert scores.exact_match(" Bryan  Owens.", ["x", "bryan owens"]) == 1
    assert scores.exact_match("900", ["9.00"]) == 0


@pytest.mark.parametrize(("votes", "expected"), [(0, 0), (1, 0.3), (2, 0.6), (3, 0.9), (4, 1)])
def test_vqa_accuracy_has_its_published_values_for_ten_answers(votes, expected):
    answers = ["cat"] * votes + ["dog"] * (10 - votes)
    assert scores.vqa_accuracy("cat", answers) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("reply", "truth", "expected"),
    [
        ("The two dogs.", "2 dogs", 1),
        ("1,000", "1000", 1),
        ("dont", "don't", 1),
        ("t-shirt", "t shirt", 1),
        ("2.5", "25", 0),
    ],
)
def test_vqa_accuracy_ignores_articles_punctuation_and_spelled_numbers(reply, truth, expected):
    assert scores.vqa_accuracy(reply, [truth] * 10) == expected


def test_vqa_accuracy_needs_several_answers_and_can_reach_one_with_few():
    assert scores.vqa_accuracy("cat", ["cat"]) is None
    assert scores.vqa_accuracy("cat", ["cat", "cat"]) == 1


@pytest.mark.parametrize(
    ("reply", "truth", "expected"),
    [
        ("1,040.", "1000", 1),
        ("1060", "1000", 0),
        ("-10.2", "-10", 1),
        ("50%", "0.5", 1),
        ("0.01", "0", 0),
        ("Yes", "yes", 1),
        ("-", "%", 0),
        ("", "5", 0),
    ],
)
def test_relaxed_accuracy_allows_a_number_five_percent(reply, truth, expected):
    assert scores.relaxed_accuracy(reply, [truth]) == expected


@pytest.mark.parametrize(
    ("reply", "truth", "expected"),
    [
        ("No.2,JALAN 19/9", "no 2, Jalan 19 / 9.", 1),
        ("$\uff19.00", "9,00", 1),
        ("RM 9.00", "9.00", 0),
        ("काम", "कम", 0),
        ("", "%", 0),
        ("%", "%", 1),
    ],
)
def test_exact_goes_by_letters_and_digits_alone(reply, truth, expected):
    assert scores.exact(reply, ["other", truth]) == expected
