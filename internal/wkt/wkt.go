// Package wkt writes geometries as extended well-known text, with every digit of every coordinate.
// The servers' own functions round, or swap the axes of some reference systems.
package wkt

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/intact-el/intact/internal/vector"
)

// MaxDepth bounds collections within collections.
const MaxDepth = 1000

// The shapes that others are made of, as well-known binary numbers them.
const (
	point      = 1
	lineString = 2
	polygon    = 3
	circular   = 8
	triangle   = 17
)

// shapes has each shape's name, and the shape whose name its members leave out.
var shapes = map[uint32]struct {
	name    string
	implied uint32
}{
	point: {"POINT", 0}, lineString: {"LINESTRING", 0}, polygon: {"POLYGON", 0}, circular: {"CIRCULARSTRING", 0}, triangle: {"TRIANGLE", 0},
	4: {"MULTIPOINT", point}, 5: {"MULTILINESTRING", lineString}, 6: {"MULTIPOLYGON", polygon}, 7: {"GEOMETRYCOLLECTION", 0},
	9: {"COMPOUNDCURVE", lineString}, 10: {"CURVEPOLYGON", lineString}, 11: {"MULTICURVE", lineString}, 12: {"MULTISURFACE", polygon},
	15: {"POLYHEDRALSURFACE", polygon}, 16: {"TIN", triangle},
}

// The flags that PostGIS adds to a shape's number.
const (
	hasZ    = 1 << 31
	hasM    = 1 << 30
	hasSRID = 1 << 29
)

// Append appends a geometry as text, such as SRID=4326;POINT(13.4 52.5), and reports whether
// it was well formed. An SRID within extended well-known binary goes over the one given.
func Append(text, wkb []byte, srid uint32) ([]byte, bool) {
	r := reader{rest: wkb}
	kind, own := r.header()
	if kind&hasSRID != 0 {
		srid = own
	}
	r.text = append(strconv.AppendUint(append(text, "SRID="...), uint64(srid), 10), ';')
	r.shape(kind, 0, 0)
	return r.text, !r.failed && len(r.rest) == 0
}

// reader reads only zeros after a failure.
type reader struct {
	rest, text []byte
	order      binary.ByteOrder
	dimensions int
	failed     bool
}

var zeros [8]byte

func (r *reader) take(n int) (taken []byte) {
	if r.failed = r.failed || len(r.rest) < n; r.failed {
		return zeros[:n]
	}
	taken, r.rest = r.rest[:n], r.rest[n:]
	return taken
}

func (r *reader) count() uint32 { return r.order.Uint32(r.take(4)) }

func (r *reader) header() (kind, srid uint32) {
	if r.order = binary.LittleEndian; r.take(1)[0] == 0 {
		r.order = binary.BigEndian
	}
	if kind = r.count(); kind&hasSRID != 0 {
		srid = r.count()
	}
	return kind, srid
}

func (r *reader) shape(flagged, implied uint32, depth int) {
	kind, suffix := flagged&^(hasZ|hasM|hasSRID), [...]string{"", "M", "Z", "ZM"}[flagged>>30]
	shape, known := shapes[kind]
	if !known || depth > MaxDepth {
		r.failed = true
		return
	}
	if r.dimensions = 2 + len(suffix); kind != implied {
		r.text = append(append(r.text, shape.name...), suffix...)
	}
	switch {
	case kind == point && r.skipEmptyPoint():
		r.list(0, nil)
	case kind == point && implied == point:
		r.point()
	case kind == point:
		r.list(1, r.point)
	case kind == lineString || kind == circular:
		r.list(r.count(), r.point)
	case kind == polygon || kind == triangle:
		r.list(r.count(), func() { r.list(r.count(), r.point) })
	default:
		r.list(r.count(), func() {
			member, _ := r.header()
			r.shape(member, shape.implied, depth+1)
		})
	}
}

// skipEmptyPoint reads a point whose coordinates are all NaN, which is how the binary form spells an empty one.
func (r *reader) skipEmptyPoint() bool {
	ahead := *r
	for range r.dimensions {
		if !math.IsNaN(ahead.coordinate()) {
			return false
		}
	}
	r.rest = ahead.rest
	return true
}

func (r *reader) list(n uint32, member func()) {
	if n == 0 {
		r.text = append(r.text, " EMPTY"...)
		return
	}
	for separator := byte('('); n > 0 && !r.failed; n, separator = n-1, ',' {
		r.text = append(r.text, separator)
		member()
	}
	r.text = append(r.text, ')')
}

func (r *reader) point() {
	for i := range r.dimensions {
		if i > 0 {
			r.text = append(r.text, ' ')
		}
		r.text = vector.AppendFloatText(r.text, r.coordinate(), 64)
	}
}

func (r *reader) coordinate() float64 { return math.Float64frombits(r.order.Uint64(r.take(8))) }
