package mongodb

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

var _ connector.CursorSource = (*source)(nil)

func parseFilter(text string) (filter bson.Raw, err error) {
	if err := bson.UnmarshalExtJSON([]byte(cmp.Or(text, "{}")), false, &filter); err != nil || !jsontext.Value(cmp.Or(text, "{}")).IsValid() {
		return nil, fault.Refuse("the condition %q is not a filter in Extended JSON", text).Fix(`Write one such as {"status": "paid", "at": {"$gte": {"$date": "2024-01-01T00:00:00Z"}}}.`)
	}
	return filter, nil
}

// filters writes conditions as query filters. Partners, unless it is nil, returns the filter of an Among.
type filters struct {
	partners func(connector.Among) bson.D
	err      error
}

var operators = map[connector.Operator]string{
	connector.Equal: "$eq", connector.Less: "$lt", connector.Greater: "$gt", connector.AtMost: "$lte", connector.AtLeast: "$gte",
}

func (f *filters) of(condition connector.Condition) bson.D {
	switch c := condition.(type) {
	case connector.And:
		return one("$and", append(f.ofEach(c), bson.D{}))
	case connector.Or:
		return one("$or", f.ofEach(c))
	case connector.Not:
		return one("$nor", []bson.D{f.of(c.Condition)})
	case connector.SQL:
		filter, err := parseFilter(string(c))
		var parsed bson.D
		if f.err = cmp.Or(f.err, err); err == nil {
			_ = bson.Unmarshal(filter, &parsed) // it has just been written
		}
		return parsed
	case connector.IsNull:
		return one(c.Column.Name, bson.Null{})
	case connector.Unstamped: // a comparison passes over every value of another type
		return one(c.Column.Name, one("$not", one("$type", bracketOf(c.Column.Type))))
	case connector.Compare:
		return one(c.Column.Name, one(operators[c.Operator], literal(c.Column.Type, c.Value)))
	case connector.Among:
		return f.partners(c)
	}
	return bson.D{}
}

func (f *filters) ofEach(conditions []connector.Condition) (all []bson.D) {
	for _, condition := range conditions {
		if condition != nil {
			all = append(all, f.of(condition))
		}
	}
	return all
}

// stored returns the type in which a column's values are kept.
func stored(t types.Type) types.Type {
	if t.System == system {
		return t
	}
	return named(cmp.Or(spell(t), "string"))
}

// bracketOf names the types that compare with a column's values.
func bracketOf(t types.Type) string {
	switch t = stored(t); {
	case t.Native == "timestamp":
	case t.Kind == types.Int || t.Kind == types.Decimal || t.Kind == types.Float:
		return "number"
	case t.Kind == types.UUID:
		return "binData"
	}
	return t.Native
}

// literal returns canonical text as a value of the type in which a column is kept, or else as a string.
func literal(t types.Type, text string) bson.RawValue {
	if t.Kind == types.Decimal && t.System == system {
		if number, err := bson.ParseDecimal128(text); err == nil {
			high, low := number.GetBytes()
			return bson.RawValue{Type: bson.TypeDecimal128, Value: bsoncore.AppendDecimal128(nil, high, low)}
		}
	}
	to, v := stored(t), vector.New(t)
	if vector.NewParser(t)(v, []byte(text)) == vector.Fits {
		if landed, unfit := vector.NewCast(t, to).Apply(v, nil); len(unfit) == 0 {
			if data, kind, err := newEncoder(to)(nil, landed, 0); err == nil {
				return bson.RawValue{Type: bson.Type(kind), Value: data}
			}
		}
	}
	return bson.RawValue{Type: bson.TypeString, Value: bsoncore.AppendString(nil, text)}
}

// Where returns a filter in Extended JSON. A user's that is not valid has been refused by Describe.
func (*source) Where(condition connector.Condition) string {
	var f filters
	text, err := bson.MarshalExtJSON(f.of(condition), true, false)
	if err = cmp.Or(f.err, err); err != nil {
		return err.Error() // which no read takes for a filter
	}
	return string(text)
}

func (s *server) Nth(ctx context.Context, selection connector.Selection, column connector.Column, skip int64, descending bool) (string, error) {
	if t := column.Type; strings.ContainsAny(column.Name, ".$") || t.IsExactNumber() && stored(t).Kind == types.Text {
		return "", fault.Refuse("MongoDB cannot order documents by %q", column.Name).Fix("Choose a date, a number or an ObjectId whose name has no dot or dollar.")
	}
	filter, err := parseFilter(selection.Where)
	if err != nil {
		return "", err
	}
	direction := map[bool]int{false: 1, true: -1}[descending]
	cursor, err := s.collection(selection.Table).Find(ctx, one("$and", bson.A{filter, one(column.Name, one("$type", bracketOf(column.Type)))}),
		options.Find().SetSort(one(column.Name, direction)).SetSkip(skip).SetLimit(1).SetProjection(one(column.Name, 1)).SetAllowDiskUse(true))
	return connector.OneValue(column, func(out *vector.Stream) error {
		return each(ctx, cursor, err, func(document bson.Raw) error {
			value := document.Lookup(column.Name)
			if newDecoder(column.Type)(out.Columns[0], bsoncore.Value{Type: bsoncore.Type(value.Type), Data: value.Value}) != nil {
				return fmt.Errorf("%q has the value %s: %w", column.Name, shown(value), connector.ErrDescribeAgain)
			}
			return out.EndRow(0)
		})
	})
}

func (s *source) Nth(ctx context.Context, selection connector.Selection, column connector.Column, skip int64, descending bool) (string, error) {
	value, err := s.server.Nth(ctx, selection, column, skip, descending)
	if errors.Is(err, connector.ErrDescribeAgain) && !s.surveyAgain(selection.Table) {
		err = fault.Fail("%q has values that are no cursor, such as lists", column.Name).Fix("Choose another incremental_column.")
	}
	return value, err
}

func (s *source) Activity(ctx context.Context) (connector.Activity, error) {
	var hello struct {
		Now time.Time `bson:"localTime"`
	}
	err := s.client.Database(s.database).RunCommand(ctx, one("hello", 1)).Decode(&hello)
	return connector.Activity{Now: hello.Now.UTC(), Hidden: "a client stamps a document before the server hears of it"}, explain(ctx, err)
}
