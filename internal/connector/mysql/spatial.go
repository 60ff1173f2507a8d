package mysql

import (
	"encoding/binary"
	"math"

	"github.com/intact-el/intact/internal/vector"
	"github.com/intact-el/intact/internal/wkt"
)

// appendSpatialText writes a stored geometry, which is an SRID and WKB, as extended WKT.
func appendSpatialText(out *vector.Vector, stored []byte) bool {
	ok := len(stored) == 0 // what a NOT NULL column is given when it is added to a table with rows
	if len(stored) > 4 {
		out.Data, ok = wkt.Append(out.Data, stored[4:], binary.LittleEndian.Uint32(stored))
	}
	out.EndValue()
	return ok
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
