package file

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/ledger"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/fault"
)

// intake sorts files into those that a target has been loaded from and those that it has yet to get.
type intake struct {
	connector.Intake
	digests *digests
	taken   ledger.Ledger
	// part tells apart the tables of one file, such as the sheets of a workbook.
	part string
	// These are paths, by what choose made of them.
	fresh, young, skipped []string
}

func (in *intake) key(file store.File) string {
	if in.part == "" {
		return file.Location()
	}
	return file.Location() + "#" + url.PathEscape(in.part)
}

// likeness is what a file keeps when it is moved or renamed: its name or its time of writing, its size,
// and its content. That is its digest, or else its stamp, or 0 for any content.
type likeness struct {
	name    string
	written uint32
	size    int64
	content uint64
}

func likenesses(key string, entry ledger.Entry, content uint64) [2]likeness {
	return [2]likeness{{name: path.Base(key), size: entry.Size, content: content}, {written: entry.Written, size: entry.Size, content: content}}
}

// known returns the files that have been taken.
func (in *intake) known(files []store.File) []store.File {
	return slices.DeleteFunc(slices.Clone(files), func(file store.File) bool { return in.taken.Files[in.key(file)] == ledger.Entry{} })
}

// choose returns the files to load, and brings taken up to date for those that need no loading.
func (in *intake) choose(ctx context.Context, files []store.File) (fresh []store.File, _ error) {
	keys := make([]string, len(files))
	for i, file := range files {
		keys[i] = in.key(file)
	}
	absent, newest := in.absent(keys), time.Now().Add(-in.MinAge)
	for i, file := range files {
		switch {
		case file.Size == 0: // it has only just been made, or else has no rows to miss
			continue
		case in.MinAge > 0 && file.Modified.After(newest):
			in.young = append(in.young, file.Path)
			continue
		}
		if isNew, err := in.isNew(ctx, keys[i], file, absent); err != nil {
			return nil, err
		} else if isNew {
			fresh, in.fresh = append(fresh, file), append(in.fresh, file.Path)
		}
	}
	if n := len(in.taken.Files) + len(fresh); n > ledger.MaxFiles {
		return nil, fault.Refuse("the target would have been loaded from %d files, and intact remembers at most %d", n, ledger.MaxFiles).
			Fix("Move the files that have been loaded out of the source, and then run intact state reset.")
	}
	return fresh, nil
}

// absent returns the keys of the files that were taken and are not among those listed.
func (in *intake) absent(listed []string) map[likeness]string {
	present := make(map[string]bool, len(listed))
	for _, key := range listed {
		present[key] = true
	}
	absent := map[likeness]string{}
	for key, entry := range in.taken.Files {
		if !present[key] {
			for _, like := range likenesses(key, entry, cmp.Or(entry.Digest, uint64(entry.Stamp))) {
				absent[like] = key
				like.content = 0
				absent[like] = key
			}
		}
	}
	return absent
}

func (in *intake) isNew(ctx context.Context, key string, file store.File, absent map[likeness]string) (bool, error) {
	if before, known := in.taken.Files[key]; known {
		now, same, err := in.compare(ctx, file, before)
		if same {
			in.taken.Files[key] = now
		}
		if same || err != nil {
			return false, err
		}
		return in.applyPolicy(ctx, key, file, fault.Refuse("%s has changed since it was loaded", file.Path))
	}
	for _, twin := range store.OtherCompressions(key) {
		if _, known := in.taken.Files[twin]; known {
			return in.applyPolicy(ctx, key, file, fault.Refuse("%s is %s in another compression, and that has been loaded", file.Path, twin))
		}
	}
	now := in.digests.entry(file)
	find := func(content uint64) string {
		like := likenesses(key, now, content)
		return cmp.Or(absent[like[0]], absent[like[1]])
	}
	if find(0) == "" {
		return true, nil
	}
	now, err := in.digests.read(ctx, file)
	other := cmp.Or(find(now.Digest), find(uint64(now.Stamp)))
	if err != nil || other == "" {
		return err == nil, err
	}
	return in.applyPolicy(ctx, key, file, fault.Refuse("%s seems to be %s, moved or renamed, and that has been loaded", file.Path, other))
}

// compare reads a file only if its size and stamp leave a doubt.
func (in *intake) compare(ctx context.Context, file store.File, before ledger.Entry) (now ledger.Entry, same bool, err error) {
	switch now = in.digests.entry(file); {
	case now.Size == before.Size && now.Stamp == before.Stamp:
		return before, true, nil
	case now.Size != before.Size || before.Digest == 0:
		return now, false, nil
	}
	now, err = in.digests.read(ctx, file)
	return now, err == nil && now.Digest == before.Digest, err
}

func (in *intake) applyPolicy(ctx context.Context, key string, file store.File, doubt *fault.Error) (load bool, err error) {
	switch in.OnChanged {
	case connector.ReloadChanged:
		return true, nil
	case connector.SkipChanged:
		in.skipped = append(in.skipped, file.Path)
		in.taken.Files[key], err = in.digests.read(ctx, file)
		return false, err
	default:
		return false, doubt.Fix("Say what it means with --on-changed-file (on_changed_file): skip counts it as loaded, " +
			"and reload loads all of it, beside the rows that the target has unless a merge matches them by key.")
	}
}

// notes tell what choose has decided.
func (in *intake) notes() (notes []string) {
	note := func(what string, paths []string) {
		if len(paths) == 1 {
			notes = append(notes, fmt.Sprintf("%s: %s.", what, paths[0]))
		} else if len(paths) > 1 {
			notes = append(notes, fmt.Sprintf("%s: %s, from %s to %s.", what, countFiles(len(paths)), paths[0], paths[len(paths)-1]))
		}
	}
	note("Not loaded before", in.fresh)
	note("Left for a later run by min_age", in.young)
	note("Counted as loaded by on_changed_file", in.skipped)
	return notes
}

func countFiles(n int) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, "file", "")
}
