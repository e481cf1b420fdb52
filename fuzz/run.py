"""Coverage-guided fuzzing with atheris: python -m fuzz.run TARGET SECONDS."""

import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["kmeta"]):
    import kmeta._api
    import kmeta.analysis.layouts.checks
    import kmeta.frontends.ptx.kernel
    import kmeta.frontends.spirv.kernel
    import kmeta.frontends.ttir.kernel
    import kmeta.kinds.kernel.rules
    import kmeta.kinds.launch.rules
    import kmeta.readers.files  # noqa: F401
    from fuzz.targets import TARGETS

target, seeds = TARGETS[sys.argv[1]]
corpus = Path(__file__).with_name("corpus") / sys.argv[1]
corpus.mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(seeds):
    (corpus / f"seed-{number}").write_bytes(seed)
options = [
    f"-max_total_time={int(sys.argv[2])}",
    f"-max_len={max(4096, *map(len, seeds))}",
    f"-artifact_prefix={corpus}/",
]
atheris.Setup([sys.argv[0], str(corpus), *options], target)
atheris.Fuzz()
