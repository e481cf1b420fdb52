import numpy as np
from softmax import softmax

import kmeta

x, out = np.zeros((37, 1000), "f4"), np.zeros((37, 1000), "f4")
print(kmeta.triton.check(softmax[(37,)], out, x, 1000, 1000, block=1024))
