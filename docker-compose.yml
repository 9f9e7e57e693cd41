services:
  proxy:
    image: nginx:1.29-alpine
    volumes:
      - ./deploy/nginx.conf:/etc/nginx/nginx.conf:ro
    ports:
      # Before you publish it beyond this machine, set the keys and remove DRIFTLINE_ALLOW_KEYLESS.
      - 127.0.0.1:8000:8000
    # Not on its health: an API that cannot store a label must still be reachable, to make room.
    depends_on:
      - api
    restart: unless-stopped

  api:
    build:
      context: .
      args:
        EXTRAS: ${DRIFTLINE_EXTRAS:-}
        ENCODERS: ${DRIFTLINE_ENCODERS:-}
    environment:
      DRIFTLINE_STORE: redis://redis:6379
      DRIFTLINE_MODELS: /opt/driftline/models.json
      DRIFTLINE_WORKERS: "2"
      DRIFTLINE_API_KEYS: ${DRIFTLINE_API_KEYS:-}
      DRIFTLINE_ALLOWED_HOSTS: ${DRIFTLINE_ALLOWED_HOSTS:-}
      DRIFTLINE_ALLOW_KEYLESS: "true"
      FORWARDED_ALLOW_IPS: "*"  # the log then names the client, and not the proxy
    volumes:
      - ./deploy/models.json:/opt/driftline/models.json:ro
    depends_on:
      redis:
        condition: service_healthy
    restart: unless-stopped
    stop_grace_period: 60s

  redis: &redis
    image: redis:8.10-alpine
    # Each write is on disk before it is acknowledged, and a full Redis refuses instead of forgetting.
    command: >-
      redis-server
      --appendonly yes --appendfsync always --save ""
      --maxmemory 1gb --maxmemory-policy noeviction
    volumes:
      - redis-data:/data
    healthcheck:
      test: redis-cli ping | grep -q PONG
      interval: 2s
      start_period: 60s
    restart: unless-stopped

  # `docker compose --profile queues up` adds the rest. See docs/queues.md.
  instances: &consumer
    profiles: [queues]
    build:
      context: .
      args:
        EXTRAS: kafka
    command: >-
      driftline consume instances --model ${DRIFTLINE_QUEUE_MODEL:-spam}
      --from instances --to predictions
    environment:
      DRIFTLINE_URL: http://proxy:8000
      DRIFTLINE_API_KEY: ${DRIFTLINE_API_KEY:-}
      # Not DRIFTLINE_QUEUE, which in your shell would hold the address as seen from outside.
      DRIFTLINE_QUEUE: ${DRIFTLINE_QUEUE_URL:-redis://queue:6379}
    healthcheck:
      disable: true  # the image's check is for a server
    depends_on:
      - proxy
      - queue
    restart: unless-stopped
    stop_grace_period: 60s

  labels:
    <<: *consumer
    command: driftline consume labels --model ${DRIFTLINE_QUEUE_MODEL:-spam} --from labels

  # A Redis of its own, so that a backlog cannot take the models' room.
  queue:
    <<: *redis
    profiles: [queues]
    ports:
      - 127.0.0.1:6380:6379
    volumes:
      - queue-data:/data

volumes:
  queue-data:
  redis-data:
