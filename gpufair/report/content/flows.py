"""The picture of how true communities flow into predicted ones. Its blocks and bands are laid out here, in pixels."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from gpufair.analysis import KindAnalysis
from gpufair.analysis.flows import MOST_TRUE, OTHERS
from gpufair.core.wording import counted
from gpufair.report.charts import flow_chart
from gpufair.report.content.figure import Figure

# However few nodes a block has, it gets room for its label, and a band can be seen.
_LEAST_ROOM = 15
_LEAST_THICKNESS = 1.5
_GAP = 4
_KEY_HEIGHT = 44
# The nodes that are shown are this tall in all.
_NODES_HEIGHT = 260

Row = dict[Any, Any]


def flows(analysis: KindAnalysis) -> Figure | None:
    details = analysis.details
    if not details or details.flows.empty:
        return None
    n_by_fate = details.fates.set_index("method").to_dict("index")
    by_method: dict[str, list[Row]] = {}
    for flow in details.flows.to_dict("records"):
        by_method.setdefault(flow["method"], []).append(flow)
    rows = [
        {"method": method, **row}
        for method, own in by_method.items()
        for row in (*_key(n_by_fate[method]), *_laid_out(own))
    ]
    data = pd.DataFrame(rows).fillna({"text": "", "fate": ""}).round(1)
    n_true = max(sum(counts.values()) for counts in n_by_fate.values())
    caption = (
        "A typical run on the first graph, with each block's number of nodes. A true community is found if three "
        "quarters of it stay together and three quarters of its nodes' company is their own. It is merged if only the "
        "first holds, split if only the second does, and otherwise scattered."
    )
    if n_true > MOST_TRUE:
        caption += f" Of the {n_true:,}, the worst served are drawn, with those that they are merged with."
    draw = partial(flow_chart.flows, float(data["bottom"].max()))
    choices = {"method": [method for method in analysis.methods_with_results if method in by_method]}
    title = "Where the true communities went"
    return Figure("flows", analysis.kind.title, title, caption, data, analysis.kind.scores, draw, choices)


def _key(n_by_fate: Mapping[Any, int]) -> Iterator[Row]:
    """Yield an entry for each fate, which counts all the true communities, drawn or not."""
    for position, fate in enumerate(flow_chart.FATE_COLOURS):
        yield {"part": "key", "fate": fate, "text": f"{n_by_fate[fate]:,} {fate}", "top": float(position)}


def _laid_out(own: Sequence[Row]) -> Iterator[Row]:
    """Yield one method's bands, and the blocks at their ends."""
    scale = _NODES_HEIGHT / sum(flow["n_nodes"] for flow in own)
    thicknesses = [max(flow["n_nodes"] * scale, _LEAST_THICKNESS) for flow in own]
    true_blocks, starts = _stacked(own, thicknesses, "place", "to")
    predicted_blocks, ends = _stacked(own, thicknesses, "to", "place")
    for flow, start, end, thickness in zip(own, starts, ends, thicknesses, strict=True):
        text = f"{counted(flow['n_nodes'], 'node')} of {flow['community']}"
        yield {
            "part": "band",
            "fate": flow["fate"],
            "text": text,
            "top": start,
            "bottom": start + thickness,
            "end": end,
        }
    for flow, n_nodes, top, bottom in true_blocks:
        text = f"{flow['community']} ({n_nodes:,})"
        yield {"part": "true", "fate": flow["fate"], "text": text, "top": top, "bottom": bottom}
    for flow, n_nodes, top, bottom in predicted_blocks:
        text = f"{n_nodes:,} in {counted(flow['n_pieces'], 'other')}" if flow["to"] == OTHERS else f"{n_nodes:,}"
        yield {"part": "predicted", "text": text, "top": top, "bottom": bottom}


def _stacked(
    own: Sequence[Row], thicknesses: Sequence[float], side: str, other_side: str
) -> tuple[list[tuple[Row, int, float, float]], list[float]]:
    """Stack the blocks of one side, with the other communities last.

    Return for each block one of its flows, its nodes, its top and its bottom, and then the top of each band.
    """

    def order(index: int) -> tuple[bool, int, bool, int]:
        return own[index][side] == OTHERS, own[index][side], own[index][other_side] == OTHERS, own[index][other_side]

    by_block: dict[int, list[int]] = {}
    n_nodes: Counter[int] = Counter()
    for index in sorted(range(len(own)), key=order):
        by_block.setdefault(own[index][side], []).append(index)
        n_nodes[own[index][side]] += own[index]["n_nodes"]
    blocks = []
    tops = [0.0] * len(own)
    used = float(_KEY_HEIGHT)
    for place, bands in by_block.items():
        height = sum(thicknesses[index] for index in bands)
        room = max(height + _GAP, _LEAST_ROOM)
        top = used + (room - height) / 2
        blocks.append((own[bands[0]], n_nodes[place], top, top + height))
        for index in bands:
            tops[index] = top
            top += thicknesses[index]
        used += room
    return blocks, tops
