FROM debian:trixie-slim AS system
# Bubblewrap is the sandbox. Git, pytest and pylsp serve the tools in it, which see /usr and not /opt.
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
    bubblewrap ca-certificates git openssh-client tini \
    python3 python-is-python3 python3-pyflakes python3-pylsp python3-pytest \
 && rm -rf /var/lib/apt/lists/* \
 && find / -xdev -type f -perm /6000 -exec chmod ug-s {} + \
 && groupadd --gid 10001 watchbill \
 && useradd --uid 10001 --gid 10001 --home-dir /var/lib/watchbill watchbill \
 && install -d -o 10001 -g 10001 -m 700 /var/lib/watchbill /var/lib/watchbill/threads
ENV PATH=/opt/watchbill/venv/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin \
    LANG=C.UTF-8 \
    WATCHBILL_PROGRAMS_DIR=/opt/watchbill/programs

FROM system AS build
RUN apt-get update && apt-get install --yes --no-install-recommends python3-venv \
 && python3 -m venv /opt/watchbill/venv
COPY requirements.txt /source/
RUN pip install --no-cache-dir --require-hashes --requirement /source/requirements.txt
COPY . /source
RUN pip install --no-cache-dir --no-deps /source && pip check
# The default embedder and the Python with pandas, so that a container needs neither the network nor a disk for them.
RUN python -c 'import asyncio, contextlib, bot.settings, bot.wiring.recall as recall; \
asyncio.run(recall.embedder_for(bot.settings.Settings(), contextlib.AsyncExitStack()).load())' \
 && python -c 'import asyncio, bot.settings, bot.embedded.programs as programs, core.coding.workdir.data_python as data; \
asyncio.run(programs.install(*data.PACKAGES, bot.settings.Settings().programs))' \
 && chmod -R a+rX /opt/watchbill/programs

FROM system
COPY --from=build /opt/watchbill/venv /opt/watchbill/venv
COPY --from=build --chown=10001:10001 /opt/watchbill/programs /opt/watchbill/programs
ENV HOME=/var/lib/watchbill \
    WATCHBILL_DATA_DIR=/var/lib/watchbill \
    WATCHBILL_HOST=0.0.0.0 \
    WATCHBILL_PORT=8790 \
    SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt \
    NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt
USER 10001:10001
WORKDIR /var/lib/watchbill
EXPOSE 8790
# MCP servers and commands leave orphans, which the first process must reap.
ENTRYPOINT ["tini", "--", "watchbill"]
CMD ["up"]
