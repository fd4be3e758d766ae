"""Remembers what was worked out from a study, for as long as that study is in use."""

from collections.abc import Callable
from functools import lru_cache, partial, wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, cast

MOST_RESULTS = 32  # of one function


class Remembering(Protocol):
    known: dict[object, Callable[..., Any]]


Owner = TypeVar("Owner", bound=Remembering)
Given = ParamSpec("Given")
Result = TypeVar("Result")


def per_study(
    work: Callable[Concatenate[Owner, Given], Result],
) -> Callable[Concatenate[Owner, Given], Result]:
    """For a function of a study that reads no verdict. Its results are shared: change none."""

    @wraps(work)
    def remembering(study: Owner, /, *arguments: Given.args, **named: Given.kwargs) -> Result:
        if work not in study.known:
            study.known[work] = lru_cache(MOST_RESULTS)(partial(work, study))
        return cast(Result, study.known[work](*arguments, **named))

    return remembering
