"""The course is one numbered run, and keeps its answers out of sight."""

import json
import re
from itertools import pairwise

import pytest
from checkout import ROOT

LESSONS = sorted((ROOT / "nbs/0_course").glob("*.ipynb"))


def cells_of(lesson):
    return [cell | {"source": "".join(cell["source"])} for cell in json.loads(lesson.read_text("utf-8"))["cells"]]


def test_the_lessons_are_numbered_with_no_gap_and_each_links_to_the_next():
    assert [int(lesson.name[:2]) for lesson in LESSONS] == list(range(1, len(LESSONS) + 1))
    for lesson, following in pairwise(LESSONS):
        links = re.findall(r"\]\(([\w./]+\.ipynb)\)", lesson.read_text("utf-8"))
        assert links[-1] == following.name
        assert all((lesson.parent / link).exists() for link in links), lesson.name


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_has_its_number_and_an_exercise_whose_answer_is_folded_in_jupyterlab_and_on_the_site(lesson):
    cells = cells_of(lesson)
    assert cells[0]["source"].startswith(f"# {int(lesson.name[:2])}. ")
    answers = [cell for cell in cells if cell["source"].startswith("#| code-summary: One answer\n#| code-fold: true")]
    assert answers
    assert all(
        cell["metadata"]["jupyter"]["source_hidden"] and re.search(r"check\w*\(", cell["source"]) for cell in answers
    )
