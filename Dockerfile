# Any Debian-based image with Python 3.11 to 3.14 and its venv module will do.
ARG BASE_IMAGE=python:3.14-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY service service
RUN python3 -m venv /opt/lindisc \
    && /opt/lindisc/bin/pip install --no-cache-dir --only-binary :all: --constraint constraints.txt . \
    && /opt/lindisc/bin/pip uninstall --yes pip setuptools

FROM ${BASE_IMAGE}
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /data --shell /usr/sbin/nologin lindisc \
    && install --directory --owner lindisc --group lindisc --mode 0700 /data
COPY --from=build /opt/lindisc /opt/lindisc
# Away from loopback the service demands a key, and prints one at its first start if it is given none.
ENV PATH=/opt/lindisc/bin:/usr/local/bin:/usr/bin:/bin \
    LINDISC_HOST=0.0.0.0 \
    LINDISC_PORT=8000 \
    LINDISC_DATA_DIR=/data
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s CMD ["python3", "-I", "-c", \
    "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['LINDISC_PORT'])); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["lindisc"]
CMD ["serve"]
