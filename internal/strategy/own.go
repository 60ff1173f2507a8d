package strategy

import (
	"time"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/types"
)

// The columns that intact adds to a target, each only when its feature is asked for.
const (
	runID     = connector.OwnPrefix + "run_id"
	loadedAt  = connector.OwnPrefix + "loaded_at"
	deletedAt = connector.OwnPrefix + "deleted_at"
	validFrom = connector.OwnPrefix + "valid_from"
	validTo   = connector.OwnPrefix + "valid_to"
	isCurrent = connector.OwnPrefix + "is_current"
)

// OwnColumns returns the columns that a job's features add to its target.
func OwnColumns(job manifest.Job) (own connector.Columns) {
	instant := types.NewTimestamp(6, types.Instant)
	add := func(name string, t types.Type) { own = append(own, connector.Column{Name: name, Type: t}) }
	if job.Strategy == manifest.SCD2 {
		add(validFrom, instant)
		add(validTo, instant.OrNull(true))
		add(isCurrent, types.NewBool())
	} else if job.DeletePolicy == manifest.SoftDelete && (seesDeletes(job) || job.Strategy == manifest.Merge && !job.Lines["delete_policy"].Shared) {
		add(deletedAt, instant.OrNull(true))
	}
	if job.Lineage {
		add(runID, types.NewASCII(36))
		add(loadedAt, instant)
	}
	return own
}

// Stamp is the run that a row is loaded by.
type Stamp struct {
	RunID string
	At    time.Time
}

// Constants returns, as canonical text, what staged rows hold in the columns that no source
// column fills. An empty text is NULL.
func (c *Course) Constants(staging connector.Load, stamp Stamp, pass Pass) (values []connector.Assignment) {
	for _, column := range staging.Columns[len(c.Table.Decisions)+len(c.Table.Passing):] {
		var value string
		switch column.Name {
		case runID:
			value = stamp.RunID
		case loadedAt, validFrom:
			value = instantIn(column, stamp.At)
		case isCurrent:
			value = truth(true)
		case connector.Deletion:
			value = truth(pass.Deleted)
		}
		values = append(values, connector.Assignment{Column: column, Value: value})
	}
	return values
}

func (c *Course) own(name string) connector.Column {
	return c.Target.Columns[c.Target.Columns.Index(name)]
}

// instantIn spells a time for a column, which is a wall clock in UTC where the sink has no instants.
func instantIn(column connector.Column, at time.Time) string {
	text := at.UTC().Format("2006-01-02 15:04:05.000000")
	if column.Type.Zone != types.WallClock {
		text += "+00:00"
	}
	return text
}

// truth reads as a boolean and as an integer, whichever the sink has.
func truth(value bool) string {
	if value {
		return "1"
	}
	return "0"
}
