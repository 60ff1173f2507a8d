package kafka

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"io"
	"reflect"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/infer"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// typed is the columns of a topic that has schemas, or that intact wrote. They grow with each schema that is met.
type typed struct {
	registry *registry
	// noted are the types that intact wrote. A schema may have some of them as strings.
	noted connector.Columns

	mutex   sync.Mutex
	ids     []int
	schemas map[int]*schema
	// extras are fields that no schema has. They are JSON.
	extras []string
	// misled is set once a plain message has shown that the notes do not describe it.
	misled bool
}

// newTyped returns nil for a topic whose types must be inferred.
func (r *reading) newTyped(ctx context.Context) (*typed, error) {
	t := &typed{registry: r.registry, schemas: map[int]*schema{}, extras: r.last.Extras}
	n, err := r.notesOn(ctx, r.topic, false)
	if err != nil && !errors.Is(err, kerr.TopicAuthorizationFailed) { // a reader need not be allowed to see them
		return nil, err
	}
	for i := 0; n != nil && i < len(n.Fields); i++ {
		noted, err := types.ParseLogical(n.Fields[i].Type)
		if err != nil {
			return nil, err
		}
		t.noted = append(t.noted, connector.Column{Name: n.Fields[i].Name, Type: noted.OrNull(true)})
	}
	ids := r.last.Schemas
	if r.registry != nil {
		versions, err := r.registry.versions(ctx, r.topic.name)
		if err != nil {
			return nil, err
		}
		for _, version := range versions {
			ids = append(ids, version.ID)
		}
		if len(ids) == 0 { // the subject is named otherwise
			if ids, err = r.firstSchema(ctx); err != nil {
				return nil, err
			}
		}
	}
	for _, id := range ids {
		if r.registry == nil {
			return nil, fault.Refuse("the topic %s has been read through a Schema Registry", r.topic.name).Fix("Add schema_registry=URL to the address.")
		}
		if _, err := t.admit(ctx, id); err != nil && !errors.Is(err, errNoSchema) {
			return nil, err
		}
	}
	if len(t.ids) == 0 && (t.noted == nil || r.last.Columns != nil) {
		return nil, nil
	}
	return t, nil
}

func (r *reading) firstSchema(ctx context.Context) (ids []int, err error) {
	for p := 0; p < len(r.to) && err == nil; p++ {
		err = r.spanOf(p).each(ctx, func(record *kgo.Record) error {
			if len(record.Value) >= headerBytes && record.Value[0] == 0 {
				ids = []int{int(binary.BigEndian.Uint32(record.Value[1:]))}
			} else if record.Value == nil {
				return nil
			}
			return io.EOF
		})
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return ids, err
}

func (t *typed) admit(ctx context.Context, id int) (_ *schema, err error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	s := t.schemas[id]
	if s == nil {
		if s, err = t.registry.schema(ctx, id); err == nil {
			t.schemas[id], t.ids = s, append(t.ids, id)
		}
	}
	return s, err
}

func (t *typed) embeds(field string) bool {
	at := t.noted.Index(field)
	return at >= 0 && t.noted[at].Type.Kind == types.JSON
}

func (t *typed) isPlain() bool { return len(t.ids) == 0 }

func (t *typed) isMisled() bool { return t.misled }

// describe has every column nullable, since a tombstone has only its key and a later schema may drop a field.
func (t *typed) describe() (columns connector.Columns) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, id := range t.ids {
		for _, field := range t.schemas[id].fields {
			if at := columns.Index(field.Name); at < 0 {
				columns = append(columns, field)
			} else {
				columns[at].Type = holdingBoth(columns[at].Type, field.Type)
			}
		}
	}
	for _, noted := range t.noted {
		if at := columns.Index(noted.Name); at >= 0 {
			columns[at] = noted
		} else if t.isPlain() {
			columns = append(columns, noted)
		}
	}
	for _, name := range t.extras {
		if columns.Index(name) < 0 {
			columns = append(columns, connector.Column{Name: name, Type: named("json")})
		}
	}
	for i := range columns {
		columns[i].Type.Nullable = true
	}
	return columns
}

func holdingBoth(a, b types.Type) types.Type {
	a.Nullable, b.Nullable = true, true
	switch {
	case b.Native == "null", a.Native != "null" && a.Kind == b.Kind && types.Compare(b, a).Verdict <= types.Widened:
		return a
	case a.Native == "null", a.Kind == b.Kind && types.Compare(a, b).Verdict <= types.Widened:
		return b
	}
	return named("json")
}

