package sink_test

import (
	"compress/gzip"
	"os"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/testbed"
)

// inbox returns a folder, and the arguments that append its files to the table t.
func inbox(t *testing.T) (dir string, db *testbed.DB, args []string) {
	dir, db = t.TempDir(), testbed.SQLite(t)
	return dir, db, []string{dir + "/", db.URL, "--into", "t", "--strategy", "incremental_append"}
}

func TestEarlierFilesSayHowALaterOneIsSpelled(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ first, ambiguous, contrary, want string }{
		{"25/04/2024", "03/05/2024", "04/25/2024", "2024-04-25 2024-05-03"},
		{"1,5", "1,234", "2.5", "1.500 1.234"},
	} {
		dir, db, args := inbox(t)
		save(t, dir+"/a.csv", "id;v\n1;"+c.first+"\n")
		load(t, args...)
		save(t, dir+"/b.csv", "id;v\n2;"+c.ambiguous+"\n")
		save(t, dir+"/c.csv", "id;v\n3;"+c.contrary+"\n")
		stops(t, 1, "can be read in two ways", args...)
		must(t, os.Remove(dir+"/c.csv"))
		load(t, args...)
		expect(t, db.Value(t, "SELECT group_concat(v, ' ') FROM t"), c.want)
	}
}

func TestAFileUnderAnotherNameIsNotLoadedAgain(t *testing.T) {
	t.Parallel()
	const rows = "id\n1\n"
	dir, db, args := inbox(t)
	save(t, dir+"/a.csv", rows)
	load(t, args...)
	must(t, os.Rename(dir+"/a.csv", dir+"/old.csv"))
	stops(t, 2, "moved or renamed", args...)
	must(t, os.Remove(dir+"/old.csv"))

	var packed strings.Builder
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write([]byte(rows))
	must(t, err)
	must(t, packer.Close())
	save(t, dir+"/a.csv.gz", packed.String())
	stops(t, 2, "in another compression", args...)
	load(t, append(args, "--on-changed-file", "skip")...)
	expect(t, db.Value(t, "SELECT count(*) FROM t"), "1")

	save(t, dir+"/b.csv", rows) // another day's export may well have the same rows
	load(t, args...)
	expect(t, db.Value(t, "SELECT count(*) FROM t"), "2")
}

func TestPartitionsOfEveryFormatAreReadWithTheirKeys(t *testing.T) {
	t.Parallel()
	from := sqlite(t, "CREATE TABLE t (id INTEGER PRIMARY KEY, city TEXT); INSERT INTO t VALUES (1, 'a/b'), (2, NULL), (3, 'c')")
	for _, format := range []string{"csv", "jsonl.gz", "xlsx", "parquet", "arrow"} {
		dir, back := t.TempDir(), testbed.SQLite(t)
		load(t, from.URL, dir, "--sink-format", format, "--partition-by", "city")
		load(t, dir+"/t", back.URL)
		expect(t, back.Value(t, "SELECT group_concat(id || quote(city), ' ' ORDER BY id) FROM t"), "1'a/b' 2NULL 3'c'")
	}
}

func TestAMalformedRecordInQuarantineIsNoDifference(t *testing.T) {
	t.Parallel()
	dir, _, args := inbox(t)
	save(t, dir+"/a.csv", "id,v\n1,10\n2,20\n3,1,2\n")
	expect(t, load(t, append(args, "--enforcement", "quarantine")...).RowsQuarantined, 1)
	load(t, append(args, "--enforcement", "quarantine")...)
}
