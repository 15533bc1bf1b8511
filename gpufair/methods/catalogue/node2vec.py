"""node2vec: k-means on node vectors that skip-gram learns from walks that remember their last step."""

from gpufair.core import Parameter
from gpufair.methods.method import Method
from gpufair.methods.walk_embedding import WalkEngine, walk_parameters

METHOD = Method(
    name="node2vec",
    family="embedding",
    reference="Grover and Leskovec (2016)",
    engines={"kernel": WalkEngine(name="node2vec", skip_gram=True)},
    parameters=[
        *walk_parameters(),
        Parameter("p", float, 1.0, "higher values make a walk turn back less often", minimum=0.01, maximum=100),
        Parameter("q", float, 1.0, "higher values keep a walk nearer to its last node", minimum=0.01, maximum=100),
    ],
    revision=2,
)
