# `docker compose up` runs one agent on http://127.0.0.1:8080. Settings come from your shell or from
# .env; docs/docker.md describes the profiles.
x-runtime: &runtime
  image: ${CAST_IMAGE:-cast-runtime:latest}
  build:
    context: .
    target: ${TARGET:-lean}
  restart: unless-stopped
  stop_grace_period: 40s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-settings: &settings
  AUTH_TOKEN:
  ADMIN_TOKEN:
  METRICS_TOKEN:
  CAST_SECRET_KEY:
  CAST_PUBLIC_URL:
  CAST_LOG_LEVEL:
  CAST_DRAIN_TIMEOUT: 30s
  OPENROUTER_API_KEY:
  ANTHROPIC_API_KEY:
  OPENAI_API_KEY:
  GEMINI_API_KEY:
  XAI_API_KEY:
  DIGITALOCEAN_MODEL_ACCESS_KEY:
  OLLAMA_BASE_URL: ${OLLAMA_BASE_URL:-http://ollama:11434/v1}
  OLLAMA_CONTEXT_LENGTH: &ollama_window ${OLLAMA_CONTEXT_LENGTH:-32768}
  OTEL_EXPORTER_OTLP_ENDPOINT:
  OTEL_EXPORTER_OTLP_TRACES_ENDPOINT:
  OTEL_EXPORTER_OTLP_HEADERS:
  OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT:

services:
  cast:
    <<: *runtime
    ports: ["127.0.0.1:${PORT:-8080}:8080"]
    volumes: [data:/data]
    environment: *settings

  replica:
    <<: *runtime
    profiles: [replicas]
    deploy: {replicas: 2}
    depends_on:
      postgres: {condition: service_healthy}
    volumes: [shared:/data]
    environment:
      <<: *settings
      DATABASE_URL: postgres://cast:${POSTGRES_PASSWORD:-}@postgres/cast
      # Only the sessions' files are on the volume. A replica's own folders go with its container.
      CAST_SHARED_PATH: /data
      CAST_AGENT_PATH: /home/cast/agent
      CAST_DATA_PATH: /home/cast/state

  postgres:
    profiles: [replicas]
    image: postgres:17
    restart: unless-stopped
    volumes: [postgres:/var/lib/postgresql/data]
    environment: [POSTGRES_USER=cast, POSTGRES_PASSWORD]
    healthcheck:
      # Over TCP, since the server that first sets the database up listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=cast]
      interval: 2s
      start_period: 1m

  balancer:
    profiles: [replicas]
    image: haproxy:3.0
    restart: unless-stopped
    depends_on: [replica]
    ports: ["127.0.0.1:${REPLICAS_PORT:-8081}:8080"]
    volumes: [./docker/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro]

  ollama:
    profiles: [ollama]
    image: ollama/ollama
    volumes: [ollama:/root/.ollama]
    environment:
      # Ollama's default of 4,096 tokens silently cuts off an agent's prompt and tools. Cast must be told too.
      OLLAMA_CONTEXT_LENGTH: *ollama_window

  prometheus:
    profiles: [observe]
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./docker/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./monitoring/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus
    environment: [METRICS_TOKEN]
    # Prometheus takes a token from a file, not from its environment.
    entrypoint:
      - sh
      - -ec
      - |
        printf %s "$${METRICS_TOKEN:?set it in .env}" >/tmp/metrics.token
        exec prometheus --config.file=/etc/prometheus/prometheus.yml --storage.tsdb.path=/prometheus

  jaeger:
    profiles: [observe]
    image: jaegertracing/jaeger:2.10.0
    ports: ["127.0.0.1:16686:16686"]

volumes:
  data:
  ollama:
  postgres:
  prometheus:
  shared:
