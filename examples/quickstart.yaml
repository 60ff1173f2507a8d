# A CSV file into SQLite, with no server:
#
#   go run ./cmd/intact run examples/quickstart.yaml
#
# Run it again and the rows are replaced. Put plan in place of run to see what each column becomes.
source:
  url: orders.csv              # paths start at this file's folder
sink:
  url: sqlite:quickstart.db

tables:
  - name: orders
    strategy: full_refresh
    unique_key: [id]
    schema_contract:
      columns:                 # the others are inferred; the postcode 01067 stays text
        total: {type: "decimal(18,2)", nullable: false}
