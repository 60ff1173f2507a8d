package mysql

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/testbed"
	"github.com/intact-el/intact/internal/vector"
)

// selectionsOf returns ways to the same rows. The last makes the server put them in a temporary table.
func selectionsOf(table, view string) []connector.Selection {
	return []connector.Selection{
		whole(table), whole(view), {Query: "SELECT * FROM " + table + " -- all of it"},
		{Query: "SELECT * FROM " + table + " UNION ALL SELECT * FROM " + table + " WHERE id < 0;"},
	}
}

func TestDescribe(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		db.Exec(t, "CREATE TABLE `a``b.c` (`Größe` varchar(9) NOT NULL, id int AUTO_INCREMENT, twice int AS (n * 2), n int DEFAULT 4,"+
			" hidden char(2) COLLATE utf8mb4_bin DEFAULT 'h' INVISIBLE, at timestamp NULL ON UPDATE CURRENT_TIMESTAMP, PRIMARY KEY (id, `Größe`), KEY (at)) CHARSET utf8mb4;"+
			"INSERT INTO `a``b.c` (`Größe`) VALUES ('x'), ('y'); CREATE VIEW v AS SELECT 1 AS one; CREATE TABLE __intact__state (i int)")
		s := newSource(t, db.URL)
		equal(t, must(s.Tables(t.Context()))(t), []connector.Listing{{Name: name("a`b.c"), Schema: db.Name}, {Name: name("v"), Schema: db.Name, OnlyByName: true}})

		want := columnsOf(t, s.(source).dialect, "Größe varchar(9)", "id int", "twice int?", "n int?", "hidden char(2) COLLATE utf8mb4_bin?", "at timestamp?")
		want[0].LooseEquality = true
		want[1].AutoIncrement, want[1].HasDefault, want[1].Indexed = true, true, true
		want[2].Generated, want[3].HasDefault, want[4].HasDefault = true, true, true
		want[5].AutoUpdated, want[5].Indexed = true, true
		table := describe(t, s, whole("a`b.c"), 1).Table
		equal(t, table.Columns, want)
		equal(t, table.Key, []string{"id", "Größe"})
		equal(t, readRows(t, s, connector.Selection{Table: name("a`b.c"), Where: "id > 1 -- not the first"}), [][]string{{"y", "2", "8", "4", "h", null}})

		elsewhere := newSink(t, strings.TrimSuffix(db.URLAt(testbed.Proxy(t, db.Addr).Addr), db.Name))
		equal(t, must(elsewhere.Inspect(t.Context(), connector.TableName{Schema: db.Name, Name: "a`b.c"}))(t).Location, table.Location)
	})
}

func TestComputedColumns(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		db.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, b bit(12), d decimal(9,2), flag bool, e enum('x','y'), s varchar(5) CHARSET latin1);"+
			"INSERT INTO t VALUES (1, 2348, 1.5, 1, 'y', 'é'), (2, 1, 2.25, 0, 'x', NULL)")
		s := newSource(t, db.URL)
		equal(t, readRows(t, s, connector.Selection{Query: "WITH w AS (SELECT * FROM t) SELECT COUNT(*) a, MAX(b) b, SUM(d) c, AVG(id) d, MIN(s) e, NULL f, 1e0/3 g," +
			" CAST(18446744073709551615 AS UNSIGNED) h, TIMEDIFF('01:00:00', '02:00:00.5') i, x'00ff' j, DATE('2024-02-29') k, GROUP_CONCAT(e ORDER BY id) l, -1 m FROM w"}),
			[][]string{{"2", "2348", "3.75", "1.5000", "é", null, "0.3333333333333333", "18446744073709551615", "-01:00:00.5", "00ff", "2024-02-29", "y,x", "-1"}})
		joined := describe(t, s, connector.Selection{Query: "SELECT t.flag, t.e AS renamed, u.id FROM t LEFT JOIN t u ON u.id = t.id + 1"}, 1)
		equal(t, natives(joined.Columns), []string{"tinyint(1)", "enum('x','y')", "int"})
		equal(t, joined.Columns[2].Type.Nullable, true)
	})
}

func TestBadSelectionsAreRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		db.Exec(t, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
		s := newSource(t, db.URL)
		for want, selection := range map[string]connector.Selection{
			"unknown table":   whole("missing"),
			"Unknown column":  {Table: name("t"), Where: "nope = 1"},
			"without the":     {Table: name("t"), Where: "id = 1) OR (id = 2"},
			"placeholder":     {Table: name("t"), Where: "id = ?"},
			"Name them":       {Query: "SELECT id, id FROM t"},
			"near 'DELETE":    {Query: "DELETE FROM t"},
			"near '; DROP TA": {Query: "SELECT 1; DROP TABLE t"},
		} {
			_, err := s.Describe(t.Context(), selection)
			wantError(t, err, want)
			equal(t, fault.ClassOf(err), fault.Refused)
		}
		equal(t, readRows(t, s, whole("t")), [][]string{{"1"}})
	})
}

