package conformance

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/testbed"
	"github.com/intact-el/intact/internal/vector"
)

// sourceRows is enough for a table to be read in parts.
const sourceRows = 120_000

func TestSources(t *testing.T) {
	from := reference(t, sourceRows)
	onEveryBed(t, func(d connector.Driver) bool { return d.OpenSource != nil }, func(r rig) {
		if r.store != nil {
			r.store(append([][]string{{"id", "total", "note", "placed"}}, from.Query(r, "SELECT * FROM orders")...))
		} else {
			r.intact(0, "copy", from.URL, r.url)
		}
		r.check("lists and describes", listsAndDescribes)
		r.check("parts hold every row once", partsHoldEveryRowOnce)
		r.check("passes on a consumer's error", passesOnAConsumersError)
		r.check("filters and queries", filtersAndQueries)
		r.check("reads by cursor", readsByCursor)
		r.check("keeps within max_connections", func(r rig) { sourceKeepsWithinMaxConnections(r, from) })
		r.check("a cut connection is never a short success", aCutIsNeverAShortSuccess)
		r.check("cancelling ends a stalled read", cancellingEndsAStalledRead)
		r.check("a wrong password is not repeated", aWrongPasswordIsNotRepeated)
	})
}

func listsAndDescribes(r rig) {
	source := r.openSource()
	listings, err := source.Tables(r.Context())
	if err != nil || len(listings) != 1 || listings[0].Name != orders {
		r.Fatalf("the tables are %v, with error %v", listings, err)
	}
	table, err := source.Describe(r.Context(), connector.Selection{Table: orders})
	if err != nil || !slices.Equal(table.Columns.Names(), []string{"id", "total", "note", "placed"}) || table.Location == "" {
		r.Errorf("the columns are %v, at %q, with error %v", table.Columns.Names(), table.Location, err)
	}
	if _, err := source.Describe(r.Context(), connector.Selection{Table: connector.TableName{Name: "absent"}}); err == nil || !strings.Contains(err.Error(), "absent") {
		r.Errorf("a table that does not exist gives %v", err)
	}
	r.expectHealthy(source.Diagnose(r.Context(), []connector.TableName{orders}))
}

func partsHoldEveryRowOnce(r rig) {
	source := r.openSource()
	read := connector.Read{Selection: connector.Selection{Table: orders}, Readers: 3}
	var err error
	read.Table, err = source.Describe(r.Context(), read.Selection)
	must(r, err)
	read.Columns = connector.Columns{read.Table.Columns[1], read.Table.Columns[0]}
	snapshot, err := source.Snapshot(r.Context(), read)
	must(r, err)
	defer snapshot.Close()
	readers, _ := snapshot.Readers()
	if readers < 1 || readers > read.Readers {
		r.Fatalf("%d readers are offered", readers)
	}
	seen := make([]atomic.Int32, sourceRows+1)
	showTotal, showID := vector.NewFormatter(read.Columns[0].Type), vector.NewFormatter(read.Columns[1].Type)
	var group errgroup.Group
	group.SetLimit(readers)
	for part := range snapshot.Parts() {
		group.Go(func() error {
			stream := vector.NewStream(read.Columns.Types(), smallBatches, func(batch *vector.Batch) error {
				for row := range batch.Rows {
					total, id := string(showTotal(nil, batch.Columns[0], row)), string(showID(nil, batch.Columns[1], row))
					n, err := strconv.Atoi(id)
					if err != nil || total != id+".25" {
						return errors.New("row " + id + " has the total " + total)
					}
					seen[n].Add(1)
				}
				return nil
			})
			return errors.Join(snapshot.Read(r.Context(), part, stream), stream.Flush())
		})
	}
	must(r, group.Wait())
	for id := 1; id <= sourceRows; id++ {
		if times := seen[id].Load(); times != 1 {
			r.Fatalf("row %d is in %d of %d parts", id, times, snapshot.Parts())
		}
	}
}

