"""RB: the Potts model with the configuration null model, by Leiden. That is the objective of `leiden` too."""

from functools import partial

from gpufair.methods.catalogue.leiden import leiden_jobs
from gpufair.methods.common_parameters import ITERATIONS, RESOLUTION
from gpufair.methods.igraph_calls import leidenalg_labels
from gpufair.methods.kernel_engine import KernelEngine
from gpufair.methods.libraries import LEIDENALG
from gpufair.methods.method import Method, SeedBySeed

METHOD = Method(
    name="rb",
    family="modularity",
    reference="Reichardt and Bornholdt (2006)",
    engines={
        "kernel": KernelEngine("leiden", leiden_jobs, weighted=True, directed=True),
        "leidenalg": SeedBySeed(
            partial(leidenalg_labels, "RBConfiguration"), weighted=True, directed=True, library=LEIDENALG
        ),
    },
    parameters=[RESOLUTION, ITERATIONS],
)
