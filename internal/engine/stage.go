package engine

import (
	"context"
	"fmt"
	"sync"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/infer"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/pipeline"
	"github.com/intact-el/intact/internal/plan"
	"github.com/intact-el/intact/internal/report"
	"github.com/intact-el/intact/internal/state"
	"github.com/intact-el/intact/internal/strategy"
)

// slice is rows on their way through one staging table to one publish.
type slice struct {
	*load
	part strategy.Slice
	slot int
	// whole is set for a load's only slice, and last for the one that ends it.
	whole, last bool
	// readers is 0 for a slice that has the table's lanes to itself, and gives back those that it cannot use.
	readers int
	// away is set if a worker of the crew fills the staging table. Joins is the shared part that this worker reads for another.
	away  bool
	joins string
	// working is set where the staging table has a name of its own.
	working *state.Working

	staged   strategy.Staged
	position state.Position
	gates    strategy.Tally

	// counting guards what the lanes add to.
	counting   sync.Mutex
	counts     report.Table
	aside      []state.Quarantined
	asideBytes int
}

// stage fills the staging table and checks it. The target does not change.
func (s *slice) stage(ctx context.Context) error {
	c := s.Course
	s.mutex.Lock()
	s.staged = strategy.Staged{Slice: s.part, Stamp: s.stamp, Load: c.Staging(s.part, s.slot, s.whole)}
	s.mutex.Unlock()

	s.progress.enter(Extracting)
	rows, hash, err := s.stageRows(ctx)
	if err != nil {
		return err
	}
	if rows != s.counts.RowsLoaded {
		return fault.New(fault.Differs, "the gate row_count failed: %d rows were written, but the staging table holds %d", s.counts.RowsLoaded, rows).
			Fix("The sink dropped or merged rows. Check the target's engine, keys and triggers.")
	}
	if existing := s.Plan.Existing; rows == 0 && s.source.MayBeTruncated && c.Empties() && existing != nil && !existing.Empty && !s.Job.AllowEmpty {
		return fault.Fail("the source has no rows, and loading it would empty the target").Fix("If that is meant, add --allow-empty, or allow_empty: true.")
	}
	if c.NeedsKeys(s.stamp.At, len(s.aside) > 0) && s.last {
		if err := s.stageKeys(ctx); err != nil {
			return fmt.Errorf("read the source's keys: %w", err)
		}
	}
	if s.progress.enter(Quality); hash != nil && rows > 0 {
		if err := s.checkHash(ctx, hash); err != nil {
			return err
		}
	}
	return s.check(ctx, rows)
}

// stageRows returns the rows that the sink says it holds, and their digest if a gate needs it.
func (s *slice) stageRows(ctx context.Context) (rows int64, hash *hashed, err error) {
	if s.away {
		rows, err = s.fillAway(ctx)
		return rows, nil, err
	}
	if s.isolates() {
		s.stageIn(s.newWorking())
		if err := s.Sink.Apply(ctx, s.working.Put(s.Target)); err != nil {
			return 0, nil, fmt.Errorf("record the staging table: %w", err)
		}
	}
	rows, err = s.fill(ctx, s.staged.Load, func(staging connector.Staging) error {
		if s.Job.ChecksHash() {
			hash = &hashed{Staging: staging, columns: s.staged.Load.Columns}
			hash.written, staging = hash.newSum(hash.columns), hash
		}
		for _, pass := range s.Course.Passes(s.part) {
			if err := s.extract(ctx, staging, pass); err != nil {
				return err
			}
		}
		s.progress.enter(Staging)
		return nil
	})
	return rows, hash, err
}

// fill creates a staging table, has it written, and returns the rows that the sink says it holds.
func (s *slice) fill(ctx context.Context, load connector.Load, write func(connector.Staging) error) (int64, error) {
	staging, err := s.Sink.Stage(ctx, load)
	if err != nil {
		return 0, fmt.Errorf("create the staging table: %w", err)
	}
	if err := write(staging); err != nil {
		return 0, err
	}
	return staging.Seal(ctx)
}

func (s *slice) check(ctx context.Context, rows int64) (err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	ask := func(question connector.Question) ([][]string, error) {
		return s.Sink.(connector.RowSink).Ask(ctx, question)
	}
	if err := s.Course.Survey(&s.staged, rows, ask); err != nil {
		return err
	}
	if s.gates, err = s.Course.Gates(s.staged, rows, ask); err != nil || !s.last {
		return err
	}
	return s.Course.Judge(s.tally.Plus(s.gates))
}

func (s *slice) extract(ctx context.Context, staging connector.Staging, pass strategy.Pass) error {
	shared, lanes, err := s.share(ctx, staging, pass)
	if err != nil {
		return err
	}
	if shared == nil {
		return s.extractHere(ctx, staging, pass)
	}
	defer shared.Close()
	return s.gather(ctx, shared, lanes, staging.(connector.Gatherer), pass)
}

