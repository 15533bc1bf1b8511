"""Label propagation, semi-synchronous: colour classes take turns to adopt their neighbours' commonest label."""

from gpufair.backend import KernelJobs
from gpufair.methods.kernel_engine import KernelEngine
from gpufair.methods.method import Method

METHOD = Method(
    name="label-propagation",
    family="propagation",
    reference="Cordasco and Gargano (2010)",
    engines={"kernel": KernelEngine("label_propagation", KernelJobs, weighted=True)},
)
