# A shop's MySQL database into ClickHouse. Its tables are in shop.mysql.sql.
#
#   export SHOP_URL=mysql://etl:PASSWORD@db.example.com/shop
#   export WAREHOUSE_URL=clickhouse://etl:PASSWORD@dw.example.com/shop
#   intact doctor examples/mysql-to-clickhouse.yaml
#   intact plan examples/mysql-to-clickhouse.yaml --scan
#   intact run examples/mysql-to-clickhouse.yaml
source:
  url: ${SHOP_URL}
  max_connections: 4           # it also serves customers
  # ssh: {host: bastion.example.com, user: etl}
  options:
    type_fidelity:
      temporal:                # the application writes DATETIME in local time
        naive_timestamp: {mode: utc_instant, timezone: Europe/Berlin}
sink:
  url: ${WAREHOUSE_URL}

timeout: 2h

defaults:
  into: "shop_{table}"
  schema_contract:
    vendor_types: text         # an ENUM lands as its label

exclude_tables: ["tmp_*"]

tables:
  - "*"                        # every table that is not named below

  - name: customers
    exclude_columns: [password_hash]
    schema_contract:
      columns:
        born_on: {on_unfit: "null"}    # old rows hold 0000-00-00; the report counts them

  - name: orders
    where: status <> 'draft'
    rename: {total: total_eur}
    physical_design:
      columns:
        status: {target_type: {clickhouse: LowCardinality(String)}}
      order_by: [customer_id, id]
      partition_by: toYear(ordered_at)

  - name: revenue_by_customer
    query: SELECT customer_id, SUM(total) AS revenue FROM orders WHERE status = 'paid' GROUP BY customer_id
    unique_key: [customer_id]
