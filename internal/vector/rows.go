package vector

import (
	"bytes"
	"slices"
)

// AppendRows adds the rows from first up to end of another vector of the same layout.
func (v *Vector) AppendRows(from *Vector, first, end int) {
	if len(from.Marks)+len(from.Minutes) > 0 {
		for row := first; row < end; row++ {
			v.AppendRow(from, row)
		}
		return
	}
	last := min(end, len(from.nulls))
	for last > first && from.nulls[last-1] == 0 {
		last--
	}
	if last > first {
		v.nulls = append(extend(v.nulls, v.Len()), from.nulls[first:last]...)
	}
	if v.Width > 0 {
		v.Data = append(v.Data, from.Data[first*v.Width:end*v.Width]...)
		return
	}
	shift, added := uint32(len(v.Data))-from.Offsets[first], len(v.Offsets)
	v.Data = append(v.Data, from.Data[from.Offsets[first]:from.Offsets[end]]...)
	v.Offsets = append(v.Offsets, from.Offsets[first+1:end+1]...)
	for i := added; i < len(v.Offsets); i++ {
		v.Offsets[i] += shift
	}
}

// DropLast removes the last value.
func (v *Vector) DropLast() {
	last := v.Len() - 1
	if v.Width == 0 {
		v.Data, v.Offsets = v.Data[:v.Offsets[last]], v.Offsets[:last+1]
	} else {
		v.Data = v.Data[:last*v.Width]
	}
	v.Minutes, v.nulls = v.Minutes[:min(len(v.Minutes), last)], bytes.TrimRight(v.nulls[:min(len(v.nulls), last)], "\x00")
	v.Marks = slices.DeleteFunc(v.Marks, func(m Mark) bool { return m.Row == last })
}
