package mysql

import (
	"fmt"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/types"
)

func TestSpellingsBecomeCanonical(t *testing.T) {
	for spelling, want := range map[string]string{
		"INTEGER(11)": "int", "int(5) ZEROFILL": "int(5) unsigned zerofill", "BOOL": "tinyint(1)", "tinyint(1) unsigned": "tinyint unsigned",
		"serial": "bigint unsigned", "NUMERIC": "decimal(10,0)", "dec(5, 2) unsigned": "decimal(5,2) unsigned",
		"float(24)": "float", "float(25)": "double", "REAL": "double", "double precision(7,2)": "double(7,2)",
		"bit": "bit(1)", "datetime(0)": "datetime", "time(3) /* mariadb-5.3 */": "time(3)", "year(4)": "year",
		"character varying(9) charset utf8":             "varchar(9) CHARACTER SET utf8mb3",
		"varchar(9) collate latin1_german1_ci":          "varchar(9) CHARACTER SET latin1 COLLATE latin1_german1_ci",
		"varchar(9) character set utf8mb4 binary":       "varchar(9) COLLATE utf8mb4_bin",
		"varchar(9) character set binary":               "varbinary(9)",
		"varchar(9) /*M!100301 COMPRESSED*/":            "varchar(9)",
		"ENUM('a', 'It''s', 'x\\\\y') charset latin1":   `enum('a','It''s','x\\y')`,
		"enum('a) unsigned binary', '/* b */', 'c,  ')": "enum('a) unsigned binary','/* b */','c,')",
		"nchar(3)": "char(3) CHARACTER SET utf8mb3", "text(100)": "text", "blob(100)": "tinyblob", "long varbinary": "mediumblob",
		"binary": "binary(1)", "GeomCollection": "geometrycollection", "vector": "vector(2048)",
	} {
		parsed := must(dialect{}.Parse(spelling))(t)
		equal(t, parsed.Native, want)
		equal(t, must(dialect{}.Parse(want))(t), parsed)
	}
}

func TestBadSpellingsSayWhy(t *testing.T) {
	for spelling, want := range map[string]string{
		"varchr(5)": "unknown type", "decimal(5,9)": "decimal(9,9)", "decimal(40,35)": "decimal(40,30)", "datetime(7)": "datetime(6)",
		"varchar(20000)": "16383", "text charset latin9": "did you mean", "text charset latin1 collate utf8mb4_bin": "not a collation",
		"enum(a)": "single quotes", "json(1)": "no arguments", "int; DROP TABLE t": "unknown type",
	} {
		_, err := dialect{}.Parse(spelling)
		wantError(t, err, want)
	}
}

func TestLanding(t *testing.T) {
	const key = " COLLATE utf8mb4_0900_bin"
	for logical, want := range map[string][2]string{
		"boolean": {"tinyint(1)"}, "uint32": {"int unsigned"}, "int128": {"decimal(39,0)"}, "int256": {"varchar(78)", "varchar(78)" + key},
		"decimal(65,30)": {"decimal(65,30)"}, "decimal(66,0)": {"varchar(67)", "varchar(67)" + key}, "decimal": {"longtext", "varchar(255)" + key},
		"string": {"longtext", "varchar(255)" + key}, "char(3)": {"varchar(3)", "varchar(3)" + key},
		"varchar(5000)": {"text", "varchar(768)" + key}, "varchar(20000)": {"mediumtext", "varchar(768)" + key},
		"bytes": {"longblob", "varbinary(1020)"}, "binary(16)": {"binary(16)"}, "varbinary(20000)": {"blob", "varbinary(3072)"},
		"time(9)": {"time(6)"}, "timestamptz(3)": {"datetime(3)"}, "timestamp(0)": {"datetime"},
		"uuid": {"char(36) CHARACTER SET ascii COLLATE ascii_bin"}, "json": {"json", "varchar(255)" + key},
	} {
		if want[1] == "" {
			want[1] = want[0]
		}
		for i, native := range want {
			landed := must(dialect{}.Land(must(types.ParseLogical(logical))(t).OrNull(true), i == 1))(t)
			equal(t, landed, must(dialect{}.Parse(native))(t).OrNull(true))
		}
	}
}

