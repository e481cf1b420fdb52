"""The service's settings. Each is also a `KMETA_*` variable and, but for the token, a flag."""

import os
from typing import Literal

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from kmeta.core.errors import malformed
from kmeta.core.model import AnyCase
from kmeta.core.text import quoted

ENV_PREFIX = "KMETA_"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=ENV_PREFIX, env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    workers: int = Field(default=1, ge=1, le=256)
    helpers: int = Field(default=2, ge=1, le=256)
    queue_size: int = Field(default=64, ge=0)
    stall_seconds: float = Field(default=10, gt=0, allow_inf_nan=False)
    access_log: bool = False
    log_level: AnyCase[Literal["debug", "info", "warning", "error"]] = "info"
    token: SecretStr | None = None


def read_settings(**flags: object) -> Settings:
    """The environment's settings, overridden by the flags that were given."""
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        return Settings(**given)  # type: ignore[arg-type]
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]
        name = str(problem["loc"][0])
        source = f"--{name.replace('_', '-')}" if name in given else ENV_PREFIX + name.upper()
        raise malformed(f"{source}: {problem['msg']}") from None


def check_metrics_folder() -> None:
    """Prometheus would fail at the first request, while /health stayed well."""
    for name in ("PROMETHEUS_MULTIPROC_DIR", "prometheus_multiproc_dir"):
        folder = os.environ.get(name)
        if folder is not None and not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
            raise malformed(f"{name} is {quoted(folder)}, which is no writable folder")
