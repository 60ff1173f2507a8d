package clickhouse

import (
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
)

// spelled returns a specimen whose values the server reads from their canonical text.
func spelled(native string, texts ...string) connector.Specimen {
	var pairs []string
	for _, text := range texts {
		pairs = append(pairs, "CAST("+syntax.Text(text)+" AS "+native+")", text)
	}
	return connector.Sampled(native, pairs...)
}

// instants returns a specimen of timestamps with scale digits, given as clock times in UTC.
func instants(native, scale string, clocks ...string) connector.Specimen {
	var pairs []string
	for _, clock := range clocks {
		pairs = append(pairs, "toDateTime64('"+clock+"', "+scale+", 'UTC')", clock+"+00:00")
	}
	return connector.Sampled(native, pairs...)
}

func (d dialect) Inventory() []connector.Specimen {
	all := []connector.Specimen{spelled("Bool", "false", "true")}
	for bits := 8; bits <= 256; bits *= 2 {
		for _, t := range []types.Type{types.NewInt(bits), types.NewUint(bits)} {
			least, greatest := t.Bounds()
			all = append(all, spelled(spell(t), least.String(), greatest.String()))
		}
	}
	for _, t := range []types.Type{decimal(9, 2), decimal(18, 4), decimal(38, 10), decimal(76, 30)} {
		greatest := strings.Repeat("9", t.Precision-t.Scale) + "." + strings.Repeat("9", t.Scale)
		all = append(all, spelled(t.Native, greatest, "-"+greatest, "-0."+strings.Repeat("0", t.Scale-1)+"1"))
	}
	firstYear, lastYear := "0001", "9999"
	if d.shortCalendar {
		firstYear, lastYear = "1900", "2299"
	}
	all = append(all,
		connector.Sampled("BFloat16", "1.5", "1.5", "-256", "-256"),
		connector.Sampled("Float32", "toFloat32(16777216)", "16777216", "toFloat32(1.2345678)", "1.2345678",
			"toFloat32(3.4028234663852886e38)", "3.4028235e+38", "nan", "NaN", "-inf", "-Infinity"),
		connector.Sampled("Float64", "toFloat64(1.7976931348623157e308)", "1.7976931348623157e+308", "toFloat64(0.30000000000000004)", "0.30000000000000004",
			"toFloat64(1e-300)", "1e-300", "nan", "NaN", "inf", "Infinity"),
		spelled("String", "", " padded ", `\N`, "a\tb\nc\rd'e\"f", "🙂 漢字", "a\x00b"),
		spelled("FixedString(4)", "abcd", "🙂", "a\x00\x00\x00"),
		spelled("LowCardinality(String)", "", "red", "red"),
		spelled("Nullable(Int32)", "-1", "0"),
		spelled("LowCardinality(Nullable(String))", "", "NULL"),
		spelled("SimpleAggregateFunction(sum, UInt64)", "0", "18446744073709551615"),
		spelled(`Enum8('' = -128, 'it\'s' = 0, '2' = 127)`, "", "it's", "2"),
		spelled("Enum16('low' = -32768, 'high' = 32767)", "low", "high"),
		spelled("UUID", "01020304-0506-0708-090a-0b0c0d0e0f10", "ffffffff-ffff-ffff-ffff-ffffffffffff"),
		spelled("IPv4", "0.0.0.0", "192.0.2.1", "255.255.255.255"),
		spelled("IPv6", "::", "2001:db8::1", "::ffff:192.0.2.1", "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"),
		spelled("Date", "1970-01-01", "2149-06-06"),
		spelled("Date32", "1900-01-01", "1955-05-05", "2299-12-31"),
		instants("DateTime", "0", "1970-01-01 00:00:00", "2106-02-07 06:28:15"),
		instants("DateTime('Europe/Berlin')", "0", "2024-10-27 00:30:00", "2024-10-27 01:30:00"),
		instants("DateTime64(3)", "3", "1969-12-31 23:59:59.999", "2024-11-03 06:30:00.001"),
		instants("DateTime64(6, 'UTC')", "6", firstYear+"-01-01 00:00:00.000000", "2024-03-10 02:30:00.000001", lastYear+"-12-31 23:59:59.999999"),
		instants("DateTime64(9, 'UTC')", "9", "1900-01-01 00:00:00.000000001", "2262-04-11 23:47:16.854775807"),
		spelled("Time", "00:00:00", "-999:59:59", "999:59:59"),
		spelled("Time64(6)", "23:59:59.999999", "-00:00:00.500000", "999:59:59.999999"),
	)
	return append(all, vendorSpecimens()...)
}

func vendorSpecimens() []connector.Specimen {
	const (
		line, lineJSON       = "[(0, 0), (1.5, 2)]", "[[0,0],[1.5,2]]"
		polygon, polygonJSON = "[[(0, 0), (1, 0), (0, 1), (0, 0)]]", "[[[0,0],[1,0],[0,1],[0,0]]]"
	)
	return []connector.Specimen{
		connector.Sampled("Array(Nullable(UInt64))", "[]", "[]", "[18446744073709551615, NULL]", "[18446744073709551615,null]"),
		connector.Sampled("Array(Array(Float64))", "[[0.30000000000000004, nan], [], [-inf]]", `[[0.30000000000000004,"nan"],[],["-inf"]]`),
		connector.Sampled("Tuple(String, Int8)", `('a/"b', -1)`, `["a/\"b",-1]`),
		connector.Sampled("Tuple(at DateTime, price Decimal(38, 20))", "(1730615400, '0.12345678901234567891')", `{"at":"2024-11-03T06:30:00Z","price":0.12345678901234567891}`),
		connector.Sampled("Map(LowCardinality(String), UInt8)", "map()", "{}", "map('a', 1, 'b', 2)", `{"a":1,"b":2}`),
		connector.Sampled("Variant(String, UInt64)", "18446744073709551615", `{"type":"UInt64","value":18446744073709551615}`, "'x'", `{"type":"String","value":"x"}`),
		connector.Sampled("Dynamic", "-5000000000", `{"type":"Int64","value":-5000000000}`, "'x y'", `{"type":"String","value":"x y"}`),
		spelled("JSON", "{}", `{"a":{"b":9007199254740993},"c":"x"}`),
		connector.Sampled("Point", "(0.1234567890123456, -1e-300)", "[0.1234567890123456,-1e-300]"),
		connector.Sampled("Ring", line, lineJSON),
		connector.Sampled("LineString", line, lineJSON),
		connector.Sampled("MultiLineString", "["+line+"]", "["+lineJSON+"]"),
		connector.Sampled("Polygon", polygon, polygonJSON),
		connector.Sampled("MultiPolygon", "["+polygon+"]", "["+polygonJSON+"]"),
		connector.Sampled("Geometry", "CAST(CAST((1, 2) AS Point) AS Geometry)", `{"type":"Point","value":[1,2]}`),
		connector.Sampled("QBit(Float32, 2)", "[1.5, -2]", "[1.5,-2]"),
		connector.Sampled("AggregateFunction(sum, UInt8)", "initializeAggregation('sumState', toUInt8(7))", "0700000000000000"),
		connector.Sampled("IntervalDay", "toIntervalDay(-3)", "-3"),
		// A table flattens the first into arrays, and cannot have the second.
		connector.Sampled("Nested(id UInt8, name String)"),
		connector.Sampled("Nullable(Nothing)"),
	}
}