func TestOwnTypesLandAsTheServerHasThem(t *testing.T) {
	for _, s := range (dialect{}).Inventory() {
		own := must(dialect{}.Parse(s.Native))(t)
		equal(t, own.Native, s.Native)
		equal(t, must(dialect{}.Land(own, false))(t), own)
	}
	known := &collations{isDefault: map[string]bool{"utf8mb4_bin": false, "ascii_bin": false, "utf8mb4_nopad_bin": false}}
	mariaDB := dialect{release: parseRelease("5.5.5-10.6.1-MariaDB-log"), collations: known}
	for native, want := range map[string]string{
		"text COLLATE utf8mb4_0900_as_cs": "text", "char(2) COLLATE utf8mb4_0900_bin": "char(2) COLLATE utf8mb4_bin",
		"vector(3)": "json", "uuid": "char(36) CHARACTER SET ascii COLLATE ascii_bin", "inet4": "varchar(15)", "inet6": "inet6",
	} {
		equal(t, must(mariaDB.Land(must(dialect{}.Parse(native))(t), false))(t).Native, want)
	}
	equal(t, must(mariaDB.Land(must(dialect{}.Parse("char(2)"))(t), true))(t).Native, "char(2) COLLATE utf8mb4_nopad_bin")
}

func FuzzParse(f *testing.F) {
	for _, s := range (dialect{}).Inventory() {
		f.Add(s.Native)
	}
	f.Fuzz(func(t *testing.T, spelling string) {
		if parsed, err := (dialect{}).Parse(spelling); err == nil {
			equal(t, must(dialect{}.Parse(parsed.Native))(t), parsed)
		}
	})
}

// TestEveryTypeIsReadAndWritten holds the inventory as one wide table.
func TestEveryTypeIsReadAndWritten(t *testing.T) {
	onEachWire(t, func(t *testing.T, db database) {
		from, to := newSource(t, db.URL), newSink(t, db.URL)
		inventory := to.Dialect().Inventory()
		definitions, wantTypes, asBytes := []string{"id int PRIMARY KEY"}, []string{"int"}, []string{"id"}
		for i, s := range inventory {
			definitions, wantTypes = append(definitions, fmt.Sprintf("c%d %s NULL", i, s.Native)), append(wantTypes, s.Native)
			asBytes = append(asBytes, fmt.Sprintf("HEX(CAST(c%d AS BINARY))", i))
		}
		var inserts []string
		var want [][]string
		for row := range 10 {
			literals, texts := []string{fmt.Sprint(row)}, []string{fmt.Sprint(row)}
			for _, s := range inventory {
				literal, text := "NULL", null
				if row < len(s.Values) {
					literal, text = s.Values[row].Literal, s.Values[row].Text
				}
				literals, texts = append(literals, literal), append(texts, text)
			}
			inserts, want = append(inserts, "("+strings.Join(literals, ", ")+")"), append(want, texts)
		}
		db.Exec(t, "CREATE TABLE t ("+strings.Join(definitions, ", ")+") CHARSET utf8mb4; INSERT INTO t VALUES "+strings.Join(inserts, ", ")+
			"; CREATE VIEW v AS SELECT * FROM t")

		equal(t, natives(describe(t, from, whole("t"), 1).Columns), wantTypes)
		for _, selection := range selectionsOf("t", "v") {
			equal(t, readRows(t, from, selection), want)
		}
		copyTable(t, from, to, "t", "copied")
		equal(t, readRows(t, from, whole("copied")), want)
		stored := "SELECT " + strings.Join(asBytes, ", ") + " FROM "
		equal(t, db.Query(t, stored+"copied"), db.Query(t, stored+"t"))
	})
}
