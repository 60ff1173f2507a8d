package postgres

import (
	"context"
	"fmt"

	"github.com/intact-el/intact/internal/connector"
)

// The kinds of relation in pg_class.
const (
	plainTable       = "r"
	partitionedTable = "p"
	plainView        = "v"
	materializedView = "m"
	foreignTable     = "f"
)

// relation is what the catalog says of a table or view.
type relation struct {
	OID  uint32
	Kind string
	// Parent is set where a query on it also reads tables that inherit from it, or its partitions.
	Parent bool
	// Readable is set where the user may read every column, which locking it takes.
	Readable bool
	Key      []string
	Columns  []attribute
}

type attribute struct {
	Name                                                          string
	Type                                                          typeRef
	NotNull, Generated, HasDefault, AutoIncrement, Indexed, Loose bool
}

// Names are compared as text: as a name, a long one would be cut and match another table.
const relationQuery = `SELECT json_build_object(
  'OID', c.oid::int8, 'Kind', c.relkind,
  'Parent', EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid),
  'Readable', has_table_privilege(c.oid, 'SELECT'),
  'Key', (
    SELECT json_agg((SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum = i.indkey[k]) ORDER BY k)
    FROM pg_index i, generate_series(0, i.indnkeyatts - 1) k WHERE i.indrelid = c.oid AND i.indisprimary),
  'Columns', (
    SELECT json_agg(json_build_object(
      'Name', attname,
      'Type', json_build_object('OID', atttypid::int8, 'Modifier', atttypmod, 'Spelling', format_type(atttypid, atttypmod)),
      'NotNull', attnotnull AND NOT EXISTS (
        SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'n' AND NOT convalidated AND conkey[1] = attnum),
      'Generated', attgenerated <> '',
      'HasDefault', atthasdef OR attidentity <> '',
      'AutoIncrement', attidentity <> '' OR atthasdef AND (
        SELECT pg_get_expr(adbin, adrelid) LIKE 'nextval(%' FROM pg_attrdef WHERE adrelid = c.oid AND adnum = attnum),
      'Indexed', EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indkey[0] = attnum AND indisvalid),
      'Loose', (SELECT NOT collisdeterministic FROM pg_collation WHERE oid = attcollation)
    ) ORDER BY attnum)
    FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped))
FROM pg_class c
WHERE c.relname = $2::text AND c.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = $1::text)`

// described is a relation with its columns' types.
type described struct {
	relation
	table connector.Table
	types []dataType
}

// lookUp returns nil if nothing has the name.
func (s *server) lookUp(ctx context.Context, c *session, name connector.TableName) (*described, error) {
	var d described
	full := s.qualified(name)
	if err := c.fetch(ctx, &d.relation, relationQuery, full.Schema, full.Name); err != nil || d.OID == 0 {
		return nil, err
	}
	d.table = connector.Table{Name: s.short(name), Key: d.Key, Location: fmt.Sprintf("%s:%s/%d", system, s.Instance, d.OID)}
	// Nothing enforces a parent's key in the tables that inherit from it.
	if d.Kind == plainTable && d.Parent {
		d.table.Key = nil
	}
	return &d, s.resolveColumns(ctx, c, &d)
}

func (s *server) resolveColumns(ctx context.Context, c *session, d *described) error {
	resolver := typeResolver{session: c, dialect: s.dialect, known: map[typeRef]dataType{}}
	for _, a := range d.Columns {
		t, err := resolver.resolve(ctx, a.Type)
		if err != nil {
			return err
		}
		d.types = append(d.types, t)
		d.table.Columns = append(d.table.Columns, connector.Column{
			Name: a.Name, Type: t.OrNull(!a.NotNull || d.Kind == foreignTable),
			Generated: a.Generated, HasDefault: a.HasDefault, AutoIncrement: a.AutoIncrement, Indexed: a.Indexed,
			LooseEquality: a.Loose || t.Native == "citext",
		})
	}
	return nil
}
