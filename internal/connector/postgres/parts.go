package postgres

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"strings"
)

const (
	// smallestPart is the least that is worth a query, or a connection, of its own.
	smallestPart = 4 << 20
	// partsPerReader evens out the readers' work where some pages hold more than others.
	partsPerReader = 8
)

// heap is the storage of a table, or of one of its partitions or heirs.
type heap struct {
	OID          uint32
	Pages, Bytes int64
	// Rows is negative until the table has been analyzed.
	Rows float64
	// Ordinary is set where rows lie in this server's pages.
	Ordinary bool
}

type heaps []heap

const heapsQuery = `WITH RECURSIVE tree (id) AS (SELECT $1::text::regclass::oid UNION SELECT inhrelid FROM pg_inherits, tree WHERE inhparent = id)
SELECT (
  SELECT json_agg(json_build_object(
    'OID', oid::int8, 'Rows', reltuples, 'Bytes', pg_table_size(oid),
    'Pages', pg_relation_size(oid) / current_setting('block_size')::int,
    'Ordinary', relam = 2))
  FROM pg_class WHERE oid = ANY (ARRAY(SELECT id FROM tree)) AND relkind <> 'p')`

// fetchHeaps goes by name, which under a lock is the table that will be read.
func fetchHeaps(ctx context.Context, c *session, table string) (all heaps, err error) {
	err = c.fetch(ctx, &all, heapsQuery, table)
	return all, err
}

func (hs heaps) bytes() (total int64) {
	for _, h := range hs {
		total += h.Bytes
	}
	return total
}

func (hs heaps) rows() (total int64) {
	for _, h := range hs {
		if h.Rows < 0 && h.Pages > 0 {
			return -1
		}
		total += int64(max(h.Rows, 0))
	}
	return total
}

func (hs heaps) whySerial() string {
	if slices.ContainsFunc(hs, func(h heap) bool { return !h.Ordinary }) {
		return "some of its rows are in a foreign table or another kind of storage"
	}
	return ""
}

// pagesBelow counts the pages of all heaps whose number is less than page.
func (hs heaps) pagesBelow(page int64) (total int64) {
	for _, h := range hs {
		total += min(h.Pages, page)
	}
	return total
}

// cuts returns the page numbers that divide the heaps into at most n parts of even size.
// A part is the same range of pages in each heap.
func (hs heaps) cuts(n int) (pages []int64) {
	var longest int64
	for _, h := range hs {
		longest = max(longest, h.Pages)
	}
	total := hs.pagesBelow(longest)
	for i := int64(1); i < int64(n); i++ {
		page := int64(sort.Search(int(longest), func(page int) bool { return hs.pagesBelow(int64(page))*int64(n) >= total*i }))
		if page > 0 && page < longest {
			pages = append(pages, page)
		}
	}
	return slices.Compact(pages)
}

// divide returns a condition for each of at most n parts. The first and the last are open,
// so every row is in exactly one whatever the sizes were.
func (hs heaps) divide(n int, parent bool) []string {
	cuts := hs.cuts(n)
	parts := make([]string, len(cuts)+1)
	for i := range parts {
		var conditions []string
		if i > 0 {
			conditions = append(conditions, fmt.Sprintf("ctid >= '(%d,0)'", cuts[i-1]))
		}
		if i < len(cuts) {
			conditions = append(conditions, fmt.Sprintf("ctid < '(%d,0)'", cuts[i]))
		}
		// A partition that is attached meanwhile would show in the later parts alone.
		if parent {
			conditions = append(conditions, "tableoid = ANY ("+hs.oids()+")")
		}
		parts[i] = strings.Join(conditions, " AND ")
	}
	return parts
}

func (hs heaps) oids() string {
	oids := make([]string, len(hs))
	for i, h := range hs {
		oids[i] = fmt.Sprint(h.OID)
	}
	return "'{" + strings.Join(oids, ",") + "}'::oid[]"
}
