package parquet

import (
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/s2"
)

// quickSnappy compresses as other writers' Snappy does. arrow-go's own searches harder, for most of a write's time.
type quickSnappy struct{ compress.Codec }

func (quickSnappy) Encode(dst, src []byte) []byte             { return s2.EncodeSnappy(dst, src) }
func (quickSnappy) EncodeLevel(dst, src []byte, _ int) []byte { return s2.EncodeSnappy(dst, src) }

func init() {
	own, _ := compress.GetCodec(compress.Codecs.Snappy) // it is built in
	compress.RegisterCodec(compress.Codecs.Snappy, quickSnappy{own})
}