func passesOnAConsumersError(r rig) {
	source, stop := r.openSource(), errors.New("stop")
	for range 2 { // the second read shows that the first left no connection in mid-result
		err := readAll(r.Context(), source, connector.Selection{Table: orders}, func(connector.Columns, *vector.Batch) error { return stop })
		if !errors.Is(err, stop) || err.Error() != stop.Error() {
			r.Fatalf("got %v", err)
		}
	}
}

func filtersAndQueries(r rig) {
	r.needSQL()
	to := testbed.SQLite(r)
	r.intact(0, "copy", r.url, to.URL, "--where", "id = 7 OR id = 9 -- a comment", "--verify")
	r.intact(0, "copy", r.url, to.URL, "--query", "SELECT id, total FROM orders WHERE id < 3;", "--where", "id > 1", "--into", "few")
	r.intact(0, "copy", r.url, to.URL, "--where", "id < 0", "--into", "none")
	if got := to.Value(r, "SELECT (SELECT group_concat(id) FROM orders) || ' ' || (SELECT group_concat(total) FROM few) || ' ' || (SELECT count(*) FROM none)"); got != "7,9 2.25 0" {
		r.Errorf("got %s", got)
	}
	r.intact(2, "copy", r.url, to.URL, "--where", "absent = 1")
}

func sourceKeepsWithinMaxConnections(r rig, from *testbed.DB) {
	for _, most := range []int{1, 2} {
		var w wire
		r.tapped(&w).intact(0, "verify", r.url, from.URL, "--columns", "id", "--workers", "4", "--max-connections", strconv.Itoa(most))
		r.expectConnections(&w, most)
	}
}

func (r rig) expectConnections(w *wire, most int) {
	r.Helper()
	for deadline := time.Now().Add(5 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		open, peak, _ := w.counts()
		if open > 0 && time.Now().Before(deadline) {
			continue
		}
		if open > 0 || peak == 0 || peak > most && !r.monitored {
			r.Errorf("with a cap of %d, %d connections were open at once, and %d still are", most, peak, open)
		}
		return
	}
}

// midRead is a count of bytes that no catalog query reaches, and every read of the table passes.
const midRead = 1 << 20

func aCutIsNeverAShortSuccess(r rig) {
	through, proxy := r.proxied()
	for _, retries := range []string{"0", "2"} {
		to := reference(r, 3)
		proxy.CutAfter(testbed.ToClient, midRead)
		code, output := r.call(r.Context(), "copy", through.url, to.URL, "--strategy", "full_refresh", "--retries", retries)
		if got, want := to.Value(r, "SELECT count(*) FROM orders"), map[int]int{0: sourceRows, 1: 3}[code]; got != strconv.Itoa(want) {
			r.Errorf("with %s retries, the target has %s rows after exit code %d\n%s", retries, got, code, output)
		}
		expectNoStaging(r, to)
	}
}

// patience is how long a test waits for what should happen at once. Only a hang exceeds it.
const patience = 30 * time.Second

func cancellingEndsAStalledRead(r rig) {
	through, proxy := r.proxied()
	source := through.openSource()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	proxy.After(testbed.ToClient, midRead, func() {
		proxy.Stall()
		time.AfterFunc(100*time.Millisecond, cancel)
	})
	var reading sync.WaitGroup
	defer reading.Wait()
	defer proxy.Resume()
	ended := make(chan error, 1)
	reading.Go(func() {
		ended <- readAll(ctx, source, connector.Selection{Table: orders}, func(connector.Columns, *vector.Batch) error { return nil })
	})
	select {
	case err := <-ended:
		if err == nil {
			r.Error("a read that was cancelled halfway succeeded")
		}
	case <-time.After(patience):
		r.Error("the read goes on")
	}
}

func aWrongPasswordIsNotRepeated(r rig) {
	if r.db == nil || r.db.Password == "" {
		r.Skip("it has no password")
	}
	const wrong = "not-the-secret"
	r.url = r.db.URLAs(r.db.User, wrong)
	if source, err := r.driver.OpenSource(r.Context(), r.config()); err == nil {
		r.Errorf("it was let in; closing gave %v", source.Close())
	} else if strings.Contains(err.Error(), wrong) || !strings.Contains(strings.ToLower(err.Error()), "password") {
		r.Errorf("the error is: %v", err)
	}
}
