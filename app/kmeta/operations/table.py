"""The table that the routes, the batch call, the client and the published schemas come from."""

from kmeta.core.limits import MAX_BLOB_BYTES, MAX_DOCUMENT_BODY_BYTES, MAX_PACKED_POINT_BYTES
from kmeta.operations import memory, offsets, runtimes, storage, tiles, validation, views
from kmeta.operations.batching import BatchRequest, BatchResult, run_batch
from kmeta.operations.operation import Operation


def batch(request: BatchRequest) -> BatchResult:
    """Up to 1,000 requests in one call, under one time limit."""
    return run_batch(request, BATCHABLE)


OPERATIONS = {
    operation.name: operation
    for operation in (
        Operation(views.describe),
        Operation(validation.validate),
        Operation(views.crop),
        Operation(views.slice),
        Operation(views.transpose),
        Operation(offsets.offsets, max_packed_bytes=MAX_PACKED_POINT_BYTES),
        Operation(memory.locate),
        Operation(memory.overlap),
        Operation(views.convert),
        Operation(memory.draw),
        Operation(tiles.tile),
        Operation(tiles.fit),
        Operation(memory.warp),
        Operation(runtimes.sample),
        Operation(runtimes.acl_window),
        Operation(runtimes.acl_params),
        Operation(runtimes.acl_workitem),
        Operation(runtimes.edit_images),
        Operation(storage.encode, max_body_bytes=MAX_DOCUMENT_BODY_BYTES),
        Operation(storage.decode, max_body_bytes=MAX_BLOB_BYTES),
        Operation(storage.inspect, max_body_bytes=MAX_BLOB_BYTES),
        Operation(storage.diff, max_body_bytes=MAX_DOCUMENT_BODY_BYTES),
        Operation(batch),
    )
}

BATCHABLE = {
    name: operation
    for name, operation in OPERATIONS.items()
    if not (operation.takes_blob or operation.gives_blob or operation.function is batch)
}
