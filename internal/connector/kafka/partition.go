package kafka

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"encoding/json/jsontext"
	"errors"
	"io"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/json"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/infer"
)

const blockBytes = 512 << 10

// partition turns each message, whatever its format, into a JSON object, and cuts those into blocks.
type partition struct {
	*reading
	ctx   context.Context
	typed *typed

	mutex   sync.Mutex
	span    *span
	fetched []*kgo.Record
	// sequence follows the records' times, by which a key that has moved to another partition is ordered, and never falls.
	sequence     int64
	text, marked []byte
}

func (r *reading) newPartition(ctx context.Context, number int, t *typed) *partition {
	r.skipped[number].Store(0)
	return &partition{reading: r, ctx: ctx, typed: t, span: r.spanOf(number)}
}

func (*partition) Notation(stated infer.Notation) infer.Notation { return stated.Nesting() }
func (*partition) Layout() string                                { return "messages of JSON" }
func (*partition) Close() error                                  { return nil }

// Next takes a record's offset for its line.
func (p *partition) Next(block *infer.Block) (err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if len(p.fetched) == 0 {
		if p.span.done() {
			return io.EOF
		}
		if p.fetched, err = p.span.fetch(p.ctx); err != nil {
			return err
		}
	}
	var records json.Records
	records.Start(block, p.span.String())
	for len(p.fetched) > 0 && len(block.Data) < blockBytes {
		record := p.fetched[0]
		p.fetched, block.Offset = p.fetched[1:], record.Offset
		flaw, err := p.add(&records, record)
		if flaw != nil {
			why := fault.Fail("%s, offset %d: the message cannot be read: %w", p.span, record.Offset, flaw.Cause)
			err = block.Reject(int(record.Offset), printable(record.Value), why.Fix("%s", strings.TrimSpace(flaw.Remedy+" "+format.OrQuarantine)))
		}
		if err != nil {
			return err
		}
	}
	block.Size = len(block.Data)
	return nil
}

func printable(value []byte) []byte {
	if utf8.Valid(value) && bytes.IndexByte(value, 0) < 0 {
		return value
	}
	return hex.AppendEncode([]byte("0x"), value)
}

// add returns a flaw of the record itself apart from an error that no quarantine can help.
func (p *partition) add(records *json.Records, record *kgo.Record) (flaw *fault.Error, err error) {
	if superseded, err := p.isSuperseded(record); superseded || err != nil {
		return nil, err
	}
	var text []byte
	if record.Value != nil {
		if text, flaw, err = p.decode(record.Value); flaw != nil || err != nil {
			return flaw, err
		}
	}
	isDelete := record.Value == nil || (p.changes.Keyed || p.changes.Latest) && saysDelete(text)
	switch {
	case !isDelete:
	case p.changes.Deletes == connector.StopAtDeletes:
		return nil, fault.Fail("%s, offset %d: the record is a delete, and no delete_policy says what becomes of those", p.span, record.Offset).
			Fix("State delete_policy: ignore to pass over them. With incremental_merge, hard_delete and soft_delete apply them.")
	case p.changes.Deletes == connector.SkipDeletes:
		p.skipped[record.Partition].Add(1)
		return nil, nil
	case record.Value == nil:
		if text, flaw, err = p.keyFields(record.Key); flaw != nil || err != nil {
			return flaw, err
		}
	}
	if p.changes.Keyed {
		text = p.mark(text, record, isDelete)
	}
	return records.Add(text, int(record.Offset)), nil
}

func (p *partition) decode(message []byte) ([]byte, *fault.Error, error) {
	if len(message) < headerBytes || message[0] != 0 {
		return message, nil, nil
	}
	if p.typed == nil || p.registry == nil {
		return nil, fault.Fail("it starts as one of a registered schema does, and is no JSON").Fix("If it is one, add schema_registry=URL to the address."), nil
	}
	id := int(binary.BigEndian.Uint32(message[1:]))
	s, err := p.typed.admit(p.ctx, id)
	if errors.Is(err, errNoSchema) {
		return nil, fault.Fail("%w, %d", err, id), nil
	} else if err != nil {
		return nil, nil, err
	}
	if p.text, err = s.toJSON(p.text[:0], message[headerBytes:], p.typed.embeds); err != nil {
		return nil, fault.Fail("under the schema %d, %w", id, err), nil
	}
	return p.text, nil, nil
}

// keyFields returns a tombstone's key as an object.
func (p *partition) keyFields(key []byte) ([]byte, *fault.Error, error) {
	text := key
	if len(key) >= headerBytes && key[0] == 0 && p.registry != nil {
		s, err := p.registry.schema(p.ctx, int(binary.BigEndian.Uint32(key[1:])))
		if err == nil {
			text, err = s.toJSON(nil, key[headerBytes:], nil)
		}
		if _, failed := errors.AsType[*fault.Error](err); failed {
			return nil, nil, err
		} else if err != nil {
			return nil, fault.Fail("it is a tombstone, and in its key %w", err), nil
		}
		if bare, ok := bytes.CutPrefix(text, []byte(`{"value":`)); ok && len(s.fields) == 1 {
			text = bare[:len(bare)-1]
		}
	}
	names := p.changes.Key
	if kind := jsontext.Value(text).Kind(); kind != '{' && len(names) == 1 && key != nil && utf8.Valid(text) && !bytes.ContainsFunc(text, unicode.IsControl) {
		if !jsontext.Value(text).IsValid() || kind != '"' && kind != '0' {
			text, _ = appendString(nil, text) // it is UTF-8
		}
		return append(append(appendName([]byte("{"), names[0]), text...), '}'), nil, nil
	}
	for _, name := range names {
		if field := memberOf(text, name); field == nil {
			return nil, fault.Fail("it is a tombstone, and its key does not give %q", name).Fix("A key must be a JSON object or a registered record with the columns of unique_key, or the text of the only one."), nil
		}
	}
	return text, nil, nil
}

// memberOf returns a value of a JSON object, or nil.
func memberOf(object []byte, name string) jsontext.Value {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(object))
	if opening, _ := decoder.ReadToken(); opening.Kind() != '{' {
		return nil
	}
	for decoder.PeekKind() == '"' {
		key, _ := decoder.ReadToken()
		wanted := key.Kind() == '"' && key.String() == name
		if value, err := decoder.ReadValue(); wanted || err != nil {
			return value
		}
	}
	return nil
}

// The field by which a record that has a value says that it is a delete.
const opField, opDelete, opUpsert = "op", "delete", "upsert"

func saysDelete(object []byte) bool {
	const quoted = `"` + opDelete + `"`
	return bytes.Contains(object, []byte(quoted)) && string(memberOf(object, opField)) == quoted
}

// mark puts the record's sequence, and whether it is a delete, before its fields.
func (p *partition) mark(object []byte, record *kgo.Record, isDelete bool) []byte {
	fields, ok := bytes.CutPrefix(bytes.TrimSpace(object), []byte("{"))
	if !ok {
		return object
	}
	p.sequence = max(p.sequence+1, min(record.Timestamp.UnixMilli(), 1<<42)*1e6)
	p.marked = strconv.AppendInt(appendName(append(p.marked[:0], '{'), connector.Sequence), p.sequence, 10)
	if p.changes.Deletes == connector.MarkDeletes {
		p.marked = append(appendName(append(p.marked, ','), connector.Deletion), "01"[btoi(isDelete)])
	}
	if !bytes.HasPrefix(bytes.TrimSpace(fields), []byte("}")) {
		p.marked = append(p.marked, ',')
	}
	p.marked = append(p.marked, fields...)
	return p.marked
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}
