package file

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/intact-el/intact/internal/vector"
)

func compress(t *testing.T, extension, text string) string {
	var (
		packed bytes.Buffer
		w      io.WriteCloser = gzip.NewWriter(&packed)
	)
	if extension == ".zst" {
		w, _ = zstd.NewWriter(&packed) // only options can be wrong
	}
	if _, err := io.WriteString(w, text); errors.Join(err, w.Close()) != nil {
		t.Fatal(err)
	}
	return packed.String()
}

func TestArchives(t *testing.T) {
	for _, extension := range []string{".gz", ".zst"} {
		whole, name := compress(t, extension, orders(20_000)), "Orders.2024.CSV"+extension
		write(t, name, compress(t, extension, clean[:30])+compress(t, extension, clean[30:]))
		if r := (request{path: name}).mustLoad(t); r.String() != cleanRows || r.name != "Orders.2024" {
			t.Errorf("%s: got %s\n%s", name, r.name, r)
		}
		for _, broken := range []string{"", whole[:3], whole[:40], whole[:len(whole)/2], whole[:len(whole)-1], clean} {
			write(t, name, broken)
			request{path: name}.mustFail(t, name+", line ", "column ", "cut off or damaged")
		}
	}
}

func TestFoldersAndGlobsAreOneTable(t *testing.T) {
	write(t,
		"sales/1.csv", "id,price\n1,5\n",
		"sales/2.csv.gz", compress(t, ".gz", "price,id,note\n5.5,2,late\n"),
		"sales/3.csv", "",
		"sales/old/4.csv", "id\n4\n",
		"sales/_SUCCESS", "", "sales/.1.csv.crc", "x", "sales/_temporary/5.csv", "id\n5\n", "sales/README.md", "# Sales",
		"odd [1].csv", "id\n6\n", "week_1.csv", "id\n7\n", "_8.csv", "id\n8\n",
	)
	const all = "id bigint|price decimal(18,1)|note string\n1|5.0|∅\n2|5.5|late\n4|∅|∅"
	for path, want := range map[string]string{
		"sales": all, "sales/": all, "sales/**/*.csv*": all,
		"sales/*.csv": "id bigint|price bigint\n1|5", "sales/*/[4-5].csv": "id bigint\n4", "sales/_temp*/*": "id bigint\n5",
	} {
		if r := (request{path: path}).mustLoad(t); r.String() != want || r.name != "sales" {
			t.Errorf("%s: got %s\n%s", path, r.name, r)
		}
	}
	if r := (request{path: "week_*.csv"}).mustLoad(t); r.name != "week" {
		t.Errorf("the table is named %s", r.name)
	}
	request{path: "_*"}.mustGive(t, "id bigint\n8")
	request{path: "odd [1].csv"}.mustGive(t, "id bigint\n6")
}

func TestALinkToAFolderDoesNotDoubleItsRows(t *testing.T) {
	write(t, "sales/2024/a.csv", clean)
	if err := os.Symlink("2024", "sales/latest"); err != nil {
		t.Skip(err)
	}
	request{path: "sales"}.mustFail(t, "latest is not a regular file")
	request{path: "sales/**/*.csv"}.mustGive(t, cleanRows)
	request{path: "sales/latest/*.csv"}.mustGive(t, cleanRows)
}

func TestALateFileMayAddAColumn(t *testing.T) {
	write(t, "a.csv", "id,t\n"+strings.Repeat("1,"+filler+"\n", 26_000), "b.csv", "rare,id\ntrue,2\n")
	r := request{path: "*.csv"}.mustLoad(t)
	if r.restarts != 1 || len(r.rows) != 26_001 || r.rows[26_000] != "2|∅|true" {
		t.Errorf("after %d restarts, got %.300s", r.restarts, r)
	}
}

func TestBadAddressesAreExplained(t *testing.T) {
	write(t, "two/a.csv", "id\n1\n", "two/b.csv", "name\nx\n", "other/a.csv", clean, "other/b.csv.bz2", "x",
		"mixed/a.csv", "id,n\n1,1.5\n", "mixed/b.csv", "id;n\n2;1.234\n")
	for path, want := range map[string]string{
		"missing.csv":   "there is no file or folder missing.csv",
		"missing/*.csv": "no file matches",
		"two/*.tsv":     "no file matches",
		"two/[a.csv":    "valid glob",
		"two":           "has no column in common",
		"other":         "b.csv.bz2 names no format",
		"mixed":         "--decimal-mark",
	} {
		t.Run(path, func(t *testing.T) { request{path: path}.mustFail(t, want) })
	}
}

func pipeIn(t *testing.T) *os.File {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	stdin := os.Stdin
	os.Stdin = r
	t.Cleanup(func() {
		os.Stdin = stdin
		w.Close()
		r.Close()
	})
	return w
}

func TestAPipeCanStartOver(t *testing.T) {
	spool := t.TempDir()
	t.Setenv("TMPDIR", spool)
	w := pipeIn(t)
	go func() {
		defer w.Close()
		_, _ = io.WriteString(w, "n,t\n"+strings.Repeat("5,"+filler+"\n", 26_000)+"0042,y\n") // a failure shows in the rows
	}()
	r := request{path: "-"}.mustLoad(t)
	if r.name != "stdin" || r.restarts != 1 || len(r.rows) != 26_001 || r.rows[26_000] != "0042|y" {
		t.Errorf("%s, after %d restarts: got %.300s", r.name, r.restarts, r)
	}
	if left, _ := os.ReadDir(spool); len(left) > 0 {
		t.Errorf("%v is left behind", left)
	}
}

func TestASilentPipeCanBeCancelled(t *testing.T) {
	pipeIn(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := (request{path: "-"}).load(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAFileThatChangesStopsTheRead(t *testing.T) {
	row := "5," + filler + "\n"
	write(t, "f.csv", "n,t\n"+strings.Repeat(row, 40_000))
	shorten := func(*vector.Batch) error { return os.Truncate("f.csv", int64(len("n,t\n")+30_000*len(row))) }
	request{path: "f.csv", consume: shorten}.mustFail(t, "f.csv changed while it was being read")
}
