import asyncio
from dataclasses import replace
from functools import partial

import pytest
from PIL import Image

from support.labels import meanings
from support.pictures import encoded
from support.reranking import KnowingQuoter
from support.searching import Library, Scan, filler
from viscot.models.errors import EngineUnavailable, InputError
from viscot.pipelines.documents.search import contents, finder, scoring
from viscot.pipelines.events import Notice, Progress
from viscot.pipelines.meanings import Meanings
from viscot.pipelines.pages.documents import Document

QUESTION, LOCKER = "What is the locker code?", "Locker code: 6048"


def quoting(answer):
    return partial(asyncio.sleep, 0, KnowingQuoter(answer))


def undrawable(document, *numbers):
    def draw(number):
        if number in numbers or not numbers:
            raise InputError("damaged") if numbers else AssertionError("a page was drawn")
        return document.draw(number)

    return replace(document, draw=draw)


@pytest.fixture
def surveyed(monkeypatch):
    """The numbers of the pages whose layer was taken in."""
    numbers, real = [], contents.survey_pages

    def survey_pages(source, pages):
        for number, survey in zip(pages, real(source, pages), strict=True):
            numbers.append(number)
            yield survey

    monkeypatch.setattr(contents, "survey_pages", survey_pages)
    return numbers


async def test_a_long_file_is_ranked_from_a_shortlist_without_drawing_a_page():
    library = Library(*filler(229), LOCKER, *filler(20))
    *progress, ranking = await library.events(QUESTION, undrawable(library.document))
    assert ranking.numbers[0] == 230
    assert sorted(ranking.numbers) == list(range(1, 251))
    assert progress[-1] == Progress("indexing", 250, 250)
    assert len(library.reranker.read) <= scoring.USUAL


async def test_callers_share_one_index_by_the_files_content(surveyed, tmp_path):
    library = Library(*filler(120), LOCKER)
    (path := tmp_path / "copy.pdf").write_bytes(library.data)
    found = await asyncio.gather(library.search(QUESTION), library.search("locker"))
    assert [*found, await library.search(QUESTION, Document.of(path, None))] == [(121, [])] * 3
    assert surveyed == list(range(1, 122))


async def test_a_caller_that_leaves_spoils_nothing_for_the_next(surveyed):
    library = Library(*filler(120), LOCKER)
    events = library.desk.finder.ranked(library.document, QUESTION)
    assert (await anext(events)).done < 121
    await events.aclose()
    assert await library.search(QUESTION) == (121, [])
    assert surveyed == list(range(1, 122))


async def test_only_the_latest_files_are_kept(surveyed, monkeypatch):
    monkeypatch.setattr(finder, "KEPT_FILES", 1)
    library, other = Library("Rivers", LOCKER), Library(LOCKER, "Hills").document
    found = [await library.search(QUESTION, each) for each in (None, other, None)]
    assert [page for page, _ in found] == [2, 1, 2]
    assert surveyed == [1, 2] * 3


async def test_keywords_that_a_passage_has_need_no_reranker():
    library = Library(*filler(9), "The date of birth is due soon", "Due date: 3 May")
    assert await library.search("due date") == (11, [])
    assert not library.reranker.read


async def test_a_page_in_another_language_is_found_by_its_meaning():
    library = Library(*filler(25), "Schliessfach Kennzahl: 6048", schliessfach="locker")
    assert await library.search(QUESTION) == (26, [])


@pytest.mark.parametrize("query", ["What is the total?", "total"])
async def test_a_label_in_another_language_is_found_where_the_reranker_sees_nothing(query):
    library = Library(*filler(40), "Gesamtbetrag 12,00", labels=meanings(gesamtbetrag="total"))
    assert await library.search(query) == (41, [])


async def test_only_a_file_in_another_language_needs_the_label_encoder():
    async def failing():
        raise EngineUnavailable("Could not load it.")

    english = Library("The rivers", "The hills", labels=Meanings(failing))
    german = Library("Die Berge", "Die Seen", labels=Meanings(failing))
    assert await english.search(QUESTION) == (1, ["no_matching_page"])
    assert await german.search(QUESTION) == (1, ["no_label_encoder", "no_matching_page"])


