"""Every limit on the size of a request and the work that it may cause."""

MIB = 1 << 20

MAX_AXES = 32
MAX_LISTED_POINTS = 100_000
MAX_BATCH_REQUESTS = 1_000
MAX_ARGUMENTS = 256
MAX_LOOPS = 64
MAX_REFERENCES = 1_024
MAX_TEXT_CHARS = 4_096
MAX_NESTING = 64
MAX_FIT_COMBINATIONS = 4_096
MAX_OBJECT_KEYS = 4_096

MAX_BODY_BYTES = 4 * MIB
MAX_BLOB_BYTES = 16 * MIB
MAX_DOCUMENT_BODY_BYTES = 64 * MIB
MAX_PACKED_POINT_BYTES = 64 * MIB

# A few bytes of input become hundreds as Python objects, so bytes alone do not bound memory.
# Both figures leave room for the largest image set that a blob can hold.
MAX_BLOB_RECORDS = 500_000
MAX_PARSED_VALUES = 6_000_000

# Results are cut at these lengths, and say so.
MAX_FINDINGS_PER_CODE = 1_000
MAX_LISTED_FIELDS = 100_000
MAX_CHANGES = 100_000

MAX_MODULE_KERNELS = 500_000
MAX_SYMBOL_CHARS = MIB
# What compressed device code may expand to: one entry, and all of those in a request's body.
MAX_EXPANDED_ENTRY_BYTES = 512 * MIB
MAX_EXPANDED_REQUEST_BYTES = 4_096 * MIB

MAX_CODE_CHARS = 15 * MIB
MAX_SOURCE_LINES = 4_096
MAX_SOURCE_LINE_CHARS = 1_024
MAX_TABLE_VALUES = 1 << 20
# Of long tables, in the report of one `guard`.
MAX_KEPT_VALUES = 2 * MAX_TABLE_VALUES
MAX_POINTERS = 4_096
MAX_SUBGROUP_SIZE = 128
# As base64, it then has no more characters than other code.
MAX_BINARY_BYTES = MAX_CODE_CHARS // 4 * 3
MAX_STRUCT_BYTES = 32 * 1_024
MAX_VARIABLE_BYTES = 4 * MIB
# Reasoning sees a longer table only as a range.
MAX_REASONED_VALUES = 256
MAX_TERM_DEPTH = 96
MAX_FACTOR_BITS = 1_024
MAX_CODE_NESTING = 32

# Processor time, the solver's included: for a launch's bounds, asserts and coverage, and then for
# its races, barriers and shared reads.
LAUNCH_SECONDS = 10.0
RACE_SECONDS, MAX_RACE_SECONDS = 2.0, 15.0
# For computing the integer outputs of a launch that is skipped.
OUTPUT_SECONDS = 2.0
# Processor time for one question; the request's own limit is wall time.
SOLVER_SECONDS = 2.0
REQUEST_SECONDS = 30.0
CHILD_MEMORY_BYTES = 1024 * MIB

# Of a recorded program: the distinct launches that are proved of one kernel, the processor time for
# all its integer outputs, and the bytes that are kept of one allocation.
RUN_LAUNCHES_PER_KERNEL = 500
RUN_OUTPUT_SECONDS = 20.0
MAX_KEPT_ALLOCATION_BYTES = 64 * MIB

# The combinations of sizes that a sweep tries, unless it is told otherwise.
SWEEP_TRIALS = 100