func (s *slice) extractHere(ctx context.Context, staging connector.Staging, pass strategy.Pass) error {
	constants := s.Course.Constants(s.staged.Load, s.stamp, pass)
	return s.transfer(ctx, s.Plan, pass.Only, staging, s.reject, func(w *writeLane) (err error) {
		w.unfit, w.written = s.unfit, s.count
		w.constants, err = pipeline.NewConstants(constants)
		return err
	})
}

// stageKeys reads every key, after the rows, so that no row that was staged is taken for a deleted one.
func (s *slice) stageKeys(ctx context.Context) error {
	keys := s.Plan.KeysOnly()
	var written int64
	rows, err := s.fill(ctx, keys.Load, func(staging connector.Staging) error {
		return s.transfer(ctx, keys, nil, staging, keyUnknown, func(w *writeLane) error {
			w.unfit = skipUnfit // such a key cannot be in the target
			w.written = func(_, kept int) {
				s.counting.Lock()
				defer s.counting.Unlock()
				written += int64(kept)
			}
			return nil
		})
	})
	if err == nil && rows != written {
		err = fault.Fail("%d were written, but the staging table holds %d", written, rows)
	}
	s.staged.Keys = &keys.Load.Staging
	return err
}

// transfer reads one snapshot into a staging table.
func (s *slice) transfer(ctx context.Context, table *plan.Table, only connector.Condition, staging connector.Staging,
	reject func(infer.Malformed) error, equip func(*writeLane) error,
) error {
	readers := s.readers
	if readers == 0 {
		readers = s.lanes
	}
	if most := staging.Writers(); most > 0 {
		readers = min(readers, most)
	}
	read := connector.Read{Selection: s.selection(only), Table: s.source, Columns: table.Read, Readers: readers, Reject: reject}
	if s.Course.TakesOnce() {
		read.Incremental, read.After = true, s.Course.Result.Position.Value
	}
	snapshot, err := s.snapshot(ctx, read)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	for _, note := range s.source.Notes {
		s.observer.Noted(s.Job.Label(), note)
	}
	offered, why := snapshot.Readers()
	if why != "" && s.whole {
		s.observer.Noted(s.Job.Label(), "read by fewer readers: "+why)
	}
	if readers = max(min(offered, readers), 1); s.readers == 0 {
		s.release(s.lanes - readers)
	}
	err = s.readAll(ctx, snapshot, table.Read, readers, s.retry, func(ctx context.Context) (Lane, error) {
		w := &writeLane{converter: pipeline.NewConverter(table), open: func() (connector.Writer, error) { return staging.Writer(ctx) }}
		return w, equip(w)
	})
	if positioned, ok := snapshot.(connector.Positioned); ok && err == nil && (read.Incremental || s.Course.ReadsAll()) {
		s.position.Value, s.position.Summary = positioned.Position()
	}
	return err
}

func (s *slice) snapshot(ctx context.Context, read connector.Read) (connector.Snapshot, error) {
	if s.Replaying {
		return &replay{slice: s, columns: read.Columns}, nil
	}
	if s.joins == "" {
		return s.Plan.Program.Snapshot(ctx, s.Source.Snapshot, read)
	}
	return s.Plan.Program.Snapshot(ctx, func(ctx context.Context, read connector.Read) (connector.Snapshot, error) {
		return s.Source.(connector.SharingSource).Join(ctx, read, s.joins)
	}, read)
}

func (s *slice) count(read, kept int) {
	s.progress.rows.Add(int64(read))
	s.counting.Lock()
	defer s.counting.Unlock()
	s.counts.RowsExported += int64(read)
	s.counts.RowsLoaded += int64(kept)
}

// coercion restarts a table with a column in a type that holds a value which did not fit.
type coercion struct{ column, contract string }

func (c *coercion) Error() string { return "column " + c.column + " needs the type " + c.contract }

// unfit applies the declared policies to a batch's misfits. It returns nil if their rows can be left out.
func (s *slice) unfit(batch misfitBatch) error {
	s.counting.Lock()
	defer s.counting.Unlock()
	for row, misfits := range batch.byRow() {
		stopper, stops := pipeline.FirstStop(misfits)
		switch enforcement := s.Job.Contract.Enforcement; {
		case !stops:
			for _, misfit := range misfits {
				s.counts.CountAltered(s.Plan.Decisions[misfit.Column].Source.Name, 1)
			}
		case enforcement == manifest.Quarantine || s.Replaying:
			if err := s.setAside(batch, row, stopper); err != nil {
				return err
			}
		default:
			if enforcement == manifest.Coerce {
				if contract, ok := batch.converter.Coerce(batch.in, stopper); ok {
					return &coercion{s.Plan.Decisions[stopper.Column].Source.Name, contract}
				}
			}
			return batch.converter.Explain(batch.in, stopper).Err()
		}
	}
	return nil
}

// account adds a published slice to the table's result.
func (s *slice) account() {
	s.result, s.tally = s.result.Plus(s.counts), s.tally.Plus(s.gates)
	s.recorded = s.last
}
