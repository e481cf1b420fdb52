# Build from the repository's root: docker build -f docker/Dockerfile -t kmeta .
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
RUN python3 -m venv /opt/tools && /opt/tools/bin/pip install --no-cache-dir uv==0.13.15
ENV UV_PROJECT_ENVIRONMENT=/opt/kmeta UV_PYTHON_DOWNLOADS=never UV_NO_CACHE=1
WORKDIR /src
# The locked dependencies come first, so that a change of code does not install them again.
COPY pyproject.toml uv.lock ./
RUN /opt/tools/bin/uv sync --frozen --no-default-groups --no-install-project
COPY README.md ./
COPY app app
# Some builders change the times of files, after which bytecode that goes by them counts as stale.
RUN /opt/tools/bin/uv sync --frozen --no-default-groups --no-editable \
    && /opt/kmeta/bin/python -m compileall -q -f --invalidation-mode unchecked-hash /opt/kmeta/lib \
    && chmod -R go-w /opt/kmeta

FROM ${BASE}
COPY --from=build /opt/kmeta /opt/kmeta
ENV PATH=/opt/kmeta/bin:$PATH KMETA_HOST=0.0.0.0 KMETA_PORT=8000 PYTHONDONTWRITEBYTECODE=1
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=3s --start-period=20s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', os.environ['KMETA_PORT'], timeout=2); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["kmeta"]
CMD ["serve"]
