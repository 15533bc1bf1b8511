"""DeepWalk: k-means on node vectors that word2vec's CBOW model learns from uniform random walks."""

from gpufair.methods.method import Method
from gpufair.methods.walk_embedding import WalkEngine, walk_parameters

METHOD = Method(
    name="deepwalk",
    family="embedding",
    reference="Perozzi, Al-Rfou and Skiena (2014)",
    engines={"kernel": WalkEngine(name="deepwalk", skip_gram=False)},
    # These are gensim's defaults. One pass leaves CBOW undertrained, and without `sample`,
    # five overtrain a small graph.
    parameters=walk_parameters(window=5, epochs=5, sample=0.001),
    revision=3,
)
