from dataclasses import replace
from datetime import date, timedelta
from types import SimpleNamespace

import pytest

from support.teaching import HAULIERS, LOAD, docket, nett, outcome, paper, reading, weights
from viscot.pipelines.documents.extraction.nodes import Leaf
from viscot.pipelines.training.teaching.account import VERIFIED_FROM, verified_from
from viscot.pipelines.training.teaching.course import teach
from viscot.pipelines.training.teaching.records import Doubt, Tally, Topic


async def test_answers_alone_teach_what_the_base_model_gets_wrong():
    got = await outcome(model=reading("Gross"))
    assert (got.verdict, got.before, got.after) == ("learned", Tally(0, 12), Tally(12, 12))
    assert (got.unchecked, got.not_on_page, got.likely_mistakes) == (1, (), ())
    assert (got.lesson.kind, got.lesson.labels) == ("amount", ("Nett",))


async def test_a_lesson_that_does_worse_than_the_base_model_is_not_kept():
    def pages(number):  # no two have a label or a place in common, and the model knows them all
        names = [f"{'qwzxjkvbnmpf'[number] * 3}{end * 2}" for end in "abc"]
        rows = [f"{name} {weight}" for name, weight in zip(names, weights(number), strict=True)]
        return ["\n".join(rows[number % 3 :] + rows[: number % 3])]

    papers = [await paper(n, pages(n), LOAD, nett(n), reading("cc")) for n in range(4)]
    papers += [await paper(n, pages(n), LOAD, nett(n)) for n in range(4, 12)]
    [got] = teach(papers)
    assert (got.verdict, got.lesson, got.before) == ("no_better", None, Tally(4, 4))


async def test_the_models_agreement_never_counts_against_an_answer():
    def own(number):  # the layout can't tell which is wanted, and the model says the other
        return weights(number)[2 * (number % 2)]

    models = reading("Nett"), reading("Gross")
    [got] = teach([await paper(n, [docket(n)], LOAD, own(n), models[n % 2]) for n in range(20)])
    fitted = [*got.lesson.join.items(), *got.lesson.right.items()]
    assert all(weight > 0 for name, weight in fitted if name.startswith(("text", "zoom")))


async def test_copies_of_a_file_never_vouch_for_each_other():
    def own(number):  # which weight is wanted follows no rule
        return weights(number)[number % 3]

    papers = [await paper(n, [docket(n)], LOAD, own(n)) for n in range(12)]
    copies = [replace(each, name=f"copy {n}") for each in papers for n in range(3)]
    strangers = [replace(each, original=f"{at}") for at, each in enumerate(copies)]
    assert teach(copies)[0].after.right <= 24 < 30 <= teach(strangers)[0].after.right


async def test_the_answers_that_could_go_unchecked_are_told_by_their_confidence():
    def own(number):  # where the nett is missing, either of the others is wanted
        return nett(number) if number < 14 else weights(number)[number % 2]

    def pages(number):
        return [
            docket(number) if number < 14 else "Slip\n" + "\n".join(sorted(weights(number)[:2]))
        ]

    sure, mixed = await outcome(), await outcome(answer=own, pages=pages, count=24)
    assert 0.5 < mixed.unchecked < sure.unchecked == 1
    assert min(sure.unchecked_from, mixed.unchecked_from) > 0.5


async def test_a_label_from_the_wrong_line_and_a_mistyped_one_are_named():
    labels = {3: weights(3)[0], 7: "0.01"}
    got = await outcome(answer=lambda n: labels.get(n, nett(n)), count=20)
    mistakes = {Doubt(f"row {n}", f"{n}.pdf", given, nett(n), 1) for n, given in labels.items()}
    assert set(got.likely_mistakes) == mistakes
    assert got.not_on_page == (Doubt("row 7", "7.pdf", "0.01"),)


@pytest.mark.parametrize(("count", "verdict"), [(2, "too_few"), (6, "not_printed")])
async def test_nothing_is_fitted_without_three_files_that_print_their_answer(count, verdict):
    got = await outcome(answer=lambda n: "heavy" if n > 1 else nett(n), count=count)
    assert (got.verdict, got.lesson, got.after) == (verdict, None, None)


