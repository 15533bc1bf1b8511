"""The Python calls. pandas and the readers load when first needed, which keeps the command line quick."""

from gpufair.api.detection import compare, detect
from gpufair.api.evaluation import evaluate, instability
from gpufair.api.generating import generate
from gpufair.api.loading import load
from gpufair.api.repairing import repair
from gpufair.api.sampling import sample
from gpufair.api.scores import Scores

__all__ = ["Scores", "compare", "detect", "evaluate", "generate", "instability", "load", "repair", "sample"]
