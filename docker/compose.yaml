# From the repository's root: docker compose -f docker/compose.yaml up --build
name: kmeta

x-locked-down: &locked-down
  read_only: true
  tmpfs: ["/tmp:size=1g,mode=1777"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

services:
  kmeta:
    <<: *locked-down
    build:
      context: ..
      dockerfile: docker/Dockerfile
    # Reaps a solver process whose helper had to be killed.
    init: true
    environment:
      KMETA_TOKEN: ${KMETA_TOKEN:-}
    # A running request may take 30 s.
    stop_grace_period: 40s
    deploy:
      replicas: 2
      resources:
        limits:
          memory: 3G

  nginx:
    <<: *locked-down
    image: nginxinc/nginx-unprivileged:stable-alpine
    ports: ["127.0.0.1:8000:8080"]
    volumes: ["./nginx.conf:/etc/nginx/nginx.conf:ro"]
    depends_on:
      kmeta:
        condition: service_healthy
        # nginx looks the replicas up when it starts.
        restart: true