def day(number):
    return date(2025, 1, 13) + timedelta(31 * number)


@pytest.mark.parametrize(
    ("topic", "printed", "answer"),
    [
        ("When is it due?", lambda n: f"{day(n):%d.%m.%Y}", lambda n: str(day(n))),
        ("What is owed?", lambda n: f"1.{n:03},50", lambda n: f"1{n:03}.5"),
        ("What is owed?", lambda n: f"$1,{n:03}.50", lambda n: 1000.5 + n),
        (
            Topic("/due", Leaf(path=("due",), format="date")),
            lambda n: f"{day(n):%d %B %Y}",
            lambda n: str(day(n)),
        ),
        (
            Topic("/owed", Leaf(path=("owed",), type="number")),
            lambda n: f"{n}7,50 €",
            lambda n: 10 * n + 7.5,
        ),
    ],
)
async def test_a_spreadsheet_may_spell_an_amount_or_a_date_otherwise(topic, printed, answer):
    got = await outcome(topic, answer, lambda n: [docket(n, f"Settle: {printed(n)}")], count=6)
    assert (got.after, got.not_on_page) == (Tally(6, 6), ())


@pytest.mark.parametrize("printed", ["1.97", "-197", "1970"])
async def test_another_number_with_the_same_digits_is_not_the_answer(printed):
    got = await outcome(answer=lambda n: "197", pages=lambda n: [f"Nett {printed}"], count=3)
    assert (got.verdict, len(got.not_on_page)) == ("not_printed", 3)


async def test_blank_pages_among_the_examples_are_reported_and_do_no_harm():
    got = await outcome(pages=lambda n: [docket(n) if n else ""])
    assert (got.after, [each.row for each in got.not_on_page]) == (Tally(11, 12), ["row 0"])


async def test_misreadings_are_respelled_only_where_answers_recur():
    def lone(number):
        return f"{'abcdefghijkl'[number] * 9} Ltd"

    recurring = await outcome("Who moved it?", lambda n: HAULIERS[n % 3])
    unique = await outcome("Who dug it?", lone, lambda n: [docket(n, f"Pit: {lone(n)}")])
    assert (recurring.lesson.respells, unique.lesson.respells) == (True, False)


async def test_a_doubtful_lesson_that_loses_where_the_base_was_tried_is_not_kept():
    def page(number):
        return f"Docket\nFirst    {weights(number)[0]}\nSecond    {weights(number)[1]}"

    tried = [await paper(0, [page(0)], LOAD, weights(0)[1], reading("Second"))]
    rest = [await paper(n, [page(n)], LOAD, weights(n)[n % 4 == 0]) for n in range(1, 20)]
    [got] = teach(tried + rest)
    assert (got.before.right, got.after_where_tried.right, got.verdict) == (1, 0, "no_better")


@pytest.mark.parametrize(("errors", "is_raised"), [(5, False), (6, True)])
def test_the_bar_for_verified_rises_only_for_more_errors_than_chance_explains(errors, is_raised):
    def heard(place):  # the surest is first, and the errors are spread evenly
        hearing = SimpleNamespace(is_quoted=True, confidence=0.99 - place / 1000)
        return SimpleNamespace(hearing=hearing, is_right=place % 10 != 0 or place >= 10 * errors)

    assert (verified_from([heard(place) for place in range(60)]) > VERIFIED_FROM) == is_raised


async def test_a_cell_is_told_by_its_columns_heading():
    def page(number):
        columns = [("Month", *weights(number)[:2]), ("Total", *weights(number + 50)[:2])]
        rows = zip(("Kind ", "Rent ", "Fees "), *columns[:: (-1) ** number], strict=True)
        return "\n".join("    ".join(row) for row in rows)

    got = await outcome("What was it?", lambda n: weights(n)[1], lambda n: [page(n)])
    assert got.after == Tally(12, 12)
