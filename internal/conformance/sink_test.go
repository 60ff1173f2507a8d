package conformance

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/plan"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

func isSink(d connector.Driver) bool { return d.OpenSink != nil }

func offers(d connector.Driver, strategy manifest.Strategy) bool {
	if !isSink(d) || d.SinkDialect == nil {
		return isSink(d)
	}
	only := d.SinkDialect.Capabilities().Strategies
	return only == nil || slices.Contains(only, string(strategy))
}

func TestSinks(t *testing.T) {
	onEveryBed(t, isSink, func(r rig) {
		r.check("looking changes nothing", lookingChangesNothing)
		r.check("keeps records", keepsRecords)
		r.check("holds one table for one run", holdsOneTableForOneRun)
		r.check("stages, publishes and drops", stagesPublishesAndDrops)
	})
}

func lookingChangesNothing(r rig) {
	sink := r.openSink()
	if target, err := sink.Inspect(r.Context(), orders); target != nil || err != nil {
		r.Errorf("a table that does not exist is %v, with error %v", target, err)
	}
	if records, err := sink.Records(r.Context(), orders, "test"); len(records) > 0 || err != nil {
		r.Errorf("a new sink has the records %v, with error %v", records, err)
	}
	r.expectHealthy(sink.Diagnose(r.Context(), []connector.TableName{orders}))
	r.intact(0, "copy", reference(r, 1).URL, r.url, "--dry-run")
	if r.db != nil && len(r.db.Tables(r)) > 0 {
		r.Errorf("there are now the tables %v", r.db.Tables(r))
	}
}

func keepsRecords(r rig) {
	sink := r.openSink()
	record := func(key, body string) connector.Record {
		return connector.Record{Table: orders, Kind: "test", Key: key, Body: body}
	}
	expect := func(want ...connector.Record) {
		r.Helper()
		got, err := r.openSink().Records(r.Context(), orders, "test")
		if diff := cmp.Diff(want, append([]connector.Record(nil), got...)); err != nil || diff != "" {
			r.Errorf("error %v (-want +got)\n%s", err, diff)
		}
	}
	awkward := record("a", `{"text": "it's \"🙂\" \\ \n ? $1 {x:Int8} \u0000"}`)
	otherKind, otherTable := record("a", "1"), record("a", "2")
	otherKind.Kind, otherTable.Table.Name = "other", "other"
	for _, put := range []connector.Record{record("b", "old"), awkward, record("B", "3"), otherKind, otherTable, record("b", "4")} {
		must(r, sink.Apply(r.Context(), connector.Put{Record: put}))
	}
	expect(record("B", "3"), awkward, record("b", "4"))
	must(r, sink.Apply(r.Context(), connector.Remove{Table: orders, Kind: "test", Before: "b"}))
	expect(record("b", "4"))
	must(r, sink.Apply(r.Context(), connector.Remove{Table: orders, Kind: "test"}))
	expect()
	for _, other := range []connector.Record{otherKind, otherTable} {
		if got, err := sink.Records(r.Context(), other.Table, other.Kind); len(got) != 1 {
			r.Errorf("%v has become %v, with error %v", other, got, err)
		}
	}
}

func holdsOneTableForOneRun(r rig) {
	first, second := r.openSink(), r.openSink()
	lost := func(err error) { r.Errorf("a hold was lost: %v", err) }
	release, err := first.Hold(r.Context(), orders, lost)
	must(r, err)
	if _, err := second.Hold(r.Context(), orders, lost); err == nil || fault.ClassOf(err) != fault.Held {
		r.Errorf("a second hold gives %v", err)
	}
	from := reference(r, 1)
	r.intact(4, "copy", from.URL, r.url)
	r.intact(0, "copy", from.URL, r.url, "--into", "beside")
	release()
	release, err = second.Hold(r.Context(), orders, lost)
	must(r, err)
	release()
}

func stagesPublishesAndDrops(r rig) {
	if !offers(r.driver, manifest.FullRefresh) {
		r.Skip("it replaces no table")
	}
	ctx, sink := r.Context(), r.openSink()
	release, err := sink.Hold(ctx, orders, func(error) {})
	must(r, err)
	defer release()
	id, err := sink.Dialect().Land(types.NewInt(64), true)
	must(r, err)
	load := connector.Load{Target: orders, Staging: plan.StagingName(orders, "stage"), Columns: connector.Columns{{Name: "id", Type: id}}, Key: []string{"id"}}
	stage := func(ids ...int64) {
		r.Helper()
		staging, err := sink.Stage(ctx, load)
		must(r, err)
		for _, n := range ids { // a writer each
			writer, err := staging.Writer(ctx)
			must(r, err)
			batch := vector.NewBatch(load.Columns.Types())
			batch.Columns[0].AppendInt(n)
			batch.Rows = 1
			must(r, writer.Write(batch))
			batch.Reset()
			batch.Columns[0].AppendInt(-1) // which shows if the writer kept the batch
			must(r, writer.Commit())
			writer.Close()
		}
		if rows, err := staging.Seal(ctx); rows != int64(len(ids)) || err != nil {
			r.Fatalf("%d rows were written and %d sealed, with error %v", len(ids), rows, err)
		}
	}
	publish := func() *connector.Target {
		r.Helper()
		must(r, sink.Apply(ctx, connector.Refresh{Loads: []connector.Load{load}}, connector.DropStaging{Load: load}))
		target, err := sink.Inspect(ctx, orders)
		if target == nil || target.Identity == "" || len(target.Columns) != 1 || !target.Columns[0].Type.SameNative(id) {
			r.Fatalf("the target is %+v, with error %v", target, err)
		}
		return target
	}
	stage(1, 2, 3)
	stage(1, 2) // in place of what the first left
	first := publish()
	if first.Empty || r.db != nil && r.db.Value(r, "SELECT sum(id) FROM orders") != "3" {
		r.Error("the target does not hold the rows that were staged last")
	}
	for range 2 {
		must(r, sink.Apply(ctx, connector.Drop{Table: orders}, connector.DropStaging{Load: connector.Load{Target: load.Target, Staging: load.Staging}}))
	}
	stage()
	if first = publish(); !first.Empty {
		r.Error("a target with no rows is not empty")
	}
	expectNoStaging(r, r.db)
	if r.db != nil {
		r.db.Exec(r, "DROP TABLE orders; CREATE TABLE orders (id bigint NOT NULL, PRIMARY KEY (id))")
		if other, err := sink.Inspect(ctx, orders); other == nil || other.Identity == first.Identity {
			r.Errorf("someone else's table of the same name is %+v, with error %v", other, err)
		}
	}
}
