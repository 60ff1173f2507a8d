# The vendors' own servers, as an alternative to the ones that `make test` starts.
# docs/contributing.md lists the variables that point the tests at them.
name: intact

services:
  mysql:
    image: mysql:9.6
    command: [--max-connections=500, --max-allowed-packet=256M]
    environment:
      MYSQL_ROOT_PASSWORD: intact
      MYSQL_DATABASE: intact
    ports: ["127.0.0.1:13306:3306"]
    healthcheck:
      test: [CMD, mysqladmin, ping, --host=127.0.0.1]
      interval: 2s
      retries: 60

  mariadb:
    image: mariadb:10.11
    command: [--max-connections=500, --max-allowed-packet=256M]
    environment:
      MARIADB_ROOT_PASSWORD: intact
      MARIADB_DATABASE: intact
    ports: ["127.0.0.1:13307:3306"]
    healthcheck:
      test: [CMD, healthcheck.sh, --connect, --innodb_initialized]
      interval: 2s
      retries: 60

  postgres:
    image: postgres:18
    command: [postgres, --max_connections=500]
    environment:
      POSTGRES_USER: intact
      POSTGRES_PASSWORD: intact
    ports: ["127.0.0.1:15432:5432"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1]
      interval: 2s
      retries: 60

  clickhouse:
    image: clickhouse/clickhouse-server:26.7
    environment:
      CLICKHOUSE_USER: intact
      CLICKHOUSE_PASSWORD: intact
      CLICKHOUSE_DB: intact
      CLICKHOUSE_DEFAULT_ACCESS_MANAGEMENT: "1"
      TZ: America/New_York
    ports: ["127.0.0.1:19000:9000", "127.0.0.1:18123:8123"]
    ulimits:
      nofile: 262144
    healthcheck:
      test: [CMD, wget, --spider, --quiet, "http://127.0.0.1:8123/ping"]
      interval: 2s
      retries: 60
