"""The HTTP service. `uvicorn --factory kmeta.server.app:create_app` also runs it."""