func TestAQueryCannotWrite(t *testing.T) {
	t.Parallel()
	db := testbed.MariaDB(t) // with a binary log, MySQL would not create the function
	db.Exec(t, "CREATE TABLE t (id int);\nDELIMITER //\nCREATE FUNCTION f() RETURNS int BEGIN INSERT INTO t VALUES (1); RETURN 1; END //")
	s, selection := newSource(t, db.URL), connector.Selection{Query: "SELECT f() AS one"}
	_, err := s.Describe(t.Context(), selection)
	if err == nil {
		_, err = tryRows(t, s, selection)
	}
	wantError(t, err, "read-only")
	equal(t, db.Value(t, "SELECT COUNT(*) FROM t"), "0")
}

func TestImpossibleDatesAreMarked(t *testing.T) {
	onEachWire(t, func(t *testing.T, db database) {
		want := [][]string{
			{"0000-00-00", "0000-00-00 00:00:00.00", "0000-00-00 00:00:00"},
			{"2024-02-30", "2024-00-07 01:02:03.40", "2021-06-01 00:00:00+00:00"},
			{"0000-01-01", "0001-01-01 00:00:00.01", null},
		}
		db.Exec(t, `SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+09:00'; CREATE TABLE t (d date, w datetime(2), s timestamp NULL);
			INSERT INTO t VALUES (0, 0, 0), ('2024-02-30', '2024-00-07 01:02:03.4', '2021-06-01 09:00:00'), ('0000-01-01', '0001-01-01 00:00:00.01', NULL)`)
		s := newSource(t, db.URL)
		equal(t, readRows(t, s, whole("t")), want)
		copyTable(t, s, newSink(t, db.URL), "t", "copied")
		equal(t, db.Query(t, "SELECT * FROM copied"), db.Query(t, "SELECT * FROM t"))
	})
}

func TestEveryCharacterSet(t *testing.T) {
	onEachWire(t, func(t *testing.T, db database) {
		s := newSource(t, db.URL)
		present := map[string]bool{}
		for collation := range s.(source).dialect.collations.isDefault {
			present[charsetOfCollation(collation)] = true
		}
		delete(present, binaryCharset)
		// The server turns what a character set lacks into a real question mark on the way in.
		const sample = "'a?\\\\é€Жλ漢字ソ한ก🙂 '"
		var definitions, values, converted []string
		for _, set := range slices.Sorted(maps.Keys(present)) {
			definitions = append(definitions, fmt.Sprintf("%s varchar(20) CHARSET %[1]s", set))
			values, converted = append(values, fmt.Sprintf("CONVERT(%s USING %s)", sample, set)), append(converted, "CONVERT("+set+" USING utf8mb4)")
		}
		db.Exec(t, "SET sql_mode = ''; CREATE TABLE t ("+strings.Join(definitions, ", ")+"); INSERT INTO t VALUES ("+strings.Join(values, ", ")+"); INSERT INTO t VALUES ()")
		want := db.Query(t, "SELECT "+strings.Join(converted, ", ")+" FROM t")
		equal(t, readRows(t, s, whole("t")), want)
		equal(t, readRows(t, s, connector.Selection{Query: "SELECT * FROM t"}), want)
		copyTable(t, s, newSink(t, db.URL), "t", "copied")
		equal(t, db.Query(t, "SELECT * FROM copied"), db.Query(t, "SELECT * FROM t"))
	})
}

func TestBytesWithNoCharacterStopTheRead(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		db.Exec(t, `SET sql_mode = ''; CREATE TABLE t (cp1250 text CHARSET cp1250, tis620 text CHARSET tis620, sjis text CHARSET sjis,
			ucs2 text CHARSET ucs2, ascii text CHARSET ascii, utf8mb3 text CHARSET utf8mb3, latin1 text CHARSET latin1);
			INSERT INTO t VALUES ('ok', 'ok', 'ok', 'ok', 'ok', 'ok', 'ok'), (x'3F81', x'41DB', x'8540', x'D800', x'C3A9', x'EDA080', x'8180')`)
		s := newSource(t, db.URL)
		stored := db.Query(t, "SELECT HEX(cp1250), HEX(tis620), HEX(sjis), HEX(ucs2), HEX(ascii), HEX(utf8mb3) FROM t LIMIT 1, 1")[0]
		for i, set := range []string{"cp1250", "tis620", "sjis", "ucs2", "ascii", "utf8mb3"} {
			if stored[i] == "" && i >= 4 { // this server does not store them
				continue
			}
			_, err := tryRows(t, s, connector.Selection{Query: "SELECT " + set + " FROM t"})
			if wantError(t, err, `column "`+set, "AS BINARY"); set != "ucs2" { // MariaDB converts a lone surrogate, to invalid UTF-8
				wantError(t, err, "0x"+stored[i])
			}
		}
		equal(t, readRows(t, s, connector.Selection{Query: "SELECT latin1 FROM t"}), [][]string{{"ok"}, {"\u0081€"}})
	})
}

