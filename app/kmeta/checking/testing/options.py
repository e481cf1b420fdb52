"""The options of a test run. They are tried before any test, so that a slip costs no wait."""

import os
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path

from kmeta.checking.baselines import Baseline
from kmeta.checking.cards import DEFAULT_CARD
from kmeta.checking.examiner import Examiner
from kmeta.checking.hints import Hints
from kmeta.core.errors import malformed
from kmeta.kinds.launch.model import Launch
from kmeta.operations.validation import ValidateRequest


@dataclass(frozen=True)
class Options:
    is_dry: bool
    device: str | None
    request: ValidateRequest
    compiles: bool
    baseline: Baseline | None
    sarif: Path | None
    save_folder: Path | None

    @classmethod
    def read(cls, given: Namespace, *, is_dry: bool) -> "Options":
        device = DEFAULT_CARD if is_dry and given.kmeta_device is None else given.kmeta_device
        baseline = _baseline(given.kmeta_baseline, update=given.kmeta_update_baseline)
        fields = {
            "doc": Launch(grid=[1]),
            "device": device,
            "strict": given.kmeta_strict,
            "require": [name for names in given.kmeta_require or () for name in names.split(",")],
            "accept": baseline.rules if baseline else [],
        }
        request = ValidateRequest.from_data(fields)
        if request.device is not None and request.device.vendor is None:
            raise malformed(f"Triton does not compile for the device {device!r}; name a GPU")
        sarif, folder = _sarif(given.kmeta_sarif, baseline), _save_folder(given.kmeta_save)
        return cls(is_dry, device, request, given.kmeta_compile, baseline, sarif, folder)

    def examiner(self) -> Examiner:
        return Examiner(self.request, Hints((), ()))


def _path(flag: str, name: str) -> Path:
    """Absolute, since a test may change the working folder."""
    if not name:
        raise malformed(f"{flag} is given an empty name")
    return Path(os.path.abspath(os.path.expanduser(name)))


def _baseline(name: str | None, *, update: bool) -> Baseline | None:
    if name is None and update:
        raise malformed("--kmeta-update-baseline needs --kmeta-baseline=FILE")
    return None if name is None else Baseline.read(_path("--kmeta-baseline", name), update=update)


def _sarif(name: str | None, baseline: Baseline | None) -> Path | None:
    if name is None:
        return None
    path = _path("--kmeta-sarif", name)
    if path.is_dir() or not path.parent.is_dir():
        cause = "it is a folder" if path.is_dir() else "its folder does not exist"
        raise malformed(f"--kmeta-sarif cannot write {name}: {cause}")
    if baseline is not None and path.resolve() == Path(baseline.path).resolve():
        raise malformed(f"--kmeta-sarif would write over the baseline {name}")
    return path


def _save_folder(name: str | None) -> Path | None:
    if name is None:
        return None
    try:
        (folder := _path("--kmeta-save", name)).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise malformed(f"--kmeta-save cannot make the folder {name}: {error.strerror}") from None
    return folder
