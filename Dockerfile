FROM python:3.13-slim

# Kernels are compiled for a generic CPU, so that they load on any machine that runs the image.
# Python takes the first temporary folder that it can write to, which under a read-only root is TMP.
ENV PATH=/opt/driftline/venv/bin:$PATH \
    NUMBA_CACHE_DIR=/opt/driftline/kernels \
    NUMBA_CPU_NAME=generic \
    TMPDIR=/tmp \
    TMP=/dev/shm \
    DRIFTLINE_HOST=0.0.0.0 \
    DRIFTLINE_PORT=8000

# `--build-arg EXTRAS=encoder` adds that extra, and the files of `minilm` and of any ENCODERS.
ARG EXTRAS=""
ARG ENCODERS=""

WORKDIR /opt/driftline/source
COPY pyproject.toml README.md LICENSE ./
COPY app app
COPY driftline driftline
COPY learners learners
RUN python -m venv /opt/driftline/venv \
    && /opt/driftline/venv/bin/pip install --quiet --no-cache-dir ".${EXTRAS:+[$EXTRAS]}"

ENV HF_HOME=/opt/driftline/hub \
    DRIFTLINE_ENCODERS=$ENCODERS
RUN if [ "$EXTRAS" = encoder ]; then python -m app.encoders && chmod -R a+rX "$HF_HOME"; fi

# Without DRIFTLINE_STORE, the SQLite file goes into the working folder, under any user id.
WORKDIR /opt/driftline/data
RUN python -c "from app.worker.precompiling import precompile; precompile(everything=True)" \
    && chmod 1777 /opt/driftline/data
USER 10001:10001

EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=8s --start-period=30s \
    CMD no_proxy='*' python -I -c \
    "import urllib.request as r; r.urlopen('http://127.0.0.1:$DRIFTLINE_PORT/health/ready')"
CMD ["driftline", "serve"]
