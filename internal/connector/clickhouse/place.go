package clickhouse

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

// place is a database, and the servers that it spans.
type place struct {
	database string
	// engine is the database's engine, or empty if there is no such database yet.
	engine string
	// identity tells the database from every other, whatever address led to it.
	identity string
	// cluster is the name for ON CLUSTER, or empty.
	cluster          string
	shards, replicas int
}

// findPlace looks a database up, once.
func (s *session) findPlace(ctx context.Context, database string) (place, error) {
	if known, ok := s.places.Load(database); ok && known.(place).engine != "" {
		return known.(place), nil
	}
	p := place{database: database, cluster: s.cluster, identity: s.identity + "/" + syntax.Name(database)}
	rows, err := s.rows(ctx, "SELECT engine, toString(uuid) FROM system.databases WHERE name = "+syntax.Text(database))
	if err != nil {
		return p, err
	}
	if len(rows) > 0 {
		if p.engine = rows[0][0]; rows[0][1] != noUUID {
			p.identity = rows[0][1]
		}
	}
	spread := p.cluster
	if p.engine == "Replicated" { // such a database is its own cluster, and refuses ON CLUSTER
		spread, p.cluster = database, ""
	} else if p.inCloud() {
		spread, p.cluster = "", ""
	}
	if spread != "" {
		rows, err := s.rows(ctx, "SELECT toString(uniqExact(shard_num)), toString(count()) FROM system.clusters WHERE cluster = "+syntax.Text(spread))
		if err != nil {
			return p, err
		}
		for _, row := range rows {
			p.shards, _ = strconv.Atoi(row[0])
			p.replicas, _ = strconv.Atoi(row[1])
		}
	}
	s.places.Store(database, p)
	return p, nil
}

// placeOf returns what is known of a table's database, with no I/O.
func (s *session) placeOf(name connector.TableName) place {
	database := s.qualify(name).Schema
	if known, ok := s.places.Load(database); ok {
		return known.(place)
	}
	return place{database: database, engine: "Atomic"}
}

func (p place) inCloud() bool { return p.engine == "Shared" }

// replicated reports whether each statement reaches several servers, which must then share their rows.
func (p place) replicated() bool { return p.cluster != "" || p.engine == "Replicated" }

// check refuses a database in which tables cannot be exchanged safely.
func (p place) check() error {
	switch {
	case p.engine != "" && p.engine != "Atomic" && p.engine != "Replicated" && !p.inCloud():
		return fault.Refuse("database %s has the engine %s, in which tables cannot be exchanged in one step", p.database, p.engine).
			Fix("Name a database made with CREATE DATABASE ... ENGINE = Atomic.")
	case p.replicated() && p.shards == 0:
		return fault.Refuse("ClickHouse has no cluster %q", cmp.Or(p.cluster, p.database)).Fix("SELECT DISTINCT cluster FROM system.clusters lists them.")
	case p.replicated() && p.shards > 1:
		return fault.Refuse("database %s spans %d shards, which cannot all be replaced in one step", p.database, p.shards).
			Fix("Load into a cluster of one shard, with any number of replicas, and distribute the rows from there.")
	}
	return nil
}

// checkEngine refuses a table engine that cannot be cloned and exchanged here.
// KeeperPath is its first argument, or empty for the server's default.
func (p place) checkEngine(table, engine, keeperPath string) error {
	isReplicated := strings.HasPrefix(engine, "Replicated")
	switch {
	case !holdsOwnRows(engine):
		return fault.Refuse("%s has the engine %s, whose rows a refresh cannot replace", table, engine).
			Fix("Name a table of the MergeTree family as the target.")
	case isReplicated && !p.replicated() && !p.inCloud():
		return fault.Refuse("%s is replicated, and exchanging it on one server would leave the others with the old rows", table).
			Fix("Add cluster=NAME to the sink's address.")
	case !isReplicated && !strings.HasPrefix(engine, "Shared") && p.replicated():
		return fault.Refuse("%s has the engine %s, so only one server of the cluster would get the rows", table, engine).
			Fix("Give it a Replicated engine, or load it without a cluster.")
	case keeperPath != "" && !strings.Contains(keeperPath, "{uuid}"):
		return fault.Refuse("the Keeper path of %s, %s, has no {uuid}, so its staging table would be a replica of it", table, keeperPath).
			Fix("Make the table with no path, or with one such as '/clickhouse/tables/{uuid}/{shard}'.")
	}
	return nil
}

func holdsOwnRows(engine string) bool {
	return strings.HasSuffix(engine, "MergeTree") || engine == "Memory" || engine == "Log" || engine == "TinyLog" || engine == "StripeLog"
}

// keeperPathOf returns the path in a replicated engine's clause, or "".
func keeperPathOf(clause string) string {
	name, args, _ := strings.Cut(clause, "(")
	if name = strings.TrimSpace(name); !strings.HasPrefix(name, "Replicated") || strings.Contains(name, " ") {
		return ""
	}
	path, _, _ := cutQuoted(strings.TrimSpace(args), "'")
	return path
}

// engineFor returns an engine's clause, replicated where the place is.
func (p place) engineFor(clause string) string {
	if name := engineName(clause); p.replicated() && strings.HasSuffix(name, "MergeTree") && !strings.HasPrefix(name, "Replicated") {
		return "Replicated" + clause
	}
	return clause
}

func engineName(clause string) string { return strings.TrimSpace(family(clause)) }

func (p place) table(name string) string {
	return syntax.Table(connector.TableName{Schema: p.database, Name: name})
}

func (p place) onCluster() string {
	if p.cluster == "" {
		return ""
	}
	return " ON CLUSTER " + syntax.Name(p.cluster)
}

func (p place) drop(table string) string {
	return "DROP TABLE IF EXISTS " + p.table(table) + p.onCluster()
}

// insertInto starts an insert that every replica has taken by the time it ends.
func (p place) insertInto(table string, columns []string) string {
	statement := fmt.Sprintf("INSERT INTO %s (%s)", p.table(table), syntax.Names(columns))
	if p.replicas > 1 {
		statement += fmt.Sprintf(" SETTINGS insert_quorum = %d", p.replicas)
	}
	return statement
}

// latest ends a query that must see what was inserted through another server.
func (p place) latest() string {
	if p.inCloud() {
		return " SETTINGS select_sequential_consistency = 1"
	}
	return ""
}
