"""The table of an evaluation."""

from dataclasses import replace

import numpy as np

from samestep.evals.discover import Sides
from samestep.evals.results import Report, Side
from samestep.masking import mask_text
from samestep.notices import Verdict
from samestep.paper.provenance import Source
from samestep.render.export import captions
from samestep.render.export.model import Difference, Figure, Line, Order, Sheet


def evaluation_sheet(report: Report, sides: Sides, order: Order) -> Sheet:
    arms = {arm.name: arm for arm in (*sides.candidates, *filter(None, [sides.baseline]))}
    lead, alone = report.lead, len(report.comparisons) == 1

    def line(side: Side, items: int | None, verdict: Verdict) -> Line:
        sources = [
            Source(one.name, mask_text(str(one.path))) for one in arms[side.name].evaluations
        ]
        sd = float(np.std(side.seeds, ddof=1)) if side.seeds else None
        figure = Figure(side.value, sd, bold=alone and verdict.winner == side.name)
        return Line(order.label(side.name), sources, len(sources), [figure], items=items)

    lines = [line(lead.baseline, lead.n_common, lead.verdict)] if lead.baseline else []
    for one in report.comparisons:
        wins, unfair = one.verdict.winner == one.candidate.name, one.verdict.is_unfair
        difference = (
            None
            if one.delta is None
            else Difference(one.delta, one.interval, wins and not alone, unfair)
        )
        lines.append(replace(line(one.candidate, one.n_common, one.verdict), difference=difference))
    ahead = [one.verdict for one in report.comparisons if one.verdict.winner == one.candidate.name]
    shared = " on the items that it shares with the baseline" * bool(
        lead.baseline and lead.n_common
    )
    sentences = [
        f"Each checkpoint's score{shared}.",
        *captions.explained(lines, f"a 95% interval ({lead.method})"),
        captions.verdict(lead.verdict) if alone else captions.gains(ahead, len(report.comparisons)),
    ]
    return order.sheet(sentences, {lead.metric: lead.higher_is_better}, lines)
