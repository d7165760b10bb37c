# The dev stack in containers. Its secrets are public, so every port is on loopback only.
name: freshet

x-health: &health
  interval: 2s
  timeout: 3s
  retries: 30

services:
  postgres:
    image: postgres:18
    environment:
      POSTGRES_USER: freshet
      POSTGRES_PASSWORD: dev-only-password
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      <<: *health
      # Over TCP, which the image's set-up server does not listen on.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=freshet]

  redis:
    image: redis:8
    command: [redis-server, --maxmemory, 256mb, --maxmemory-policy, allkeys-lru, --save, ""]
    ports: ["127.0.0.1:6379:6379"]
    healthcheck:
      <<: *health
      test: [CMD, redis-cli, ping]

  origin:
    build: { context: ., target: demo-origin }
    environment:
      DATABASE_URL: postgres://freshet:dev-only-password@postgres/freshet
      REDIS_URL: redis://redis
      FRESHET_TOKEN: ${FRESHET_TOKEN:-dev-only-staff-token}
      FRESHET_EDGE_TOKEN: ${FRESHET_EDGE_TOKEN:-dev-only-edge-token}
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }
    healthcheck:
      <<: *health
      start_period: 60s
      test: [CMD, busybox, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/_freshet/ready"]

  edge:
    build: { context: ., target: demo-edge }
    command:
      - --var=ORIGIN_URL:http://origin:8080
      - --var=FRESHET_EDGE_TOKEN:${FRESHET_EDGE_TOKEN:-dev-only-edge-token}
    init: true
    ports: ["127.0.0.1:8787:8787"]
    depends_on:
      origin: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, node, --eval, "fetch('http://127.0.0.1:8787/_freshet/ready').then((r) => process.exit(r.ok ? 0 : 1))"]

volumes:
  postgres:
