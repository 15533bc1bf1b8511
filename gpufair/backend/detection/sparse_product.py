"""The product of a sparse matrix and a dense one, with the kernel of `sparse_product.cu` where that is quickest."""

import numpy as np

from gpufair.backend.detection.wide import aligned_zeros, program_for
from gpufair.backend.devices.algebra import Sparse
from gpufair.backend.devices.device import Device
from gpufair.backend.devices.host import HostDevice
from gpufair.core import DeviceArray


def sparse_product(device: Device, matrix: Sparse, dense: DeviceArray) -> DeviceArray:
    """Return `matrix @ dense`, both in double precision. The kernel is used on the host, for 32 columns or more."""
    if not isinstance(device, HostDevice):
        return matrix @ dense
    program = program_for(device, "sparse_product")
    if dense.shape[1] < program.constant("N_PLACES"):
        return matrix @ dense
    product = aligned_zeros(device, (matrix.shape[0], dense.shape[1]), np.float64)
    device.launch(
        program,
        "sparse_product",
        1,
        n_rows=matrix.shape[0],
        n_columns=dense.shape[1],
        first_entry=matrix.indptr.astype(np.int64),
        column=matrix.indices.astype(np.int32, copy=False),
        value=matrix.data,
        dense=np.ascontiguousarray(dense),
        product=product,
    )
    return product
