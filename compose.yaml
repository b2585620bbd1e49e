# Label Studio, PostgreSQL and relloop. docs/deployment.md shows how to write the .env file that this needs.
name: relloop

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_DB: labelstudio
      POSTGRES_USER: labelstudio
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [database]
    healthcheck:
      # Over TCP: while it sets itself up, a temporary server answers on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, labelstudio]
      interval: 5s
      retries: 24

  label-studio:
    image: heartexlabs/label-studio:1.23.2
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      DJANGO_DB: default
      POSTGRE_HOST: postgres
      POSTGRE_PORT: "5432"
      POSTGRE_NAME: labelstudio
      POSTGRE_USER: labelstudio
      POSTGRE_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      LABEL_STUDIO_HOST: ${LABEL_STUDIO_HOST:-}
      CSRF_TRUSTED_ORIGINS: ${LABEL_STUDIO_HOST:-}
      LABEL_STUDIO_USERNAME: ${LABEL_STUDIO_USERNAME:?set it in .env}
      LABEL_STUDIO_PASSWORD: ${LABEL_STUDIO_PASSWORD:?set it in .env}
      LABEL_STUDIO_USER_TOKEN: ${LABEL_STUDIO_API_KEY:?set it in .env}
      LABEL_STUDIO_ENABLE_LEGACY_API_TOKEN: "true"
      LABEL_STUDIO_DISABLE_SIGNUP_WITHOUT_LINK: "true"
      # Label Studio may call private addresses, where relloop is. Loopback and link-local ones stay banned.
      USE_DEFAULT_BANNED_SUBNETS: "false"
      USER_ADDITIONAL_BANNED_SUBNETS: 0.0.0.0/8,100.64.0.0/10,127.0.0.0/8,169.254.0.0/16,::/128,::1/128,::ffff:0:0/96,fc00::/7,fe80::/10
      COLLECT_ANALYTICS: "false"
      LATEST_VERSION_CHECK: "false"
      SENTRY_DSN: ""
      FRONTEND_SENTRY_DSN: ""
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - label-studio:/label-studio/data
    networks: [default, database]

  relloop:
    build: .
    restart: unless-stopped
    init: true
    stop_grace_period: 20s
    depends_on: [label-studio]
    environment:
      LABEL_STUDIO_URL: http://label-studio:8080
      LABEL_STUDIO_API_KEY: ${LABEL_STUDIO_API_KEY:?set it in .env}
      RELLOOP_LINK_URL: ${LABEL_STUDIO_HOST:-http://localhost:8080}
      RELLOOP_BACKEND_URL: http://relloop.internal:9090
      BASIC_AUTH_USER: relloop
      BASIC_AUTH_PASS: ${BASIC_AUTH_PASS:?set it in .env}
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - relloop:/data
    networks:
      default:
        # Label Studio refuses a webhook whose host name has no dot.
        aliases: [relloop.internal]

networks:
  database:
    internal: true

volumes:
  postgres:
  label-studio:
  relloop:
