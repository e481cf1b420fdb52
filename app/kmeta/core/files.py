"""Writing a file whole or not at all."""

import contextlib
import os


def write_whole(path: str | os.PathLike[str], data: bytes) -> None:
    if os.path.exists(path) and not os.path.isfile(path):
        # Pipes and devices are written in place: renaming over them would destroy them.
        with open(path, "wb") as stream:
            stream.write(data)
        return
    try:
        _replace_file(os.path.realpath(path), data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def _replace_file(path: str, data: bytes) -> None:
    partial = os.path.join(os.path.dirname(path), f".kmeta-{os.urandom(6).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            file.write(data)
        with contextlib.suppress(FileNotFoundError):
            os.chmod(partial, os.stat(path).st_mode)
        os.replace(partial, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(partial)
