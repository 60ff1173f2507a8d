package mongodb

import (
	"context"
	"errors"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

const (
	layoutVersion = 1
	idField       = "_id"
)

// layout is the columns of a collection that intact has written, which BSON alone cannot tell. It is kept with the state.
type layout struct {
	// Identity is the collection's UUID, which a rename keeps.
	Identity string         `bson:"_id"`
	Version  int            `bson:"version"`
	Of       string         `bson:"layout_of"`
	Columns  []layoutColumn `bson:"columns"`
	// Key names the columns that _id is made of.
	Key []string `bson:"key"`
	// ForeignIDs is set where an _id that is no column may be data all the same, since intact did not make it.
	ForeignIDs bool `bson:"foreign_ids,omitempty"`
}

type layoutColumn struct {
	Name     string `bson:"name"`
	Native   string `bson:"type"`
	Logical  string `bson:"logical"`
	Nullable bool   `bson:"nullable"`
}

func (l *layout) set(column connector.Column) {
	stored := layoutColumn{column.Name, column.Type.Native, column.Logical, column.Type.Nullable}
	if at := slices.IndexFunc(l.Columns, func(c layoutColumn) bool { return c.Name == column.Name }); at >= 0 {
		l.Columns[at] = stored
	} else {
		l.Columns = append(l.Columns, stored)
	}
}

func (s *server) state(beside connector.TableName) *mongo.Collection {
	return s.collection(beside.Sibling(connector.StateTable))
}

// layoutOf returns one with no columns for a collection that intact has not written.
func (s *server) layoutOf(ctx context.Context, name connector.TableName, spec *mongo.CollectionSpecification) (layout, error) {
	l := layout{Identity: identityOf(spec), Of: name.Name}
	const unauthorized = 13 // a reader need not be allowed to see the state
	err := s.state(name).FindOne(ctx, bson.D{{Key: idField, Value: l.Identity}}).Decode(&l)
	if errors.Is(err, mongo.ErrNoDocuments) || hasCode(err, unauthorized) {
		return l, nil
	}
	if l.Version > layoutVersion {
		return l, fault.Fail("the state of %s was written by a newer intact, in format %d", name, l.Version).Fix("Upgrade intact.")
	}
	return l, explain(ctx, err)
}

func (s *server) store(ctx context.Context, beside connector.TableName, l layout) error {
	l.Version = layoutVersion
	_, err := s.state(beside).ReplaceOne(ctx, bson.D{{Key: idField, Value: l.Identity}}, l, options.Replace().SetUpsert(true))
	return explain(ctx, err)
}
