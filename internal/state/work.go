package state

import (
	"context"
	"fmt"
	"time"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

const (
	workingKind connector.RecordKind = "working"

	orderKey, receiptKey = "order", "receipt"
)

// Working is a staging table that only one attempt ever writes. It is recorded before it is made, so that any later run can drop it.
type Working struct {
	// Number keys its records. Later runs use it again, since some sinks never forget a key.
	Number int `json:"number"`
	// Token is in its name, and is never used again.
	Token string `json:"token"`
}

// Order tells a worker which rows to stage in a working table.
type Order struct {
	Token string `json:"token"`
	// Plan is a digest of the plan, which the worker must arrive at too.
	Plan  string    `json:"plan"`
	RunID string    `json:"run_id"`
	At    time.Time `json:"at"`
	Whole bool      `json:"whole,omitempty"`
	// Part is one of a shared snapshot. Without one, the worker takes a snapshot for each pass and seals the table.
	Part   string `json:"part,omitempty"`
	Passes []Pass `json:"passes"`
}

// Pass is one reading of the source.
type Pass struct {
	Where   string `json:"where"`
	Deleted bool   `json:"deleted,omitempty"`
}

// Receipt is what became of an order.
type Receipt struct {
	Token        string           `json:"token"`
	RowsExported int64            `json:"rows_exported"`
	RowsLoaded   int64            `json:"rows_loaded"`
	RowsSealed   int64            `json:"rows_sealed"`
	Altered      map[string]int64 `json:"altered,omitempty"`

	Error        string      `json:"error,omitempty"`
	Class        fault.Class `json:"class,omitempty"`
	Transient    bool        `json:"transient,omitempty"`
	SnapshotLost bool        `json:"snapshot_lost,omitempty"`
}

// AllWorking returns a target's working tables, by number.
func AllWorking(ctx context.Context, sink connector.Sink, table connector.TableName) ([]Working, error) {
	return read[Working](ctx, sink, table, workingKind)
}

// ForgetAllWorking returns the operation that removes the list of a target's working tables.
func ForgetAllWorking(table connector.TableName) connector.Op {
	return connector.Remove{Table: table, Kind: workingKind}
}

// Put returns the operation that stores w.
func (w Working) Put(table connector.TableName) connector.Op {
	return put(table, workingKind, fmt.Sprintf("%09d", w.Number), w)
}

// PutOrder returns the operation that stores w's order.
func (w Working) PutOrder(table connector.TableName, order Order) connector.Op {
	order.Token = w.Token
	return put(table, w.kind(orderKey), orderKey, order)
}

// PutReceipt returns the operation that stores w's receipt.
func (w Working) PutReceipt(table connector.TableName, receipt Receipt) connector.Op {
	receipt.Token = w.Token
	return put(table, w.kind(receiptKey), receiptKey, receipt)
}

// Order returns w's order, or nil if it has been withdrawn.
func (w Working) Order(ctx context.Context, sink connector.Sink, table connector.TableName) (*Order, error) {
	orders, err := read[Order](ctx, sink, table, w.kind(orderKey))
	if len(orders) == 0 || orders[0].Token != w.Token {
		return nil, err
	}
	return &orders[0], nil
}

// Receipt returns w's receipt, or nil if there is none.
func (w Working) Receipt(ctx context.Context, sink connector.Sink, table connector.TableName) (*Receipt, error) {
	receipts, err := read[Receipt](ctx, sink, table, w.kind(receiptKey))
	if len(receipts) == 0 || receipts[0].Token != w.Token {
		return nil, err
	}
	return &receipts[0], nil
}

// Withdraw returns the operations that remove w's order and receipt.
func (w Working) Withdraw(table connector.TableName) []connector.Op {
	return []connector.Op{connector.Remove{Table: table, Kind: w.kind(orderKey)}, connector.Remove{Table: table, Kind: w.kind(receiptKey)}}
}

// kind is w's own, so that reading one order does not read thousands.
func (w Working) kind(key string) connector.RecordKind {
	return connector.RecordKind(fmt.Sprint(key, "-", w.Number))
}