// typedSnapshot has a part for each partition.
type typedSnapshot struct {
	reading *reading
	typed   *typed
	read    connector.Read
}

func (s *typedSnapshot) Parts() int             { return len(s.reading.to) }
func (s *typedSnapshot) Readers() (int, string) { return min(s.read.Readers, s.Parts()), "" }
func (s *typedSnapshot) Close() error           { return nil }

func (s *typedSnapshot) Read(ctx context.Context, part int, out *vector.Stream) error {
	p, block := s.reading.newPartition(ctx, part, s.typed), infer.Block{Lenient: s.read.Lenient}
	cells := make([]cellParser, len(s.read.Columns))
	for i, column := range s.read.Columns {
		cells[i] = newCellParser(column.Type)
	}
	for {
		if err := p.Next(&block); err == io.EOF { //nolint:errorlint // only the bare value is a clean end
			return nil
		} else if err != nil {
			return err
		}
		if s.isOutgrown(block.Names) {
			return connector.ErrDescribeAgain
		}
		for piece := range block.Pieces() {
			if err := s.append(&block, piece, cells, out); err != nil {
				return err
			}
		}
		for i := 0; i < len(block.Malformed) && s.read.Reject != nil; i++ {
			if err := s.read.Reject(block.Malformed[i]); err != nil {
				return err
			}
		}
	}
}

// isOutgrown reports whether a schema or a field has been met that changes the columns.
func (s *typedSnapshot) isOutgrown(names []string) bool {
	t, passing := s.typed, s.reading.passing()
	now := append(t.describe(), passing...)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, name := range names {
		if now.Index(name) < 0 {
			t.extras, t.misled = append(t.extras, name), t.isPlain()
			return true
		}
	}
	return !reflect.DeepEqual(now.Types(), s.read.Table.Columns.Types())
}

func (s *typedSnapshot) append(block, piece *infer.Block, cells []cellParser, out *vector.Stream) error {
	places := make([]int, len(cells))
	for i, column := range s.read.Columns {
		places[i] = slices.Index(piece.Names, column.Name)
	}
	for row, offset := range piece.Lines {
		size, unfit := 0, -1
		for i, at := range places {
			var cell infer.Cell
			if at >= 0 {
				cell = piece.Cells[row*len(piece.Names)+at]
			}
			if size += int(cell.End - cell.Start); cell.Form == infer.Null {
				out.Columns[i].AppendNull()
			} else if !cells[i](out.Columns[i], piece.Text(cell), cell.Form) {
				unfit = i
				break
			}
		}
		if unfit < 0 {
			if err := out.EndRow(size); err != nil {
				return err
			}
			continue
		}
		for _, column := range out.Columns[:unfit] {
			column.DropLast()
		}
		if err := s.reject(block, offset, s.read.Columns[unfit], piece.Text(piece.Cells[row*len(piece.Names)+places[unfit]])); err != nil {
			return err
		}
	}
	return nil
}

func (s *typedSnapshot) reject(block *infer.Block, offset int, column connector.Column, text []byte) error {
	s.typed.mutex.Lock()
	defer s.typed.mutex.Unlock()
	if s.typed.isPlain() {
		s.typed.misled = true
		return connector.ErrDescribeAgain
	}
	return block.Reject(offset, text, fault.Fail("%s, offset %d: the field %q is %.100q, which is no %s as its schema says", block.File, offset, column.Name, text, column.Type).
		Fix("%s", format.OrQuarantine))
}

// cellParser appends a value of a JSON object, or nothing if that is not of its type.
type cellParser func(v *vector.Vector, text []byte, form infer.Form) bool

func newCellParser(t types.Type) cellParser {
	parse := vector.NewParser(t)
	var buffer []byte
	return func(v *vector.Vector, text []byte, form infer.Form) bool {
		var err error
		switch {
		case t.Kind == types.JSON && form == infer.String:
			buffer, err = appendString(buffer[:0], text)
			text = buffer
		case t.Kind == types.JSON: // it has been checked as it was cut
			v.AppendBytes(text)
			return true
		case t.Kind == types.Bytes:
			buffer, err = base64.StdEncoding.AppendDecode(buffer[:0], text)
			text = buffer
		}
		return err == nil && parse(v, text) == vector.Fits
	}
}
