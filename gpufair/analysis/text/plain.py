"""The findings with their sentences, as the plain values of JSON."""

from typing import Any

from gpufair.analysis.findings import as_plain
from gpufair.analysis.of_study import Analysis
from gpufair.analysis.text.overall_answer import answer, answer_on


def plain_findings(analysis: Analysis) -> dict[str, Any]:
    found = analysis.findings
    plain = as_plain(found)
    for own in (*plain["levels"], *plain["kinds"]):
        own["answer"] = str(answer_on(found, own["graph"]))
    return {"answer": str(answer(found)), "warnings": analysis.warnings, **plain}
