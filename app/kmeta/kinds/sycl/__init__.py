"""SYCL 2020 accessors, with the enum values and the refusals of DPC++."""
