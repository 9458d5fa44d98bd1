# docker compose up          SQLite, on http://127.0.0.1:8000
# docker compose up proxy    PostgreSQL and two replicas, on http://127.0.0.1:8080
#
# docs/operations.md has the steps for both.
name: faceverify

x-hardening: &hardening
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-service: &service
  <<: *hardening
  build: .
  stop_grace_period: 30s

# A variable without a value is taken from the shell or from .env.
x-settings: &settings
  FACEVERIFY_DATABASE_URL:
  FACEVERIFY_MODEL:
  FACEVERIFY_MODEL_DIR:
  FACEVERIFY_ADMIN_KEY:
  FACEVERIFY_ADMIN_KEY_FILE:
  FACEVERIFY_ENCRYPTION_KEY:
  FACEVERIFY_ENCRYPTION_KEY_FILE:
  FACEVERIFY_TARGET_FAR:
  FACEVERIFY_MAX_FAILED_ATTEMPTS:
  FACEVERIFY_REJECT_DUPLICATE_FACES:
  FACEVERIFY_SAVE_FACE_CROPS:
  FACEVERIFY_ATTEMPT_RETENTION_DAYS:
  FACEVERIFY_MAX_QUEUE_SIZE:
  FACEVERIFY_UPLOAD_TIMEOUT_SECONDS:
  FACEVERIFY_WEBHOOK_URL:
  FACEVERIFY_WEBHOOK_SECRET:
  FACEVERIFY_LOG_LEVEL:
  FORWARDED_ALLOW_IPS:
  HF_ENDPOINT:
  HF_HUB_OFFLINE:

x-replica: &replica
  <<: *service
  profiles: [postgres]
  environment:
    <<: *settings
    FACEVERIFY_DATABASE_URL: postgresql://faceverify@database/faceverify
    PGPASSWORD: ${POSTGRES_PASSWORD:-}
    # Only the proxy can reach a replica, so its X-Forwarded-For is trusted.
    FORWARDED_ALLOW_IPS: "*"
  depends_on:
    database: {condition: service_healthy}

services:
  faceverify:
    <<: *service
    ports: ["127.0.0.1:8000:8000"]
    environment:
      <<: *settings
      FACEVERIFY_KEY_DIR: /keys
    # Separate volumes, so that a copy of the data does not include its key.
    volumes: ["data:/data", "keys:/keys"]

  database:
    profiles: [postgres]
    image: postgres:18
    environment:
      POSTGRES_USER: faceverify
      POSTGRES_PASSWORD:
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      # Over TCP: during initialisation, a temporary server answers on the Unix socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=faceverify]
      interval: 2s
      retries: 30
    restart: unless-stopped

  replica-1: *replica
  replica-2: *replica

  proxy:
    <<: *hardening
    profiles: [postgres]
    image: nginx:stable-alpine
    user: nginx
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["./examples/nginx.conf:/etc/nginx/nginx.conf:ro"]
    # nginx resolves the replicas' addresses once, so it restarts with them.
    depends_on:
      replica-1: {condition: service_healthy, restart: true}
      replica-2: {condition: service_healthy, restart: true}

volumes:
  data:
  keys:
  postgres:
