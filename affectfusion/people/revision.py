"""Who was who, with hindsight: all of a recording's traces, joined from the likest pair on."""

from collections.abc import Sequence

import numpy as np

from affectfusion.people.likeness import SAME_PLACE, Looks, evidence
from affectfusion.people.person import Trace


def final_names(traces: Sequence[Trace]) -> dict[Trace, str | None]:
    """Numbers, in the order of `traces`. A picture among people who move has none."""
    copies = {trace: Trace(trace.looks, trace.life) for trace in traces}
    for trace, copy in copies.items():
        copy.apart = {copies[other.whole] for other in trace.apart}
        copy.follows = copies[trace.follows.whole] if trace.follows else None
    groups = joined(list(copies.values()))
    alive = any(group.life.moves for group in groups)
    people = [group for group in groups if not (alive and group.life.still)]
    names = {group: str(number) for number, group in enumerate(people, 1)}
    return {trace: names.get(copy.whole) for trace, copy in copies.items()}


def joined(traces: Sequence[Trace], most: int | None = None) -> list[Trace]:
    """Fold those that are one person's into the earliest; or else the likest, down to `most`."""
    place = {trace: index for index, trace in enumerate(traces)}
    apart, follows = np.eye(len(traces), dtype=bool), np.zeros((len(traces), len(traces)))
    for index, trace in enumerate(traces):
        others = [place[other.whole] for other in trace.apart if other.whole in place]
        apart[index, others] = apart[others, index] = True
        if trace.follows and (before := place.get(trace.follows.whole)) is not None:
            follows[index, before] = follows[before, index] = SAME_PLACE
    looks = [trace.looks for trace in traces]
    alike = evidence(looks, looks)
    for _ in range(len(traces) - (most or 1)):
        scores = np.where(apart, -np.inf, alike + follows)
        if scores.max() <= (-np.inf if most else 0):
            break
        kept, gone = sorted(divmod(int(scores.argmax()), len(traces)))
        ours, theirs = traces[kept], traces[gone]
        ours.looks, ours.life = ours.looks + theirs.looks, ours.life + theirs.life
        ours.apart = {other.whole for other in ours.apart | theirs.apart}
        theirs.into, theirs.looks, theirs.apart = ours, Looks(), set()
        looks[kept] = ours.looks
        alike[kept] = alike[:, kept] = evidence([ours.looks], looks)[0]
        for links in (apart, follows):
            links[kept] = links[:, kept] = np.maximum(links[kept], links[gone])
        apart[gone] = apart[:, gone] = True
    return [trace for trace in traces if not trace.into]
