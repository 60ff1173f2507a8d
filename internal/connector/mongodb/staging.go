package mongodb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// maxDocumentBytes leaves room for an _id that the server adds.
const maxDocumentBytes = 16<<20 - 17

type staging struct {
	sink sink
	load connector.Load
	uuid *bson.Binary
}

// Stage gives a collection that will take a target's place that target's validator and collation.
func (s sink) Stage(ctx context.Context, load connector.Load) (connector.Staging, error) {
	if err := s.collection(load.Staging).Drop(ctx); err != nil {
		return nil, explain(ctx, err)
	}
	create := one("create", load.Staging.Name)
	if load.Existing != nil {
		var settings bson.D
		target, err := s.specification(ctx, load.Target)
		if target != nil {
			err = bson.Unmarshal(target.Options, &settings)
		}
		if create = append(create, settings...); err != nil {
			return nil, err
		}
	}
	if err := s.db(load.Staging).RunCommand(ctx, create).Err(); err != nil {
		return nil, explain(ctx, err)
	}
	spec, err := s.specification(ctx, load.Staging)
	if spec == nil {
		return nil, cmp.Or(err, errors.New("the staging collection has been dropped"))
	}
	l := layout{Identity: identityOf(spec), Of: load.Target.Name}
	if keyInID(load) {
		l.Key = load.Key
	}
	for _, column := range load.Columns {
		l.set(column)
		l.ForeignIDs = l.ForeignIDs || column.Name == connector.WholeJSON && column.Type.Kind == types.Opaque
	}
	return staging{s, load, spec.UUID}, s.store(ctx, load.Target, l)
}

func (staging) Writers() int { return 0 }

// indexes returns those of the target as it is now, or those that a new one is to have.
func (s staging) indexes(ctx context.Context) (all []bson.D, err error) {
	load := s.load
	if load.Existing != nil {
		cursor, err := s.sink.collection(load.Target).Indexes().List(ctx)
		err = each(ctx, cursor, err, func(index bson.Raw) error {
			var spec bson.D
			if name, _ := index.Lookup("name").StringValueOK(); name == idField+"_" || index.Lookup("clustered").Type != 0 {
				return nil
			}
			err := bson.Unmarshal(index, &spec)
			all = append(all, spec)
			return err
		})
		return all, err
	}
	return newIndexes(load), nil
}

func newIndexes(load connector.Load) (all []bson.D) {
	wanted := load.Design.Indexes
	if len(load.Key) > 0 && !keyInID(load) {
		wanted = append(slices.Clip(wanted), connector.Index{Columns: load.Key, Unique: true})
	}
	for _, index := range wanted {
		if index.Type == "" && slices.Equal(index.Columns, []string{idField}) { // every collection has it
			continue
		}
		var key bson.D
		for _, column := range index.Columns {
			if key = append(key, bson.E{Key: column, Value: 1}); index.Type != "" {
				key[len(key)-1].Value = index.Type
			}
		}
		all = append(all, bson.D{{Key: "key", Value: key}, {Key: "name", Value: cmp.Or(index.Name, strings.Join(index.Columns, "_1_")+"_1")}, {Key: "unique", Value: index.Unique}})
	}
	return all
}

func (s staging) Seal(ctx context.Context) (int64, error) {
	name := s.load.Staging
	indexes, err := s.indexes(ctx)
	if err == nil && len(indexes) > 0 {
		err = s.sink.db(name).RunCommand(ctx, bson.D{{Key: "createIndexes", Value: name.Name}, {Key: "indexes", Value: indexes}}).Err()
	}
	if err != nil {
		return 0, explain(ctx, err)
	}
	rows, err := s.sink.collection(name).CountDocuments(ctx, bson.D{}) // its metadata is only an estimate
	return rows, explain(ctx, err)
}

type writer struct {
	staging
	ctx      context.Context
	rows     *rowEncoder
	document []byte
	// list has the elements of an array of count documents.
	list  []byte
	count int64
}

func (s staging) Writer(ctx context.Context) (connector.Writer, error) {
	return &writer{staging: s, ctx: ctx, rows: newRowEncoder(s.load)}, nil
}

// commandBytes keeps a command below the size of one document, and below 100,000 of the smallest.
const commandBytes = 1 << 20

func (w *writer) Write(batch *vector.Batch) error {
	for row := range batch.Rows {
		if err := w.encode(batch, row); err != nil {
			return err
		}
		if len(w.list)+len(w.document) > commandBytes {
			if err := w.insert(); err != nil {
				return err
			}
		}
		w.list = strconv.AppendInt(append(w.list, byte(bsoncore.TypeEmbeddedDocument)), w.count, 10)
		w.list, w.count = append(append(w.list, 0), w.document...), w.count+1
	}
	return w.insert()
}

func (w *writer) encode(batch *vector.Batch, row int) (err error) {
	if w.document, err = w.rows.append(w.document[:0], batch, row); err == nil && len(w.document) > maxDocumentBytes {
		err = fmt.Errorf("it has %d bytes, and a document at most 16 MiB", len(w.document))
	}
	if err == nil {
		return nil
	}
	key := w.load.Key
	if w.load.Transient {
		key = w.sink.keyOf(w.load.Target)
	}
	return fault.Fail("the row %s cannot be a document: %w", format.Layout{Columns: w.load.Columns, Key: key}.Identify(batch, row), err).
		Fix("Leave it out with where, or its column with exclude_columns. JSON can also land as text, with --type COLUMN=string.")
}

// insert sends its own command, since InsertMany decodes and encodes each document again.
func (w *writer) insert() error {
	if w.count == 0 {
		return nil
	}
	documents := bson.RawValue{Type: bson.TypeArray, Value: bsoncore.BuildDocument(nil, w.list)}
	w.list, w.count = w.list[:0], 0
	command := bson.D{{Key: "insert", Value: w.load.Staging.Name}, {Key: "documents", Value: documents}, {Key: "ordered", Value: false}}
	if w.sink.wire >= wireOf6 { // or else the last insert of a run that has died could land in the next run's collection
		command = append(command, bson.E{Key: "collectionUUID", Value: w.uuid})
	}
	return explain(w.ctx, w.sink.db(w.load.Staging).RunCommand(w.ctx, command).Err())
}

func (*writer) Commit() error { return nil }
func (*writer) Close()        {}
