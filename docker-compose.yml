# The API, two workers, PostgreSQL and S3 storage. See docs/deployment.md.
#   docker/make-secrets && docker compose up --build --wait
name: fatbit

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: fatbit
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?run docker/make-secrets first}

x-store: &store
  <<: *s3-keys
  FATBIT_DATABASE_URL: postgresql://fatbit:${POSTGRES_PASSWORD:?run docker/make-secrets first}@database/fatbit
  FATBIT_STORAGE_URL: s3://fatbit/files
  AWS_ENDPOINT_URL: http://storage:8333
  AWS_DEFAULT_REGION: us-east-1

x-fatbit: &fatbit
  <<: *confined
  build: {context: ., dockerfile: docker/Dockerfile}
  init: true
  depends_on:
    database: {condition: service_healthy}
    storage: {condition: service_healthy}

services:
  api:
    <<: *fatbit
    environment:
      <<: *store
      FATBIT_API_KEYS: ${FATBIT_API_KEYS:?run docker/make-secrets first}
      FATBIT_TRAINING_JOBS: 0
    # Keys travel in the clear over HTTP: put a TLS proxy in front before publishing this further.
    ports: ["127.0.0.1:${FATBIT_PORT:-8000}:8000"]

  worker:
    <<: *fatbit
    command: [worker]
    environment: *store
    volumes: ["checkpoints:/data/checkpoints"]
    deploy: {replicas: 2}
    healthcheck:
      test: [CMD, python, /opt/fatbit/healthcheck.py, worker]

  database:
    <<: *confined
    image: postgres:15-bookworm
    user: postgres
    environment:
      POSTGRES_USER: fatbit
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run docker/make-secrets first}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=fatbit]
      interval: 3s
      retries: 20

  storage:
    <<: *confined
    image: chrislusf/seaweedfs:4.18
    user: seaweed
    # Only S3 asks for a key, so the master, the volumes and the filer stay on the container's own loopback.
    command: >-
      server -s3 -dir=/data -ip=127.0.0.1 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
      -master.peers=none -master.telemetry=false
    environment: *s3-keys
    volumes: ["storage:/data"]
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:8333/healthz"]
      interval: 3s
      retries: 20

volumes:
  checkpoints:
  database:
  storage:
