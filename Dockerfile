FROM python:3.15-slim
WORKDIR /source
COPY pyproject.toml README.md ./
COPY qpp_search qpp_search
RUN pip install --no-cache-dir ".[proxy]"
USER nobody
WORKDIR /tmp
ENTRYPOINT ["qpp-search"]
