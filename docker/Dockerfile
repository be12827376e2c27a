FROM python:3.12-slim
COPY pyproject.toml README.md LICENSE /source/
COPY ramangraph /source/ramangraph
RUN pip install --no-cache-dir "/source[dask]" \
    && useradd --create-home raman \
    && install -d -o raman /data
USER raman
WORKDIR /data
ENV NUMBA_CACHE_DIR=/home/raman/.cache/numba
ENTRYPOINT ["ramangraph"]
