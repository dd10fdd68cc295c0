name: shop

x-app: &app
  image: 10.77.0.1:5000/shop:${TAG}
  secrets: [database-url]

services:
  db:
    image: 10.77.0.1:5000/postgres:1
    user: postgres
    ports: ["5432:5432"]
    volumes: ["data:/data"]
    healthcheck: { test: pg_isready -h 127.0.0.1, interval: 1s, timeout: 30s, start_period: 2m }
    deploy:
      placement: { constraints: [node.hostname == host-1] }
      update_config: { monitor: 1s }

  migrate:
    <<: *app
    command: [/shop/migrate.sh]
    restart: "no"
    depends_on:
      db: { condition: service_healthy }

  web:
    <<: *app
    command: [/shop/web.sh]
    ports: ["80"]
    # It asks nothing of the database, so only the release's order keeps a web from a schema that isn't there yet.
    healthcheck: { test: "wget -qO- http://127.0.0.1/alive", interval: 1s, timeout: 30s, start_period: 1m }
    depends_on:
      migrate: { condition: service_completed_successfully }
    deploy:
      replicas: 3
      update_config: { order: start-first, monitor: 1s }
      rollback_config: { order: start-first, monitor: 1s }
    x-muster: { shutdownDelay: 3s }

  worker:
    <<: *app
    command: [/shop/worker.sh]
    depends_on:
      migrate: { condition: service_completed_successfully }
    deploy:
      update_config: { monitor: 1s }

secrets:
  database-url: { external: true }

volumes:
  data:
