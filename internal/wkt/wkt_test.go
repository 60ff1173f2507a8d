package wkt

import (
	"encoding/hex"
	"testing"
)

const (
	zero = "0000000000000000"
	one  = "000000000000F03F"
	two  = "0000000000000040"
	nan  = "000000000000F87F"
)

// PostGIS reads each text back as the same bytes.
var geometries = map[string]string{
	"SRID=4326;POINT(13.400000000000002 1e-300)":                  "0101000020E6100000CECCCCCCCCCC2A4059F3F8C21F6EA501",
	"SRID=7;POINT(1 2)":                                           "00000000013FF00000000000004000000000000000",
	"SRID=7;POINT EMPTY":                                          "0101000000" + nan + nan,
	"SRID=7;POINTM(1 2 0)":                                        "0101000040" + one + two + zero,
	"SRID=7;LINESTRINGZM(1 2 0 1)":                                "01020000C001000000" + one + two + zero + one,
	"SRID=7;MULTIPOINT(1 2, EMPTY)":                               "010400000002000000" + "0101000000" + one + two + "0101000000" + nan + nan,
	"SRID=7;GEOMETRYCOLLECTIONZ(POINTZ(1 2 0),LINESTRINGZ EMPTY)": "010700008002000000" + "0101000080" + one + two + zero + "010200008000000000",
	"SRID=7;COMPOUNDCURVE(CIRCULARSTRING(0 0,1 1,2 0),(2 0,0 0))": "010900000002000000" + "010800000003000000" + zero + zero + one + one + two + zero +
		"010200000002000000" + two + zero + zero + zero,
	"SRID=7;TIN(((0 0,0 1,1 0,0 0)))": "011000000001000000" + "01110000000100000004000000" + zero + zero + zero + one + one + zero + zero + zero,
}

func decode(t testing.TB, text string) []byte {
	wkb, err := hex.DecodeString(text)
	if err != nil {
		t.Fatal(err)
	}
	return wkb
}

func TestEveryShapeKeepsItsDigits(t *testing.T) {
	for want, text := range geometries {
		wkb := decode(t, text)
		if got, ok := Append(nil, wkb, 7); !ok || string(got) != want {
			t.Errorf("got %s, %t; want %s", got, ok, want)
		}
		for cut := range wkb {
			if got, ok := Append(nil, wkb[:cut], 7); ok {
				t.Errorf("%d bytes of %s passed as %s", cut, want, got)
			}
		}
	}
}

func FuzzAppend(f *testing.F) {
	for _, text := range geometries {
		f.Add(decode(f, text))
	}
	f.Fuzz(func(t *testing.T, wkb []byte) {
		if text, _ := Append(nil, wkb, 0); len(text) > 8*len(wkb)+256 {
			t.Errorf("%d bytes became %d", len(wkb), len(text))
		}
	})
}
