"""Puts together what watched code raised, swallowed and printed."""

from __future__ import annotations

from typing import Iterable, Sequence

from .. import limits
from ..disk import basename
from ..evidence import exceptions, reader
from ..model import Failure, LoadRequest
from . import questions
from .report import Report


def report_on(
    error: BaseException | None, tried: Sequence[LoadRequest], output: Iterable[str]
) -> Report | None:
    """`tried` holds every failed load, also the one that `error` may stand for."""
    raised = exceptions.read(error) if error else Failure()
    try:
        printed = reader.read_pieces(output)
    except limits.LimitError as limit:
        print(f"cudadiag: the output was not read. {limit}")
        printed = Failure()
    added = {request.name: request.added for request in tried}
    loads = [request._replace(added=added.get(request.name)) for request in raised.loads]
    for request in (*tried, *printed.loads):
        known = {name for load in loads for name in (basename(load.name), load.culprit)}
        stems = {name.partition(".")[0] for name in known}
        if basename(request.name) not in known and not (request.module and request.name in stems):
            loads.append(
                request._replace(severity="warning") if raised.loads or raised.symptoms else request
            )
    failure = raised._replace(loads=tuple(loads), symptoms=raised.symptoms + printed.symptoms)
    return questions.of_exception(error, failure) if error else questions.of_failure(failure)
