"""The `kernel` engine: gpufair's own batched detection, which gives the same labels on every device."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gpufair.backend import Device, KernelDevice, KernelJobs, detect_with_kernel, get_device, to_host
from gpufair.core import DeviceArray
from gpufair.methods.components import split_by_component
from gpufair.methods.method import Request, graph_for


def kernel_runner(device: Device) -> KernelDevice:
    """Return the device that runs kernels on behalf of this one. For the numpy device that is the cpu device."""
    runner = device if isinstance(device, KernelDevice) else get_device("cpu")
    assert isinstance(runner, KernelDevice)
    return runner


@dataclass(frozen=True)
class KernelEngine:
    """A detection kernel. `jobs(graph, seeds, **parameters)` puts a request in that kernel's terms.

    `joins_components` marks a kernel that can put separate components in one community. Its labels go to the host,
    where such communities are split.
    """

    kernel: str
    jobs: Callable[..., KernelJobs]
    lacks: frozenset[str] = frozenset()
    joins_components: bool = False
    weighted: bool = False
    directed: bool = False
    uses_gpu = True
    gpu_edges = 0
    batched = True
    library = None

    def run(self, requests: Sequence[Request], device: Device) -> list[DeviceArray]:
        job_sets = [self.jobs(graph_for(self, one.graph), one.seeds, **one.parameters) for one in requests]
        found = detect_with_kernel(kernel_runner(device), self.kernel, job_sets)
        if not self.joins_components:
            return found
        return [
            device.to_device(split_by_component(request.graph, to_host(labels)))
            for request, labels in zip(requests, found, strict=True)
        ]
