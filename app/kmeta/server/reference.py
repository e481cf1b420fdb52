"""The page at /docs: Swagger UI, started by a script that keeps 64-bit numbers exact."""

from html import escape

from fastapi import Request
from fastapi.responses import HTMLResponse

_PAGE = """<!doctype html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta name="viewport" content="width=device-width, initial-scale=1">
  <title>kmeta API reference</title>
  <link rel="icon" href="{root}/static/icon.svg">
  <link rel="stylesheet" href="{root}/static-offline-docs/swagger-ui.css">
  <script src="{root}/static-offline-docs/swagger-ui-bundle.js"></script>
  <script type="module" src="{root}/static/reference.js"></script>
</head>
<body><div id="swagger-ui" data-url='{root}/openapi.json'></div></body>
</html>
"""


async def get_reference(request: Request) -> HTMLResponse:
    root = request.scope.get("root_path", "").rstrip("/")
    return HTMLResponse(_PAGE.format(root=escape(root)))