@pytest.mark.parametrize("question", ["What colour is the logo?", "Summarise this", "", '"* (-'])
async def test_a_question_that_matches_nothing_lands_on_the_first_page(question):
    library = Library("Welcome", "This is what the hills are", *filler(3))
    assert await library.search(question) == (1, ["no_matching_page"])


async def test_without_its_reranker_a_search_goes_by_words_and_says_so():
    loads = []

    async def failing():
        loads.append(1)
        raise EngineUnavailable("Could not load it.")

    library = Library("The dress code", LOCKER, *filler(3), reranker=failing)
    assert [await library.search(QUESTION) for _ in range(2)] == [(2, ["no_reranker"])] * 2
    assert len(loads) == 1


async def test_pictures_are_read_only_when_the_text_does_not_answer():
    library = Library(Scan("Gate code: 7316"), *filler(3), LOCKER)
    assert await library.search(QUESTION) == (5, ["pages_not_searched"])
    assert not library.pages_read
    assert await library.search("What is the gate code?") == (1, [])


async def test_a_scan_is_read_to_its_end_for_want_of_a_sure_match_and_only_once():
    library = Library(Scan("A locker"), *filler(18, Scan), Scan(LOCKER))
    events = await library.events(QUESTION)
    reading = [e for e in events if isinstance(e, Progress) and e.stage == "reading"]
    assert reading == [Progress("reading", done, 20) for done in range(21)]
    assert events[-1].numbers[0] == 20
    assert await library.search("Where are the hills?") == (2, [])
    assert library.pages_read == list(range(1, 21))


async def test_a_scan_that_is_left_early_names_the_pages_that_were_not_searched():
    library = Library(*filler(2, Scan), Scan(LOCKER), *filler(17, Scan))
    *_, notice, ranking = await library.events(QUESTION)
    assert (ranking.numbers[0], ranking.has_more) == (3, True)
    assert isinstance(notice, Notice)
    assert notice.message.endswith("were not searched: 9 to 20.")


async def test_a_tiffs_frames_are_searched():
    library, frames = Library("Rivers", LOCKER), [Image.new("L", (60, 40), n) for n in (0, 9)]
    tiff = encoded(frames[0], "TIFF", save_all=True, append_images=frames[1:])
    assert await library.search(QUESTION, Document.of(tiff, None)) == (2, [])


async def test_a_page_that_cannot_be_drawn_is_named_and_passed_over():
    library = Library(*filler(2, Scan), Scan(LOCKER))
    document = undrawable(library.document, 1)
    assert await library.search(QUESTION, document) == (3, ["pages_unreadable"])


async def test_a_file_whose_fonts_name_the_wrong_letters_is_read_by_ocr():
    shown = [*filler(3), LOCKER]
    garbled = ["".join(chr(ord(c) + 1) if c.isalpha() else c for c in f"{t} {t}") for t in shown]
    assert await Library(*garbled, shown=shown).search(QUESTION) == (4, [])


@pytest.mark.parametrize(
    ("question", "page"),
    [
        ("What is the locker code on page 2?", 2),
        ("What is the locker code on the last page?", 4),
        ("What is the locker code on pages 2-4?", 3),
        ("What is on the cover?", 1),
    ],
)
async def test_a_named_page_wins_over_a_better_match(question, page):
    assert await Library("Rivers", "Hills", LOCKER, "Lakes").search(question) == (page, [])


@pytest.mark.parametrize("kind", [str, Scan])
async def test_a_printed_page_number_comes_before_the_position(kind):
    numbered = [kind(f"Of rivers\n- {number} -") for number in range(1, 13)]
    library = Library(kind("Title"), kind("Preface"), *numbered)
    ranking = (await library.events("What is written on page 4?"))[-1]
    assert [hit.number for hit in ranking.hits] == [6, 4]
    assert ranking.question == "What is written on this page?"
    assert len(library.pages_read) <= 3


async def test_a_page_is_found_by_the_label_that_a_viewer_shows():
    labels = "/PageLabels << /Nums [0 << /S /r >> 2 << /S /D /St 41 >>] >>"
    library = Library(*filler(4), catalog=labels)
    assert await library.search("What is on page ii?") == (2, [])
    assert await library.search("What is on page 42?") == (4, [])


async def test_a_page_that_is_not_there_is_no_clue():
    found = await Library("Rivers", LOCKER).search("What is the locker code on page 9?")
    assert found == (2, ["no_such_page"])


