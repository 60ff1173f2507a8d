// Package ledger remembers which files a target has been loaded from.
package ledger

import (
	"bytes"
	"encoding/base64"
	"encoding/gob"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

// MaxFiles keeps a position under about 12 MB, which every sink stores in one record.
const MaxFiles = 400_000

// Ledger is the position of a source of files.
type Ledger struct {
	// Files are known by their full path, and the part of them that was read.
	Files map[string]Entry
	// Columns are all that the files have had, each as the last load with it read it.
	Columns connector.Columns
	// Last names those of the last load, which describe a table that has nothing new.
	Last []string
}

// Entry is a file as it was when it was taken.
type Entry struct {
	Size int64
	// Stamp is a hash of the file's times or version. While it stays, the file is not read to compare its Digest.
	Stamp uint32
	// Written is a hash of the time of its last write, which it keeps under another name.
	Written uint32
	// Digest is a hash of the stored bytes, or 0 if they were not all read.
	Digest uint64
}

const (
	kind    = "files/"
	version = "1"
)

// stored has a list for each field, which compresses far better than a list of entries.
type stored struct {
	Keys    []string
	Sizes   []int64
	Stamps  []uint32
	Written []uint32
	Digests []uint64
	Last    []string
	// Types spells the types of the columns, which follow as a value of their own: a program that
	// lays types out in another way can do without them, and still knows the files.
	Types []string
}

func spell(columns connector.Columns) (spelt []string) {
	for _, column := range columns {
		spelt = append(spelt, column.Type.String())
	}
	return spelt
}

// Position returns the ledger as text.
func (l Ledger) Position() string {
	s := stored{Keys: slices.Sorted(maps.Keys(l.Files)), Last: l.Last, Types: spell(l.Columns)}
	for _, key := range s.Keys {
		entry := l.Files[key]
		s.Sizes, s.Stamps, s.Digests = append(s.Sizes, entry.Size), append(s.Stamps, entry.Stamp), append(s.Digests, entry.Digest)
		s.Written = append(s.Written, entry.Written)
	}
	var packed bytes.Buffer
	packer, err := flate.NewWriter(&packed, flate.DefaultCompression)
	if err == nil {
		encoder := gob.NewEncoder(packer)
		err = errors.Join(encoder.Encode(s), encoder.Encode(l.Columns), packer.Close())
	}
	if err != nil {
		panic(err) // plain data, written to memory
	}
	return kind + version + ":" + base64.StdEncoding.EncodeToString(packed.Bytes())
}

// Parse reads what Position returned. The empty text is the ledger of no files.
func Parse(position string) (Ledger, error) {
	const remedy = "To forget what has been loaded, run intact state reset: the next run then reads every file again."
	if position == "" {
		return Ledger{Files: map[string]Entry{}}, nil
	}
	head, body, _ := strings.Cut(position, ":")
	if written, ours := strings.CutPrefix(head, kind); !ours {
		return Ledger{}, fault.Refuse("the target's state is the place of a source that is not files").Fix("Load another table with --into. " + remedy)
	} else if written != version {
		return Ledger{}, fault.Fail("the list of loaded files was written by a newer intact, in format %s", written).Fix("Upgrade intact.")
	}
	var s stored
	plain, err := io.ReadAll(flate.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(body))))
	decoder := gob.NewDecoder(bytes.NewReader(plain))
	if err == nil {
		err = decoder.Decode(&s)
	}
	if n := len(s.Keys); err != nil || len(s.Sizes) != n || len(s.Stamps) != n || len(s.Written) != n || len(s.Digests) != n {
		return Ledger{}, fault.Fail("the list of loaded files in %s is damaged", connector.StateTable).Fix("Restore it from a backup. " + remedy)
	}
	l := Ledger{Files: make(map[string]Entry, len(s.Keys))}
	for i, key := range s.Keys {
		l.Files[key] = Entry{s.Sizes[i], s.Stamps[i], s.Written[i], s.Digests[i]}
	}
	var columns connector.Columns
	if decoder.Decode(&columns) == nil && slices.Equal(s.Types, spell(columns)) {
		l.Columns, l.Last = columns, s.Last
	}
	return l, nil
}
