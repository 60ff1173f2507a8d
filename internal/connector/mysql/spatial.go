package mysql

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/intact-el/intact/internal/vector"
)

// maxShapeDepth bounds collections within collections.
const maxShapeDepth = 1000

// The shapes, as WKB numbers them.
const (
	point = 1 + iota
	lineString
	polygon
	multiPoint
	multiLineString
	multiPolygon
	collection
)

var shapeNames = [...]string{"", "POINT", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION"}

// appendSpatialText writes a stored geometry, which is an SRID and WKB, as extended WKT.
// The server's ST_AsText would swap the axes of some reference systems, and MariaDB's would not.
func appendSpatialText(out *vector.Vector, stored []byte) bool {
	if len(stored) == 0 { // what a NOT NULL column is given when it is added to a table with rows
		out.EndValue()
		return true
	}
	w := wkb{rest: stored, order: binary.LittleEndian}
	w.text = append(strconv.AppendUint(append(out.Data, "SRID="...), uint64(w.count()), 10), ';')
	w.shape(true, 0)
	out.Data = w.text
	out.EndValue()
	return !w.failed && len(w.rest) == 0
}

// wkb reads well-known binary and writes well-known text. After a failure it reads only zeros.
type wkb struct {
	rest, text []byte
	order      binary.ByteOrder
	failed     bool
}

var zeros [8]byte

func (w *wkb) take(n int) (taken []byte) {
	if w.failed = w.failed || len(w.rest) < n; w.failed {
		return zeros[:n]
	}
	taken, w.rest = w.rest[:n], w.rest[n:]
	return taken
}

func (w *wkb) count() uint32 { return w.order.Uint32(w.take(4)) }

func (w *wkb) shape(named bool, depth int) {
	if w.order = binary.LittleEndian; w.take(1)[0] == 0 {
		w.order = binary.BigEndian
	}
	kind := w.count()
	if kind < point || kind > collection || depth > maxShapeDepth {
		w.failed = true
		return
	}
	if named {
		w.text = append(w.text, shapeNames[kind]...)
	}
	switch kind {
	case point:
		if named {
			w.list(1, w.point)
		} else {
			w.point()
		}
	case lineString:
		w.list(w.count(), w.point)
	case polygon:
		w.list(w.count(), func() { w.list(w.count(), w.point) })
	default:
		w.list(w.count(), func() { w.shape(kind == collection, depth+1) })
	}
}

func (w *wkb) list(n uint32, member func()) {
	if n == 0 {
		w.text = append(w.text, " EMPTY"...)
		return
	}
	for separator := byte('('); n > 0 && !w.failed; n, separator = n-1, ',' {
		w.text = append(w.text, separator)
		member()
	}
	w.text = append(w.text, ')')
}

func (w *wkb) point() {
	w.coordinate()
	w.text = append(w.text, ' ')
	w.coordinate()
}

func (w *wkb) coordinate() {
	w.text = vector.AppendFloatText(w.text, math.Float64frombits(w.order.Uint64(w.take(8))), 64)
}

// appendVectorText writes a stored vector, which is 32-bit floats, as a JSON array.
func appendVectorText(out *vector.Vector, stored []byte) bool {
	out.Data = append(out.Data, '[')
	for i := 0; i+4 <= len(stored); i += 4 {
		f := float64(math.Float32frombits(binary.LittleEndian.Uint32(stored[i:])))
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return false
		}
		if i > 0 {
			out.Data = append(out.Data, ',')
		}
		out.Data = vector.AppendFloatText(out.Data, f, 32)
	}
	out.Data = append(out.Data, ']')
	out.EndValue()
	return len(stored)%4 == 0
}
