# PostgreSQL, Redis, two servers and a worker. docs/how-to/deployment.md has the commands.
name: dawnline

x-dawnline: &dawnline
  build: {context: .., dockerfile: deploy/Dockerfile}
  init: true
  restart: unless-stopped

x-server: &server
  <<: *dawnline
  environment:
    DAWNLINE_DATABASE_URL: postgresql://dawnline:${POSTGRES_PASSWORD:?put it in deploy/.env}@postgres/dawnline
    DAWNLINE_BROKER_URL: redis://redis:6379/0
    DAWNLINE_SECRET_KEY: ${SECRET_KEY:?put it in deploy/.env}
  networks: [state, work]
  depends_on:
    postgres: {condition: service_healthy}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8420/readyz', timeout=5)"]
    interval: 5s
    start_period: 30s

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: dawnline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in deploy/.env}
    networks: [state]
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, dawnline]
      interval: 2s
      start_period: 30s

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""] # A lost message is sent again.
    networks: [work]

  server-a:
    <<: *server
    command: [serve, --host, 0.0.0.0, --advertise, "http://server-a:8420"]
    ports: ["127.0.0.1:8420:8420"]
    volumes: [server-a:/var/lib/dawnline]

  server-b:
    <<: *server
    command: [serve, --host, 0.0.0.0, --advertise, "http://server-b:8420"]
    ports: ["127.0.0.1:8421:8420"]
    volumes: [server-b:/var/lib/dawnline]

  worker:
    <<: *dawnline
    profiles: [worker] # Its token is made once the servers are up.
    command: [worker, --queue, default]
    environment:
      DAWNLINE_SERVER: http://server-a:8420,http://server-b:8420
      DAWNLINE_TOKEN: ${WORKER_TOKEN:-}
      DAWNLINE_BROKER_URL: redis://redis:6379/0
    networks: [work]
    depends_on: [redis, server-a, server-b]
    stop_grace_period: 1h # It drains.

networks:
  state: {internal: true}
  work:

volumes:
  postgres:
  server-a:
  server-b:
