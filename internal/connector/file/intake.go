package file

import (
	"context"
	"net/url"
	"path"
	"time"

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
}

func (in *intake) key(file store.File) string {
	if in.part == "" {
		return file.Location()
	}
	return file.Location() + "#" + url.PathEscape(in.part)
}

// likeness is what a file keeps when it is moved.
type likeness struct {
	name string
	size int64
}

// choose returns the files to load, and brings taken up to date for those that need no loading.
func (in *intake) choose(ctx context.Context, files []store.File) (fresh []store.File, _ error) {
	keys := make([]string, len(files))
	for i, file := range files {
		keys[i] = in.key(file)
	}
	absent, newest := in.absent(keys), time.Now().Add(-in.MinAge)
	for i, file := range files {
		// A file of no bytes has only just been made, or else has no rows to miss.
		if file.Size == 0 || in.MinAge > 0 && file.Modified.After(newest) {
			continue
		}
		isNew, err := in.isNew(ctx, keys[i], file, absent[likeness{path.Base(keys[i]), file.Size}])
		if err != nil {
			return nil, err
		}
		if isNew {
			fresh = append(fresh, file)
		}
	}
	if n := len(in.taken.Files) + len(fresh); n > ledger.MaxFiles {
		return nil, fault.Refuse("the target would have been loaded from %d files, and intact remembers at most %d", n, ledger.MaxFiles).
			Fix("Move the files that have been loaded out of the source, and then run intact state reset.")
	}
	return fresh, nil
}

// absent returns the keys of the files that were taken and are not among those listed.
func (in *intake) absent(listed []string) map[likeness][]string {
	present := make(map[string]bool, len(listed))
	for _, key := range listed {
		present[key] = true
	}
	absent := map[likeness][]string{}
	for key, entry := range in.taken.Files {
		if like := (likeness{path.Base(key), entry.Size}); !present[key] {
			absent[like] = append(absent[like], key)
		}
	}
	return absent
}

// isNew decides on one file. Alike are the keys that it may have had before it was moved.
func (in *intake) isNew(ctx context.Context, key string, file store.File, alike []string) (bool, error) {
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
	for _, other := range alike {
		before := in.taken.Files[other]
		if before.Digest != 0 {
			before.Stamp = ^in.digests.entry(file).Stamp // two files may well have one time
		}
		if _, same, err := in.compare(ctx, file, before); err != nil {
			return false, err
		} else if same {
			return in.applyPolicy(ctx, key, file, fault.Refuse("%s has the name and content of %s, which has been loaded", file.Path, other))
		}
	}
	return true, nil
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
		in.taken.Files[key], err = in.digests.read(ctx, file)
		return false, err
	default:
		return false, doubt.Fix("Say what it means with --on-changed-file (on_changed_file): skip counts it as loaded, " +
			"and reload loads all of it, beside the rows that the target has unless a merge matches them by key.")
	}
}
