"""What is suspect in a buffer, whichever pipeline it goes to."""

from collections.abc import Container, Iterator
from typing import NamedTuple

from kmeta.core.findings import Finding
from kmeta.core.integers import INT32_MAX
from kmeta.kinds.halide.codes import finding
from kmeta.kinds.halide.descriptor import Descriptor


class DeviceFault(NamedTuple):
    halide_name: str
    path: str
    message: str


def device_faults(buffer: Descriptor) -> Iterator[DeviceFault]:
    """States that Halide's GPU runtime refuses, in its order."""
    if buffer.device and not buffer.device_interface:
        message = "the device handle has no device_interface; set both or neither"
        yield DeviceFault("no_device_interface", "/doc/device_interface", message)
    if buffer.device_interface and not buffer.device:
        message = "device_interface is set, but there is no device handle; set both or neither"
        yield DeviceFault("device_interface_no_device", "/doc/device", message)
    if buffer.host_dirty and buffer.device_dirty:
        message = "host and device are both dirty, so neither copy is current; clear one flag"
        yield DeviceFault("host_and_device_dirty", "/doc/host_dirty", message)
    if buffer.device_dirty and not buffer.device and not buffer.device_interface:
        message = "device_dirty is set, but there is no device to copy from; clear the flag"
        yield DeviceFault("no_device_interface", "/doc/device_dirty", message)


def descriptor_findings(buffer: Descriptor, reported_paths: Container[str]) -> Iterator[Finding]:
    if (lanes := buffer.type.lanes) > 1:
        yield finding(
            "lanes_ignored",
            "/doc/type/lanes",
            f"Halide ignores the {lanes} lanes, so an element counts as "
            f"{buffer.type.size_bytes} bytes; make the lanes an axis of their own",
        )
    for axis, dim in enumerate(buffer.dims):
        if dim.max > INT32_MAX:
            message = f"axis {axis} ends at {dim.max}, which Halide's int32 wraps; lower its min"
            yield finding("coordinate_overflow", f"/doc/dims/{axis}", message)
    for fault in device_faults(buffer):
        if fault.path not in reported_paths:
            yield finding("inconsistent_device_state", fault.path, fault.message)
