source:
  connection_id: shop
  max_rows_per_second: 50000
sink:
  connection_id: warehouse
tables:
  - "*"
  - name: orders
    strategy: incremental_merge
    incremental_column: updated_at
