"""A stand-in for the driver's library as ctypes loads it. Each call returns 0 if it succeeds."""

from standins import cupy

_NO_DEVICE = 100
_CAPABILITY_MAJOR = 75
_CAPABILITY_MINOR = 76


def cuDriverGetVersion(driverVersion):
    driverVersion[0] = cupy.cuda.runtime.driverGetVersion()
    return 0


def cuInit(Flags):
    return 0 if cupy.card.capability else _NO_DEVICE


def cuDeviceGet(device, ordinal):
    device[0] = ordinal
    return 0


def cuDeviceGetAttribute(pi, attrib, dev):
    pi[0] = cupy.card.capability[(_CAPABILITY_MAJOR, _CAPABILITY_MINOR).index(attrib)]
    return 0