func TestLongitudeComesFirst(t *testing.T) {
	t.Parallel()
	db := testbed.MySQL(t)
	query := "SELECT ST_GeomFromText('POINT(13.4 52.5)', 4326, 'axis-order=long-lat') AS berlin"
	equal(t, readRows(t, newSource(t, db.URL), connector.Selection{Query: query}), [][]string{{"SRID=4326;POINT(13.4 52.5)"}})
}

func TestRowsLongerThanAPacket(t *testing.T) {
	onEachWire(t, func(t *testing.T, db database) {
		// With its header, bitmap, id and length, the first row fills a packet exactly. The second starts one with the mark of an EOF.
		db.Exec(t, fmt.Sprintf(`CREATE TABLE t (id int PRIMARY KEY, v longblob);
			INSERT INTO t VALUES (1, REPEAT('a', %d)), (2, REPEAT(x'FEFEFEFE5C0AFEFE', %d)), (3, 'end')`, maxPayload-10, (maxPayload+1000)/8))
		copyTable(t, newSource(t, db.URL), newSink(t, db.URL), "t", "copied")
		equal(t, db.Value(t, "SELECT COUNT(*) FROM t JOIN copied USING (id) WHERE t.v = copied.v"), "3")
	})
}

func TestAReadNeverEndsShortWithoutAnError(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		db.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, pad char(100)); INSERT INTO t SELECT n, REPEAT('x', 100) FROM "+sequence(4))
		proxy := testbed.Proxy(t, db.Addr)
		s := newSource(t, db.URLAt(proxy.Addr))

		rows, err := tryRows(t, s, connector.Selection{Query: "SELECT id, pad, IF(id < 9000, 0, id) * 9223372036854775807 AS overflow FROM t"})
		wantError(t, err, "out of range")
		if len(rows) == 0 {
			t.Error("the error did not come in mid-result")
		}
		_, err = tryRows(t, s, connector.Selection{Query: "SELECT REPEAT(pad, 20000000) AS huge FROM t WHERE id = 1"})
		wantError(t, err, "max_allowed_packet")

		stop := errors.New("the sink has failed")
		if err := readBatches(t.Context(), s, describe(t, s, whole("t"), 1), func(*vector.Batch) error { return stop }); err != stop { //nolint:errorlint // it must come back unchanged
			t.Errorf("got %v; want the consumer's error", err)
		}
		proxy.CutAfter(testbed.ToClient, 300_000)
		_, err = tryRows(t, s, whole("t"))
		wantError(t, err, "connection to the server was lost")
		equal(t, len(readRows(t, s, whole("t"))), 10_000)
	})
}

func TestAColumnThatChangesAfterThePlanStopsTheRead(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		db.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, price decimal(9,2)); CREATE VIEW v AS SELECT * FROM t")
		s := newSource(t, db.URL)
		var reads []connector.Read
		for _, selection := range selectionsOf("t", "v") {
			reads = append(reads, describe(t, s, selection, 1))
		}
		db.Exec(t, "ALTER TABLE t MODIFY price decimal(9,4)")
		for _, read := range reads {
			_, err := s.Snapshot(t.Context(), read)
			wantError(t, err, `column "price" has changed`)
		}
	})
}

func TestCancellingStopsTheServer(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		config := configFor(t, db.URL)
		config.MaxConnections = 1
		s := sourceWith(t, config)
		running := func() bool {
			return db.Value(t, "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE DB = DATABASE() AND STATE = 'User sleep'") == "1"
		}
		ctx, cancel := context.WithCancel(t.Context())
		read, done := describe(t, s, connector.Selection{Query: "SELECT SLEEP(600) AS slept"}, 1), make(chan error)
		go func() { done <- readBatches(ctx, s, read, nil) }()
		eventually(t, "the query runs", running)
		cancel()
		equal(t, errors.Is(<-done, context.Canceled), true)
		eventually(t, "the query ends", func() bool { return !running() })
		equal(t, readRows(t, s, connector.Selection{Query: "SELECT 1 AS one"}), [][]string{{"1"}})
	})
}

func TestSessionsDoNotDependOnTheServersDefaults(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		db.Exec(t, "CREATE TABLE t (c char(5), s timestamp NULL); INSERT INTO t VALUES ('a', FROM_UNIXTIME(86400)), ('b', NULL)")
		s := newSource(t, db.URL).(source)
		check(t, s.with(t.Context(), func(c *conn) error {
			check(t, c.exec("SET NAMES latin1, sql_select_limit = 1, time_zone = '+09:00', sql_mode = 'PAD_CHAR_TO_FULL_LENGTH,ANSI', net_write_timeout = 1"))
			return c.exec(sessionSettings)
		}))
		equal(t, readRows(t, s, whole("t")), [][]string{{"a", "1970-01-02 00:00:00+00:00"}, {"b", null}})
		equal(t, readRows(t, s, connector.Selection{Query: "SELECT @@net_write_timeout AS seconds"}), [][]string{{"86400"}})
	})
}
