"""An emulated GPU: stand-ins for CuPy, cuDF, cuGraph and RMM, over an emulator that runs the real kernel source.

    with standins.installed(rapids=False): ...                    # in this process
    subprocess.run(..., env=standins.environment(rapids=True))    # in a new process, and all that it starts

Only gpufair's own modules see the stand-ins, so Dask-CUDA and the real packages can be loaded beside them.
The emulated machine has a GPU for each entry of CUDA_VISIBLE_DEVICES, or one if that is unset.
Every GPU thread is a fiber on one core, so keep graphs small.
"""

import builtins
import os
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

MODE_VARIABLE = "GPUFAIR_STANDINS"
_STAND_INS = {"cupy": "cupy", "cupyx.scipy.sparse": "cupyx", "cudf": "cudf", "cugraph": "cugraph", "rmm": "rmm"}


@contextmanager
def installed(*, rapids):
    """Give gpufair a GPU with CuPy, and with RAPIDS too if asked. Yield the stand-in for CuPy."""
    from gpufair.backend import selection
    from gpufair.backend.devices import gpu_probe

    present = {"cupy", "cupyx", "cudf", "cugraph", "rmm"} if rapids else {"cupy", "cupyx"}
    real_import = builtins.__import__

    def redirect(name, globals=None, locals=None, fromlist=(), level=0):
        if name in _STAND_INS and (globals or {}).get("__name__", "").startswith("gpufair."):
            if _STAND_INS[name] not in present:
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
            return import_module(f"{__name__}.{_STAND_INS[name]}")
        return real_import(name, globals, locals, fromlist, level)

    with (
        patch.object(builtins, "__import__", redirect),
        patch.object(gpu_probe, "CDLL", lambda name: import_module(f"{__name__}.driver")),
        patch.dict(import_module(f"{__name__}.rmm").current, clear=True),
        patch.object(gpu_probe, "find_spec", lambda name: name in present or None),
        patch.object(selection, "_open", cache(selection._open.__wrapped__)),
    ):
        yield import_module(f"{__name__}.cupy")


def environment(*, rapids):
    """Return this process's environment, changed so that new Python processes start with the stand-ins installed."""
    here = Path(__file__).parent
    paths = [str(here / "startup"), str(here.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(paths), MODE_VARIABLE: "rapids" if rapids else "cupy"}
