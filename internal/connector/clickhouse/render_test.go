package clickhouse

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

var (
	oneServer          = place{database: "d", engine: "Atomic"}
	onCluster          = place{database: "d", engine: "Atomic", cluster: "c", shards: 1, replicas: 3}
	replicatedDatabase = place{database: "d", engine: "Replicated", shards: 1, replicas: 2}
	cloud              = place{database: "d", engine: "Shared"}
)

// renderRefresh renders a refresh of a table that has the engine clause, or of a new one if that is empty.
func renderRefresh(t *testing.T, p place, clause string, design connector.Design) (connector.Script, error) {
	s := &sink{session: &session{options: &options{database: "d"}}}
	s.places.Store("d", p)
	load := connector.Load{Target: named("t"), Staging: named("s"), Columns: columnsOf(t, "id", "Int32"), Design: design}
	if clause != "" {
		load.Existing = &connector.Target{Engine: engineName(clause), Dependents: dependentsIn(clause)}
	}
	return s.Render(connector.CreateStaging{Load: load}, connector.Refresh{Loads: []connector.Load{load}},
		connector.Put{Record: connector.Record{Table: load.Target, Kind: "k", Key: "1", Body: "{}"}})
}

func TestRenderOnSeveralServers(t *testing.T) {
	const state = "(target String, kind String, record_key String, body String) ENGINE = "
	for name, c := range map[string]struct {
		place  place
		clause string
		want   []string
	}{
		"an existing table on a cluster": {onCluster, "ReplicatedMergeTree('/tables/{uuid}/{shard}', '{replica}') ORDER BY id", []string{
			"DROP TABLE IF EXISTS d.s ON CLUSTER c",
			"CREATE TABLE d.s ON CLUSTER c AS d.t",
			"EXCHANGE TABLES d.s AND d.t ON CLUSTER c",
			"CREATE TABLE IF NOT EXISTS d.__intact__state ON CLUSTER c " + state + "ReplicatedReplacingMergeTree ORDER BY (target, kind, record_key)",
			"INSERT INTO d.__intact__state (target, kind, record_key, body) SETTINGS insert_quorum = 3 VALUES ('t', 'k', '1', '{}')",
		}},
		"a new table in a replicated database": {replicatedDatabase, "", []string{
			"DROP TABLE IF EXISTS d.s",
			"CREATE TABLE d.s ( id Int32 ) ENGINE = ReplicatedMergeTree ORDER BY tuple()",
			"RENAME TABLE d.s TO d.t",
			"CREATE TABLE IF NOT EXISTS d.__intact__state " + state + "ReplicatedReplacingMergeTree ORDER BY (target, kind, record_key)",
			"INSERT INTO d.__intact__state (target, kind, record_key, body) SETTINGS insert_quorum = 2 VALUES ('t', 'k', '1', '{}')",
		}},
		"a collapsing table in the cloud": {cloud, "SharedReplacingMergeTree('/tables/{uuid}/{shard}', '{replica}') ORDER BY id", []string{
			"DROP TABLE IF EXISTS d.s",
			"DROP TABLE IF EXISTS d.s_inbox",
			"CREATE TABLE d.s_inbox ( id Int32 ) ENGINE = MergeTree ORDER BY tuple()",
			"CREATE TABLE d.s AS d.t",
			"EXCHANGE TABLES d.s AND d.t",
			"CREATE TABLE IF NOT EXISTS d.__intact__state " + state + "ReplacingMergeTree ORDER BY (target, kind, record_key)",
			"INSERT INTO d.__intact__state (target, kind, record_key, body) VALUES ('t', 'k', '1', '{}')",
		}},
	} {
		script, err := renderRefresh(t, c.place, c.clause, connector.Design{})
		check(t, err)
		for i, statement := range script.Statements {
			script.Statements[i] = strings.Join(strings.Fields(strings.ReplaceAll(statement, "`", "")), " ")
		}
		if diff := cmp.Diff(c.want, script.Statements); diff != "" || script.Transactional {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestUnsafePublishesAreRefused(t *testing.T) {
	sharded, unknown := onCluster, onCluster
	sharded.shards, unknown.shards = 2, 0
	for _, c := range []struct {
		place  place
		clause string
		design connector.Design
		want   string
	}{
		{place: place{database: "d", engine: "Ordinary"}, want: "cannot be exchanged"},
		{place: sharded, want: "spans 2 shards"},
		{place: unknown, want: `no cluster "c"`},
		{place: oneServer, clause: "ReplicatedMergeTree('/{uuid}', 'r')", want: "cluster=NAME"},
		{place: onCluster, clause: "ReplicatedMergeTree('/tables/{shard}/t', 'r')", want: "has no {uuid}"},
		{place: onCluster, clause: "MergeTree", want: "only one server"},
		{place: onCluster, clause: "Distributed('c', 'd', 'local')", want: "cannot replace"},
		{place: onCluster, design: connector.Design{Engine: "ReplicatedMergeTree('/t', 'r')"}, want: "has no {uuid}"},
		{place: oneServer, design: connector.Design{Engine: "Null"}, want: "cannot replace"},
		{place: oneServer, design: connector.Design{Engine: "ReplacingMergeTree"}, want: "Add order_by"},
		{place: oneServer, design: connector.Design{Indexes: []connector.Index{{Columns: []string{"id"}, Unique: true}}}, want: "no unique indexes"},
	} {
		_, err := renderRefresh(t, c.place, c.clause, c.design)
		if wantError(t, err, c.want); fault.ClassOf(err) != fault.Refused {
			t.Errorf("%v is not a refusal", err)
		}
	}
}
