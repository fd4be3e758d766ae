"""Adjudicate: the review desk, on the reports that reviewers differ on."""

from pages import review
from sufo_core.review.session import Adjudication
from sufo_core.study.reader import Study


def render(study: Study) -> None:
    review.render(study, Adjudication)
