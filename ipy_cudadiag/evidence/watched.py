"""Evidence from watched code: what it raised, what it swallowed and what it printed."""

from __future__ import annotations

from typing import Iterable, Sequence

from .. import limits
from ..disk import basename
from ..loaders.request import LoadRequest
from . import Evidence, FailedLoad, exceptions
from .text import Reader


def read(
    error: BaseException | None, tried: Sequence[LoadRequest], output: Iterable[str], reader: Reader
) -> Evidence:
    """`tried` holds every failed load, also the one that `error` may stand for."""
    raised = exceptions.read(error, reader) if error else Evidence()
    try:
        printed = reader.read_pieces(output)
    except limits.LimitError as limit:
        print(f"cudadiag: the output was not read. {limit}")
        printed = Evidence()
    loads = [_with_folders_of_then(load, tried) for load in raised.loads]
    # Beside the failure that stopped the code, the others matter less.
    stopped = raised.loads or raised.clues
    for load in (*map(FailedLoad, tried), *(p._replace(printed=True) for p in printed.loads)):
        if not _is_among(load, loads):
            milder = load._replace(request=load.request.as_grave_as("warning"))
            loads.append(milder if stopped else load)
    clues = (*raised.clues, *(clue._replace(printed=True) for clue in printed.clues))
    return raised._replace(loads=tuple(loads), clues=clues)


def _with_folders_of_then(load: FailedLoad, tried: Sequence[LoadRequest]) -> FailedLoad:
    added = {request.name: request.call.added for request in tried}
    call = load.request.call._replace(added=added.get(load.request.name))
    return load._replace(request=load.request._replace(call=call))


def _is_among(load: FailedLoad, loads: Sequence[FailedLoad]) -> bool:
    known = {name for other in loads for name in other.names}
    stems = {name.partition(".")[0] for name in known} | {other.module for other in loads}
    return basename(load.request.name) in known or (bool(load.module) and load.module in stems)
