"""The errors that a recorded program is given. The runtime and the driver number them alike."""

from enum import IntEnum


class Status(IntEnum):
    INVALID_VALUE = 1
    OUT_OF_MEMORY = 2
    INVALID_PITCH = 12
    INVALID_DEVICE_FUNCTION = 98
    INVALID_DEVICE = 101
    INVALID_IMAGE = 200
    NO_BINARY_FOR_GPU = 209
    UNSUPPORTED_LIMIT = 215
    ILLEGAL_STATE = 401
    NOT_FOUND = 500
    LAUNCH_OUT_OF_RESOURCES = 701
    ALREADY_REGISTERED = 712
    NOT_REGISTERED = 713
    COOPERATIVE_LAUNCH_TOO_LARGE = 720
    NOT_SUPPORTED = 801
    INVALID_CLUSTER_SIZE = 912


class CallError(Exception):
    """The call fails, as it would on a GPU."""

    def __init__(self, status: Status) -> None:
        self.status = status
