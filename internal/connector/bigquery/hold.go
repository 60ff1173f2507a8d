package bigquery

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
	bq "google.golang.org/api/bigquery/v2"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/lease"
)

// leaseLife is when the table of a lease that no run has cleared goes by itself.
const leaseLife = 24 * time.Hour

func (s sink) Hold(ctx context.Context, name connector.TableName, lost func(error)) (func(), error) {
	name = s.qualified(name)
	prefix := fmt.Sprintf("%shold__%016x_", connector.OwnPrefix, xxh3.HashString(name.Name))
	l, err := lease.Take(ctx, board{s.client, name}, lease.Usual, prefix, fmt.Sprintf("%q", name.String()), lost)
	if err != nil {
		return nil, err
	}
	s.leases.Store(name, l)
	return func() {
		s.leases.CompareAndDelete(name, l)
		l.Release()
	}, nil
}

// fence returns a statement that fails once another run has taken a target over, since that drops the table
// of the lease. A job outlives the process that started it, and would otherwise publish the next run's staging.
func (s sink) fence(target connector.TableName) ([]string, error) {
	held, ok := s.leases.Load(s.qualified(target))
	if !ok {
		return nil, nil
	}
	l := held.(*lease.Lease)
	return []string{"SELECT count(*) FROM " + s.table(target.Sibling(l.Key()))}, l.Check()
}

// board posts a lease as an empty table beside the target.
type board struct {
	*client
	target connector.TableName
}

func (b board) Post(ctx context.Context, key string) error {
	table := &bq.Table{ExpirationTime: time.Now().Add(leaseLife).UnixMilli()}
	if _, err := call(ctx, b.api.Tables.Patch(b.project, b.target.Schema, key, table).Context(ctx).Do); status(err) != http.StatusNotFound {
		return err
	}
	table.TableReference, table.Schema = b.reference(b.target.Sibling(key)), &bq.TableSchema{Fields: []*bq.TableFieldSchema{{Name: "held", Type: "BOOLEAN"}}}
	return b.create(ctx, table)
}

func (b board) List(ctx context.Context, prefix string) (postings []lease.Posting, err error) {
	all, err := b.list(ctx, b.target.Schema)
	for _, listed := range all {
		if key := listed.TableReference.TableId; strings.HasPrefix(key, prefix) {
			table, err := b.get(ctx, b.target.Sibling(key))
			if err != nil {
				return nil, err
			}
			if table != nil {
				postings = append(postings, lease.Posting{Key: key, At: time.UnixMilli(int64(table.LastModifiedTime))})
			}
		}
	}
	return postings, err
}

func (b board) Withdraw(ctx context.Context, key string) error {
	return b.drop(ctx, b.target.Sibling(key))
}
