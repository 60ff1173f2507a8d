package mysql

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/intact-el/intact/internal/connector"
)

type foreignKey struct {
	name                        string
	child, parent               connector.TableName
	childColumns, parentColumns []string
}

// orphanQuery returns a query for a row that breaks the key. It locks what it reads, so the answer holds until the commit.
func (k foreignKey) orphanQuery() string {
	var shown, present, matches []string
	for i, column := range k.childColumns {
		name := "child." + syntax.Name(column)
		shown, present = append(shown, name), append(present, name+" IS NOT NULL")
		matches = append(matches, "parent."+syntax.Name(k.parentColumns[i])+" = "+name)
	}
	return fmt.Sprintf("SELECT %s FROM %s AS child LEFT JOIN %s AS parent ON %s WHERE %s AND parent.%s IS NULL LIMIT 1 LOCK IN SHARE MODE",
		strings.Join(shown, ", "), syntax.Table(k.child), syntax.Table(k.parent),
		strings.Join(matches, " AND "), strings.Join(present, " AND "), syntax.Name(k.parentColumns[0]))
}

func (c *conn) foreignKeys(conditions ...string) (keys []foreignKey, err error) {
	selects := make([]string, len(conditions))
	for i, condition := range conditions {
		selects[i] = "SELECT TABLE_SCHEMA, TABLE_NAME, CONSTRAINT_NAME, ORDINAL_POSITION, COLUMN_NAME, " +
			"REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME " +
			"FROM information_schema.KEY_COLUMN_USAGE WHERE REFERENCED_TABLE_NAME IS NOT NULL AND " + condition
	}
	r, err := c.query(strings.Join(selects, " UNION ") + " ORDER BY 1, 2, 3, 4")
	type id struct {
		child connector.TableName
		name  string
	}
	positions := map[id]int{}
	for _, row := range r.rows {
		key := id{connector.TableName{Schema: row.text(0), Name: row.text(1)}, row.text(2)}
		i, seen := positions[key]
		if !seen {
			i, positions[key] = len(keys), len(keys)
			keys = append(keys, foreignKey{name: key.name, child: key.child, parent: connector.TableName{Schema: row.text(5), Name: row.text(6)}})
		}
		keys[i].childColumns, keys[i].parentColumns = append(keys[i].childColumns, row.text(4)), append(keys[i].parentColumns, row.text(7))
	}
	return keys, err
}

// foreignKeysNear returns the keys of a table and of those that point to it, by look-ups that MySQL's catalog has indexes for.
func (c *conn) foreignKeysNear(table connector.TableName) ([]foreignKey, error) {
	children, err := c.query("SELECT DISTINCT CONSTRAINT_SCHEMA, TABLE_NAME FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE " +
		whereTable("UNIQUE_CONSTRAINT_SCHEMA", "REFERENCED_TABLE_NAME", table))
	if err != nil {
		return nil, err
	}
	conditions := []string{whereTable("TABLE_SCHEMA", "TABLE_NAME", table)}
	for _, child := range children.rows {
		conditions = append(conditions, whereTable("TABLE_SCHEMA", "TABLE_NAME", connector.TableName{Schema: child.text(0), Name: child.text(1)}))
	}
	return c.foreignKeys(conditions...)
}

// foreignKeyScan serves MariaDB and MySQL 5.7, which open every table to find the keys that point to one.
// A run of many tables reuses a scan for a while, or its time would grow with the square of their number.
type foreignKeyScan struct {
	mu         sync.Mutex
	keys       []foreignKey
	count      int
	reuseUntil time.Time
}

const (
	freshScans = 16
	// scanReuse is how many times its own duration a scan serves.
	scanReuse = 20
)

func (scan *foreignKeyScan) all(c *conn) ([]foreignKey, error) {
	scan.mu.Lock()
	defer scan.mu.Unlock()
	started := time.Now()
	if scan.count >= freshScans && started.Before(scan.reuseUntil) {
		return scan.keys, nil
	}
	keys, err := c.foreignKeys("TABLE_SCHEMA NOT IN " + ownDatabases)
	if err == nil {
		scan.keys, scan.count, scan.reuseUntil = keys, scan.count+1, time.Now().Add(scanReuse*time.Since(started))
	}
	return keys, err
}

func (s *sink) findForeignKeys(c *conn, target *connector.Target) (err error) {
	name := s.qualified(target.Name)
	var keys []foreignKey
	if c.server.mysqlSince(8) {
		keys, err = c.foreignKeysNear(name)
	} else {
		keys, err = s.foreignKeys.all(c)
	}
	// Other tables are named as a run names them.
	relative := func(table connector.TableName) connector.TableName {
		switch table.Schema {
		case name.Schema:
			table.Schema = target.Name.Schema
		case s.database:
			table.Schema = ""
		}
		return table
	}
	own := s.tableKey(name)
	for _, key := range keys {
		kind := reference
		if s.tableKey(key.child) == own {
			target.References = append(target.References, relative(key.parent))
		}
		if s.tableKey(key.parent) == own {
			kind = connector.ForeignKey
		} else if s.tableKey(key.child) != own {
			continue
		}
		target.Dependents = append(target.Dependents, connector.Dependent{Kind: kind, Name: key.name, Table: relative(key.child), Definition: key.orphanQuery()})
	}
	return err
}
