package certify

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/sqlgen"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

const (
	keyColumn = "id"
	// cleanupTimeout bounds the work that goes on after a certification has been stopped.
	cleanupTimeout = 30 * time.Second
)

// A fixture's rows are numbered from these. The first hold every value, so that it can be seen
// which ones fit; the second hold those that do; each of the third holds one that does not.
const (
	firstProbe   = 0
	firstFitting = 1000
	firstUnfit   = 2000
)

var (
	errNoFixture  = errors.New("the source cannot make the scratch table")
	errLeftBehind = errors.New("a scratch table may be left behind")
)

// subject is a type under trial, with its column in a fixture.
type subject struct {
	connector.Specimen
	column string
	result *TypeResult
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

func columnName(i int, specimen connector.Specimen) string {
	return strings.TrimRight(fmt.Sprintf("c%02d_%.32s", i+1, notInNames.ReplaceAllString(strings.ToLower(specimen.Native), "_")), "_")
}

// fixture is a scratch table in the source with a column for each subject, and the name of its target.
type fixture struct {
	*certifier
	subjects      []subject
	table, target connector.TableName
	// setUp lists the teardowns that are owed.
	setUp []string
}

func (c *certifier) newFixture(subjects []subject) *fixture {
	name := connector.OwnPrefix + "certify_" + strings.ToLower(rand.Text()[:10])
	return &fixture{certifier: c, subjects: subjects, table: connector.TableName{Name: name + "_source"}, target: connector.TableName{Name: name + "_target"}}
}

// create makes the table, fills in each subject's values, and stores all of them.
func (f *fixture) create(ctx context.Context) error {
	columns, literals := connector.Columns{{Name: keyColumn, Type: f.from.key}}, make([][]string, len(f.subjects))
	for i, s := range f.subjects {
		if s.Setup != "" {
			f.setUp = append(f.setUp, s.Teardown)
			if err := f.from.Exec(ctx, s.Setup); err != nil {
				return err
			}
		}
		// With no NOT NULL in the DDL, a column holds NULL unless its type says otherwise.
		columns = append(columns, connector.Column{Name: s.column, Type: types.Type{Nullable: true, Origin: types.Origin{Native: s.Native}}})
		*s.result = TypeResult{SourceType: s.Native}
		for _, sample := range s.Values {
			s.result.Values = append(s.result.Values, ValueResult{Literal: sample.Literal, Expected: &sample.Text})
		}
		if !f.from.nullableInType {
			s.result.Values = append(s.result.Values, ValueResult{Literal: "NULL"})
		} else if t, err := f.from.dialect.Parse(s.Native); err == nil && t.Nullable {
			// A column that takes any type may take a bare NULL for a word, or for a zero.
			s.result.Values = append(s.result.Values, ValueResult{Literal: "CAST(NULL AS " + s.Native + ")"})
		}
		for _, value := range s.result.Values {
			literals[i] = append(literals[i], value.Literal)
		}
	}
	if err := f.from.Exec(ctx, f.syntax().CreateTable(f.table, columns, []string{keyColumn})); err != nil {
		return err
	}
	return f.insert(ctx, firstProbe, across(literals))
}

func (f *fixture) syntax() sqlgen.Syntax { return sqlgen.Syntax{Name: f.from.Quote} }

// across turns columns of literals into at least one row. A short column repeats itself.
func across(columns [][]string) [][]string {
	n := 1
	for _, column := range columns {
		n = max(n, len(column))
	}
	rows := make([][]string, n)
	for row := range rows {
		for _, column := range columns {
			rows[row] = append(rows[row], column[row%len(column)])
		}
	}
	return rows
}

func (f *fixture) insert(ctx context.Context, firstKey int, rows [][]string) error {
	if len(rows) == 0 {
		return nil
	}
	tuples := make([]string, len(rows))
	for i, row := range rows {
		tuples[i] = "(" + strings.Join(append([]string{fmt.Sprint(firstKey + i)}, row...), ", ") + ")"
	}
	if _, alone := f.from.connection.(connector.Scratch); !alone { // Oracle takes one row in each statement
		tuples = []string{strings.Join(tuples, ", ")}
	}
	for _, values := range tuples {
		if err := f.from.Exec(ctx, "INSERT INTO "+f.syntax().Table(f.table)+" VALUES "+values); err != nil {
			return err
		}
	}
	return nil
}

func (f *fixture) drop(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	err := errors.Join(f.to.Apply(ctx, connector.Drop{Table: f.target}), f.from.drop(ctx, f.table))
	if err != nil {
		return fmt.Errorf("%w, %s in the source or %s in the sink: %w", errLeftBehind, f.table, f.target, err)
	}
	for _, teardown := range slices.Backward(f.setUp) {
		// A sink of the same system has been given the type too. Dropping it fails
		// while another certification's table uses it, and then that one drops it.
		if _ = f.from.Exec(ctx, teardown); f.evidence.Source == f.evidence.Sink {
			_ = f.to.(connector.SQLSink).Exec(ctx, teardown)
		}
	}
	return nil
}

// rows is a small table in memory.
type rows struct {
	columns connector.Columns
	*vector.Batch
}

// readRows reads a table in the order of its key, which is its first column. The other columns
// are read as described, or else in the types that a plan asks for.
func readRows(ctx context.Context, source connector.Source, name connector.TableName, planned connector.Columns) (rows, error) {
	read := connector.Read{Selection: connector.Selection{Table: name}, Readers: 1}
	var err error
	if read.Table, err = source.Describe(ctx, read.Selection); err != nil {
		return rows{}, err
	}
	if read.Columns = read.Table.Columns; planned != nil {
		read.Columns = append(read.Columns[:1:1], planned[1:]...)
	}
	snapshot, err := source.Snapshot(ctx, read)
	if err != nil {
		return rows{}, err
	}
	defer snapshot.Close()
	all := vector.NewBatch(read.Columns.Types())
	stream := vector.NewStream(read.Columns.Types(), vector.Limits{Rows: firstFitting, Bytes: 1 << 20}, func(batch *vector.Batch) error {
		for row := range batch.Rows {
			all.AppendRow(batch, row)
		}
		return nil
	})
	for part := range snapshot.Parts() {
		if err := snapshot.Read(ctx, part, stream); err != nil {
			return rows{}, err
		}
	}
	if err := stream.Flush(); err != nil {
		return rows{}, err
	}
	order := make([]int, all.Rows)
	for row := range order {
		order[row] = row
	}
	keys := all.Columns[0]
	slices.SortFunc(order, func(a, b int) int { return int(keys.Int(a) - keys.Int(b)) })
	sorted := vector.NewBatch(read.Columns.Types())
	for _, row := range order {
		sorted.AppendRow(all, row)
	}
	return rows{read.Columns, sorted}, nil
}

// text returns a value as a connector.Sample spells it, or nil for NULL.
func (r rows) text(column string, row int) *string {
	at := r.columns.Index(column)
	t, values := r.columns[at].Type, r.Columns[at]
	if values.IsNull(row) {
		return nil
	}
	text := vector.NewFormatter(t)(nil, values, row)
	if t.Kind == types.Bytes || t.Kind == types.Opaque {
		text = hex.AppendEncode(nil, text)
	}
	return new(string(text))
}

func (r rows) show(column string, row int) string {
	at := r.columns.Index(column)
	return vector.Show(r.columns[at].Type, r.Columns[at], row)
}