async def test_a_tables_row_that_the_question_names_beats_prose_that_has_more_of_its_words():
    talk = "The club was glad of the boat hire of the year 2024, as the club was of all"
    pages = talk, "Boat hire 915 1,044", "Boat sheds and hire cars 12 14", *["The club 2024"] * 9
    assert (await Library(*pages).search("What was the club's boat hire in 2024?"))[0] == 2


async def test_the_page_with_a_figures_caption_beats_one_that_only_cites_it():
    pages = "The lakes are in Figure 2", "Fig. 21. A figure of 2 lakes", "Fig. 2. A figure of lakes"
    assert (await Library(*pages, *filler(3)).search("Which lakes are in Figure 2?"))[0] == 3


async def test_a_row_of_figures_does_not_draw_a_question_that_asks_for_words():
    pages = "The club records boat hire when it is paid", "Boat hire 915 1,044", *filler(9)
    assert (await Library(*pages).search("How does the club record boat hire?"))[0] == 1


@pytest.mark.parametrize("figures", [", 1, 7", " 12-14", " 01/02/2024", " 12 14"])
async def test_a_line_of_an_index_does_not_put_the_right_page_out_of_reach(figures):
    library = Library("The warranty period is a year", f"Warranty period{figures}", *filler(9))
    first, second, *_ = (await library.events("What is the warranty period?"))[-1].hits
    assert first.score - second.score < (4 if figures == " 12 14" else 1)


async def test_of_close_pages_the_one_that_answers_beats_one_on_the_same_topic():
    pages = "Ask the porter about the locker code", "The code of your locker is 6048"
    assert (await Library(*pages).search(QUESTION))[0] == 1
    assert await Library(*pages, quoter=quoting("6048")).search(QUESTION) == (2, [])


async def test_a_page_that_is_well_ahead_needs_no_quoter():
    async def quoter():
        raise AssertionError("the quoter was loaded")

    assert await Library(*filler(3), LOCKER, quoter=quoter).search(QUESTION) == (4, [])


async def test_a_search_goes_on_without_its_quoter_and_says_so():
    async def quoter():
        raise EngineUnavailable("It is not here.")

    library = Library("The locker code is 6048", "The locker code was 1177", quoter=quoter)
    assert await library.search(QUESTION) == (1, ["no_quoter"])


@pytest.mark.parametrize("name", ["Quillon", "quillon"])
async def test_a_page_need_not_name_what_the_whole_file_is_about(name):
    library = Library(
        "Quillon report", "Quillon makes ink", "Quillon has shops", "We have 90 staff"
    )
    assert (await library.search(f"How many staff does {name} have?"))[0] == 4
    assert "Quillon: We have 90 staff" in library.reranker.read


async def test_a_common_word_is_not_taken_for_the_files_subject():
    library = Library(*filler(4), "Rivers flood in May")
    await library.search("When do the rivers flood?")
    assert "Rivers flood in May" in library.reranker.read


async def test_one_party_of_a_bundle_is_not_taken_for_the_files_subject():
    pages = [
        f"Tenant: {name}\n{line}" for name in ("Ada", "Bo") for line in ("Rent", "Pets", LOCKER)
    ]
    await (library := Library(*pages)).search("What is the locker code of Ada?")
    assert all(each.startswith("Tenant") for each in library.reranker.read)


async def test_a_form_without_a_sentence_is_quoted_beside_a_page_that_has_one():
    library = Library("The locker code is lost", LOCKER, quoter=quoting("6048"))
    assert await library.search(QUESTION) == (2, [])


async def test_a_scan_gives_the_same_page_whether_it_is_read_now_or_was_before():
    misses = Scan("The locker is old"), Scan("The locker is blue")
    pages = *misses, *filler(22, Scan), Scan("The code is 6048")
    library = Library(*pages, quoter=quoting("6048"))
    assert await library.search(QUESTION) == await library.search(QUESTION) == (25, [])


async def test_a_fields_description_is_not_put_to_the_quoter():
    async def quoter():
        raise AssertionError("the quoter was loaded")

    library = Library("The total is 5", "The total is 7", quoter=quoter)
    query = "total The amount of the whole bill"
    events = library.desk.finder.ranked(library.document, query, is_question=False)
    assert [each async for each in events][-1].numbers == (1, 2)
