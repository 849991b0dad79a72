"""Every case in tests/cases. `python tests/run.py --refresh` rewrites the expected reports."""

import os

import pytest

from ipy_cudadiag.evidence import reader

from .support import cases

CASES = cases.read_all()


def marked(case):
    marks = [getattr(pytest.mark, case.system)] if case.system else []
    return pytest.param(case, id=case.name, marks=marks)


@pytest.mark.parametrize("case", [marked(case) for case in CASES])
def test_the_whole_report(world, case):
    reports = cases.reports(case, world)
    if os.environ.get("IPY_CUDADIAG_REFRESH"):
        case.expected_file.write_bytes(reports.encode())
    assert reports == case.expected_file.read_text(encoding="utf-8")


def test_every_message_has_a_case():
    texts = [text for case in CASES for text in case.inputs]
    cues = [row[0] for row in (*reader.LOADS, *reader.SYMPTOMS)]
    assert [cue for cue in cues if not any(cue in text for text in texts)] == []
