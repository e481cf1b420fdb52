"""The same calls as the library's, answered by a kmeta service."""

from __future__ import annotations

import os
import random
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import ValidationError
from pydantic_core import ErrorDetails, PydanticSerializationError

from kmeta import __version__
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.limits import REQUEST_SECONDS
from kmeta.core.problem import Problem
from kmeta.core.text import listed, mebibytes, quoted
from kmeta.kinds.launch.numbers import is_number
from kmeta.kinds.module.selection import Selection
from kmeta.kinds.standing_in import as_document
from kmeta.operations.batching import BatchItem, BatchRequest, BatchResult, operation_of
from kmeta.operations.calls import Calls
from kmeta.operations.modules import ScanResult
from kmeta.operations.operation import Operation
from kmeta.operations.table import BATCHABLE, OPERATIONS
from kmeta.operations.tiles import DevicesResult
from kmeta.wire.formats import BLOB_TYPE, JSON_TYPE, MSGPACK_TYPE, pack_msgpack, parse_msgpack

if TYPE_CHECKING:
    import httpx

_RETRIED_STATUSES = (502, 503, 504)
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 5.0
_CONNECT_SECONDS = 5.0


class Client(Calls):
    """Calls a service at `url`. It may be shared between threads.

    `token` defaults to `KMETA_TOKEN`. No operation changes anything on the service, so a broken
    connection or a status of 502 to 504 is tried again, `retries` times. A service that stays out
    of reach, or is silent for `timeout_seconds`, is a `KmetaError` with the code `unavailable`.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        *,
        token: str | None = None,
        timeout_seconds: float = REQUEST_SECONDS + 10,
        retries: int = 4,
    ) -> None:
        import httpx

        if not isinstance(url, str):
            raise malformed(f"the service's URL is a string; found {quoted(url)}")
        token = (os.environ.get("KMETA_TOKEN", "") if token is None else token).strip()
        if not (token.isascii() and token.isprintable()):
            raise malformed("the token must be printable ASCII")
        try:
            base_url = httpx.URL(url if "://" in url else f"http://{url}")
        except (httpx.InvalidURL, UnicodeError) as error:
            raise malformed(f"cannot use {quoted(url)} as the service's URL: {error}") from None
        try:
            self._http = httpx.Client(
                base_url=base_url,
                headers={"Authorization": f"Bearer {token}"} if token else {},
                timeout=httpx.Timeout(
                    timeout_seconds, connect=min(timeout_seconds, _CONNECT_SECONDS)
                ),
            )
        except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
            raise _unusable_environment(error) from None
        self._retries = retries

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def devices(self) -> DevicesResult:
        """The devices that the service knows by name."""
        result: DevicesResult = self._read(DevicesResult, self._send("GET", "/v1/devices"))
        return result

    def run(self, operation: Operation, data: object) -> Any:
        request = operation.request_from(data)
        media_type, body = (BLOB_TYPE, request) if operation.takes_blob else _encoded(request)
        headers = {"Content-Type": media_type}
        if media_type == MSGPACK_TYPE:
            headers["Accept"] = MSGPACK_TYPE
        reply = self._send("POST", f"/v1/{operation.name}", content=body, headers=headers)
        if operation.gives_blob and reply.headers.get("Content-Type") == BLOB_TYPE:
            return reply.content
        result = self._read(operation.result_type, reply)
        return (
            self._with_typed_items(result, request.requests)
            if isinstance(result, BatchResult)
            else result
        )

    def _scan(self, source: bytes | Path, selection: Selection) -> ScanResult:
        most_bytes = OPERATIONS["scan"].max_body_bytes
        if isinstance(source, Path):
            if source.is_dir():
                raise KmetaError("unsupported", "a folder cannot be sent; scan it locally")
            with source.open("rb") as file:
                source = file.read(most_bytes + 1)
        if len(source) > most_bytes:
            detail = (
                f"the file is past a service's limit of {mebibytes(most_bytes)}; scan it locally"
            )
            raise KmetaError("too_large", detail)
        return ScanResult(doc=self.run(OPERATIONS["scan"], source).doc.selected(selection))

    def _send(self, method: str, path: str, **parts: Any) -> httpx.Response:
        import httpx

        attempt = 0
        while True:
            is_last = attempt >= self._retries
            pause = _FIRST_PAUSE_SECONDS * 2 ** min(attempt, 8) * random.uniform(0.5, 1)
            try:
                reply = self._http.request(method, path, **parts)
            except (httpx.HTTPError, UnicodeError, OverflowError) as error:
                broken = httpx.NetworkError, httpx.RemoteProtocolError, httpx.ConnectTimeout
                if is_last or not isinstance(error, broken):
                    raise self._unavailable(f"{type(error).__name__}: {error}") from None
            else:
                if reply.status_code == 200:
                    return reply
                if is_last or reply.status_code not in _RETRIED_STATUSES:
                    raise self._refusal(reply)
                if (asked := reply.headers.get("Retry-After", "")).isdecimal():
                    pause += float(asked)
            time.sleep(min(pause, _LONGEST_PAUSE_SECONDS))
            attempt += 1

    def _read(self, result_type: Any, reply: httpx.Response) -> Any:
        try:
            if reply.headers.get("Content-Type") == MSGPACK_TYPE:
                return result_type.model_validate(parse_msgpack(reply.content))
            return result_type.model_validate_json(reply.content)
        except (AttributeError, ValueError) as error:
            raise self._unreadable(error, reply.content) from None

    def _unreadable(self, error: Exception, content: object) -> KmetaError:
        """Results pass over what a later release adds. Documents must not: it may be a guard."""
        problems = error.errors() if isinstance(error, ValidationError) else []
        if (news := next(filter(_is_from_later_release, problems), None)) is not None:
            unknown = f"the field {quoted(news['loc'][-1])}"
            if news["type"] == "unknown_kind":
                unknown = f"the kind {quoted(news['input']['kind'])}"
            elif news["type"] != "extra_forbidden":
                unknown = f"the value {quoted(news['input'])}"
            return KmetaError(
                "unsupported",
                f"the service's answer has {unknown}, which kmeta {__version__} does not know; "
                "upgrade kmeta",
            )
        return self._unavailable(f"the reply {quoted(content)} is no result")

    def _with_typed_items(self, batch: BatchResult, requests: list[Any]) -> BatchResult:
        items = []
        for number, (item, request) in enumerate(zip(batch.results, requests, strict=True)):
            if item.error is not None:
                items.append(item)
                continue
            try:
                result = operation_of(request, BATCHABLE).result_type.model_validate(item.result)
            except ValidationError as error:
                items.append(BatchItem.refused(self._unreadable(error, item.result), number))
            else:
                items.append(BatchItem(result=result))
        return BatchResult(results=items)

    def _refusal(self, reply: httpx.Response) -> KmetaError:
        try:
            return Problem.model_validate_json(reply.content).to_error()
        except ValidationError:
            if reply.status_code == 413:
                return KmetaError("too_large", "the request is past the limit of a proxy")
            return self._unavailable(f"it answered with the status {reply.status_code}")

    def _unavailable(self, cause: str) -> KmetaError:
        place = self._http.base_url.copy_with(username=None, password=None)
        proxy = _proxy_for(place.scheme, place.netloc.decode())
        way = "" if proxy is None else f" through the proxy {proxy}"
        return KmetaError("unavailable", f"no kmeta service answers at {place}{way}: {cause}")


def _proxy_for(scheme: str, host: str) -> str | None:
    from urllib.request import getproxies, proxy_bypass

    proxy = getproxies().get(scheme) or getproxies().get("all")
    return None if proxy is None or proxy_bypass(host) else _without_password(proxy)


def _without_password(text: str) -> str:
    return re.sub(r"(^|//)[^/\s]*@", r"\1", text)


def _unusable_environment(error: Exception) -> KmetaError:
    """httpx reads its certificates and its proxies from the environment."""
    start = (
        "SSL_CERT_" if isinstance(error, OSError) else ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
    )
    settings = [
        f"{name}={_without_password(value)}"
        for name, value in os.environ.items()
        if name.upper().startswith(start)
    ]
    cause = _without_password(str(error))
    return KmetaError("unavailable", f"cannot connect with {listed(settings)}: {cause}")


def _encoded(request: Any) -> tuple[str, bytes]:
    """JSON holds integers of any size, so MessagePack is only for packed points."""
    if hasattr(getattr(request, "points", None), "dtype"):
        return MSGPACK_TYPE, pack_msgpack(request.model_dump())
    if isinstance(request, BatchRequest):
        request = BatchRequest(requests=list(map(_with_documents, request.requests)))
    try:
        return JSON_TYPE, request.model_dump_json(fallback=lambda array: array.tolist()).encode()
    except PydanticSerializationError as error:
        raise malformed(f"the request cannot be written as JSON: {error}") from None


def _with_documents(data: Any, field: str = "") -> Any:
    """A batch's items go as they are, but a live array must go as a document, not as its values."""
    if isinstance(data, dict):
        return {name: _with_documents(value, name) for name, value in data.items()}
    if field in ("arguments", "fields", "pointers") and isinstance(data, list | tuple):
        return [item if is_number(item) else _with_documents(item, "doc") for item in data]
    return as_document(data) if field in ("doc", "other") else data


def _is_from_later_release(problem: ErrorDetails) -> bool:
    if problem["type"] == "unknown_kind":
        return isinstance(problem["input"], dict) and "kind" in problem["input"]
    return problem["type"] == "extra_forbidden" or "doc" in problem["loc"][:-1]
