"""Rows of scores in, findings out.

`kinds` gathers the rows of a store or an evaluation by kind of graph. An `Analysis` works out each finding once, as
one of the plain values in `findings`. The folder `text` puts those in sentences and tables, which the terminal, the
notebook and the page only lay out.
"""

from gpufair.analysis.changes import diff_kinds
from gpufair.analysis.kinds import Kind, kinds_of_scores, kinds_of_store
from gpufair.analysis.of_kind import KindAnalysis
from gpufair.analysis.of_study import Analysis
from gpufair.analysis.ranking import Criteria

__all__ = ["Analysis", "Criteria", "Kind", "KindAnalysis", "diff_kinds", "kinds_of_scores", "kinds_of_store"]
