"""The kinds that may be an argument of a kernel."""

from kmeta.kinds.acl.tensor import AclTensor
from kmeta.kinds.array.model import Array
from kmeta.kinds.beignet.image_set import ImageSet
from kmeta.kinds.halide.buffer import Buffer
from kmeta.kinds.sycl.accessor import Accessor
from kmeta.kinds.sycl.image import ImageAccessor
from kmeta.kinds.sycl.local import LocalAccessor
from kmeta.kinds.tile import Tile

StridedKinds = Buffer | Accessor | LocalAccessor | ImageAccessor | AclTensor | Array | Tile
ArgumentKinds = StridedKinds | ImageSet
