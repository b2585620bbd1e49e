FROM python:3.11-slim-bookworm AS build

ENV PATH=/opt/relloop/bin:$PATH
# PyPI's torch for Linux brings several gigabytes of CUDA.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN python -m venv /opt/relloop \
    && pip install --no-cache-dir --index-url "$TORCH_INDEX" torch==2.13.0

WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY label_config label_config
COPY strategies strategies
COPY backend backend
RUN pip install --no-cache-dir .


FROM python:3.11-slim-bookworm

COPY --from=build /opt/relloop /opt/relloop
ENV PATH=/opt/relloop/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    RELLOOP_HOME=/data \
    HF_HOME=/data/huggingface
RUN useradd --uid 10001 --create-home relloop \
    && install -d -o relloop -g relloop -m 700 /data

USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 9090
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "from http.client import HTTPConnection; c = HTTPConnection('127.0.0.1', 9090); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["relloop", "serve", "--host", "0.0.0.0", "--port", "9090"]
