# docs/deployment.md explains this. Tokens and WATCHBILL_SERVERS_PASSWORD go in .env.
name: watchbill

x-server: &server
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]

services:
  watchbill:
    build: .
    restart: unless-stopped
    env_file: .env
    environment:
      DATABASE_URL: postgresql://watchbill:${WATCHBILL_SERVERS_PASSWORD}@postgres/watchbill
      REDIS_URL: redis://:${WATCHBILL_SERVERS_PASSWORD}@valkey
      # These win over a .env that is also used outside the container.
      WATCHBILL_DATA_DIR: /var/lib/watchbill
      WATCHBILL_PROGRAMS_DIR: /opt/watchbill/programs
      WATCHBILL_WORKSPACES: /etc/watchbill/workspaces
      WATCHBILL_HOST: 0.0.0.0
      WATCHBILL_PORT: 8790
      WATCHBILL_DRAIN_SECONDS: 60
    stop_grace_period: 90s
    # The console is at http://localhost:8790/console/. In .env, WATCHBILL_CONSOLE=off turns it off, and
    # WATCHBILL_CONSOLE_URL names the https:// address of a proxy that you put in front.
    ports: ["127.0.0.1:8790:8790"]
    volumes:
      - data:/var/lib/watchbill
      - ./workspaces:/etc/watchbill/workspaces:ro
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges:true
      # The sandbox, and so the file, code and shell tools, need these three:
      # - seccomp=unconfined
      # - apparmor=unconfined
      # - systempaths=unconfined
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import http.client as h; c = h.HTTPConnection("127.0.0.1:8790"); c.request("GET", "/readyz"); exit(c.getresponse().status != 200)
      start_period: 2m
    depends_on:
      postgres: {condition: service_healthy}
      valkey: {condition: service_started}

  postgres:
    <<: *server
    image: pgvector/pgvector:pg18
    # Failed statements and their details can hold what people wrote.
    command: [postgres, --jit=off, --log_min_error_statement=panic, --log_error_verbosity=terse]
    environment:
      POSTGRES_USER: watchbill
      POSTGRES_PASSWORD: ${WATCHBILL_SERVERS_PASSWORD:?Put it in .env, made with openssl rand -hex 24}
      POSTGRES_INITDB_ARGS: --locale-provider=builtin --locale=C.UTF-8
    shm_size: 1gb
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, watchbill]
      interval: 3s
      start_period: 1m

  valkey:
    <<: *server
    image: valkey/valkey:9
    command: [valkey-server, --save, "", --requirepass, "${WATCHBILL_SERVERS_PASSWORD}"]

volumes:
  data:
  postgres:
