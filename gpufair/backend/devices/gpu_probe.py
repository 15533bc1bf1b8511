"""What can be learnt about GPUs without creating a CUDA context."""

import os
import re
import sys
from contextlib import suppress
from ctypes import CDLL, c_int, pointer
from importlib.util import find_spec

_NO_DRIVER = "no NVIDIA driver was found"
_HIDDEN = "no GPU is visible"

# The kernels let the two halves of a warp run apart, and call `__nanosleep`. Both came with Volta.
_LEAST_CAPABILITY = (7, 0)
_LEAST_CAPABILITY_OF_CUDA_13 = (7, 5)
# Earlier versions compile a cooperative kernel as relocatable code, in which ptxas refuses Infomap.
LEAST_CUPY = (14, 2)
# The driver's attribute numbers for the major and the minor version of a GPU's compute capability.
_CAPABILITY_ATTRIBUTES = (75, 76)


def gpu_problem() -> str | None:
    """Return why no GPU can be used here, and any remedy, or None if CuPy sees one that it supports."""
    # CuPy takes a second to import, and then blames an old driver when there is none.
    if not (driver := _driver_version()):
        return _NO_DRIVER
    # CUDA stops reading the list at the first entry that is neither an index nor a UUID, such as "" or "-1".
    if not re.match(r"\s*(\d|GPU-|MIG-)", os.environ.get("CUDA_VISIBLE_DEVICES", "0")):
        return _HIDDEN
    # Check the card's age first, because no advice to update or install would help with that.
    if _card_is_below(_LEAST_CAPABILITY):
        return f"{_card_in_words()}, and gpufair needs {_dotted(_LEAST_CAPABILITY)} (Volta) or later"
    if driver < 12000:
        return f"the driver supports only CUDA {cuda_version(driver)}. Update it to one for CUDA 12 or later"
    if find_spec("cupy") is None:
        return f"CuPy is not installed. Install gpufair with its {suitable_extras()} extra"
    try:
        return _cupy_problem(driver)
    except Exception as error:
        if "cudaErrorNoDevice" not in str(error):
            return f"CuPy cannot reach a GPU ({' '.join(str(error).split())}). Check nvidia-smi, or {reinstall()}"
        return _HIDDEN if "CUDA_VISIBLE_DEVICES" in os.environ else "the driver finds no GPU. Check nvidia-smi"


def _cupy_problem(driver: int) -> str | None:
    """Say why the installed CuPy does not suit gpufair, the driver or the GPU. Raise if it reaches no GPU."""
    import cupy

    if tuple(map(int, cupy.__version__.split(".")[:2])) < LEAST_CUPY:
        needed = _dotted(LEAST_CUPY)
        return f"CuPy is version {cupy.__version__}, and gpufair needs {needed} or later. Upgrade it, or {reinstall()}"
    built_for = cupy.cuda.driver.get_build_version() // 1000
    if built_for > driver // 1000:
        return (
            f"CuPy is built for CUDA {built_for}, and the driver supports only CUDA {cuda_version(driver)}. "
            f"Update the driver, or {reinstall()}"
        )
    if built_for >= 13 and _card_is_below(_LEAST_CAPABILITY_OF_CUDA_13):
        return f"{_card_in_words()}, which CUDA {built_for} does not support. To use it, {reinstall()}"
    cupy.cuda.runtime.getDeviceCount()
    return None


def unused_gpu_warning() -> str | None:
    """Return what to tell a user whose GPU cannot be used, unless there is no driver or it was hidden on purpose."""
    problem = gpu_problem()
    return None if problem in (None, _NO_DRIVER, _HIDDEN) else f"Using the CPU, because {problem}."


def suitable_extras(*, needs_rapids: bool = False) -> str:
    runs_cuda_13 = _driver_version() >= 13000 and not _card_is_below(_LEAST_CAPABILITY_OF_CUDA_13)
    suffix = "" if runs_cuda_13 else "12"
    return f"[rapids{suffix}]" if needs_rapids else f"[cuda{suffix}] or [rapids{suffix}]"


def reinstall(*, needs_rapids: bool = False) -> str:
    # The wheels for two versions of CUDA overwrite each other's files.
    return f"install gpufair in a new environment with its {suitable_extras(needs_rapids=needs_rapids)} extra"


def cuda_version(number: int) -> str:
    return f"{number // 1000}.{number % 1000 // 10}"


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


def _load_driver() -> CDLL:
    return CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")


def _driver_version() -> int:
    """Return the newest CUDA that the driver supports, as 12040 for 12.4, or 0 if there is no driver."""
    version = c_int(0)
    with suppress(OSError):
        _load_driver().cuDriverGetVersion(pointer(version))
    return version.value


def _capability() -> tuple[int, ...]:
    """Return the first visible GPU's compute capability, as (8, 6) for 8.6, or () if the driver reaches no GPU."""
    driver = _load_driver()
    card = c_int(0)
    # Each call returns 0 if it succeeds.
    if driver.cuInit(0) or driver.cuDeviceGet(pointer(card), 0):
        return ()
    versions = []
    for attribute in _CAPABILITY_ATTRIBUTES:
        version = c_int(0)
        if driver.cuDeviceGetAttribute(pointer(version), attribute, card):
            return ()
        versions.append(version.value)
    return tuple(versions)


def _card_is_below(least_capability: tuple[int, int]) -> bool:
    capability = _capability()
    return bool(capability) and capability < least_capability


def _card_in_words() -> str:
    return f"the GPU has compute capability {_dotted(_capability())}"


def count_gpus() -> int:
    """Return the number of GPUs that CuPy sees."""
    if gpu_problem():
        return 0
    import cupy

    return int(cupy.cuda.runtime.getDeviceCount())


def rapids_installed() -> bool:
    """Tell whether cuDF and cuGraph are installed, without the seconds that importing them takes."""
    return all(find_spec(name) is not None for name in ("cudf", "cugraph"))
