package testbed

import (
	"slices"
	"testing"
)

// Tables returns the names of the database's tables and views, sorted, those of intact's own included.
func (db *DB) Tables(t testing.TB) []string {
	t.Helper()
	names := slices.Concat(db.Query(t, map[string]string{
		"mysql":      "SELECT table_name FROM information_schema.tables WHERE table_schema = database()",
		"postgres":   "SELECT table_name FROM information_schema.tables WHERE table_schema NOT IN ('pg_catalog', 'information_schema')",
		"clickhouse": "SELECT name FROM system.tables WHERE database = currentDatabase()",
		"mssql":      "SELECT table_name FROM information_schema.tables",
		"sqlite":     "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view')",
	}[db.System])...)
	slices.Sort(names)
	return names
}
