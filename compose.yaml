services:
  transom:
    build: .
    ports:
      - "127.0.0.1:${TRANSOM_PORT:-8000}:8000"
    environment:
      TRANSOM_DATABASE_URL: postgresql://transom@postgres/transom
      # A key is required: this one, or `docker compose exec transom transom keys create`.
      TRANSOM_API_KEY: ${TRANSOM_API_KEY:-}
      PGPASSWORD: ${POSTGRES_PASSWORD:-transom}
    depends_on:
      postgres:
        condition: service_healthy
    stop_grace_period: 30s
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: transom
      # Postgres reads this only when it first fills the volume. To change it later, see
      # docs/operations.md.
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-transom}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that initialises a new volume answers on the socket.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "transom"]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres:
