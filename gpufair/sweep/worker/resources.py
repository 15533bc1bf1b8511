"""What a task can need of its worker. A worker has cores or GPUs, never both."""

CORE = "core"
GPU = "gpu"
# A GPU that also has cuGraph.
RAPIDS = "rapids"


def resource_name(resource: str, run: str) -> str:
    """Return the name that Dask knows. It is the run's own, so tasks go only to workers that the run has checked."""
    return f"gpufair-{resource}-{run}"
