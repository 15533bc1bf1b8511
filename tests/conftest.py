import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

import standins
from gpufair.backend import get_device, gpu_problem
from gpufair.generators import GENERATORS
from gpufair.methods import METHODS
from gpufair.metrics import SCORES

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# BLAS threads spin while they wait, which is ruinous when test processes share the cores.
threadpool_limits(1, user_api="blas")
# A script starts its background jobs with Ctrl-C ignored, and the tests of Ctrl-C would then wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def test_data():
    """The folder of public networks and published results."""
    folder = os.environ.get("GPUFAIR_TEST_DATA")
    if not folder:
        pytest.skip("GPUFAIR_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture
def emulated():
    """The `cuda` device with CuPy alone, on the emulator."""
    with standins.installed(rapids=False):
        yield get_device("cuda")


@pytest.fixture
def emulated_rapids():
    """The `cuda` device with RAPIDS, on the emulator and the stand-ins."""
    with standins.installed(rapids=True):
        yield get_device("cuda")


@pytest.fixture(params=["numpy", "cpu", "emulated", "emulated_rapids", *([] if gpu_problem() else ["cuda"])])
def device(request):
    """Each device in turn, a real GPU included where there is one."""
    return request.getfixturevalue(request.param) if "emulated" in request.param else get_device(request.param)


@pytest.fixture(autouse=True)
def nothing_stays_registered():
    yield
    for registry in (METHODS, GENERATORS, SCORES):
        registry.registered.clear()
