package sink

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/fault"
)

// table is where one target is.
type table struct {
	*Config
	name connector.TableName
	// file is the name that it has as one file, and folder as parts, which it cannot be if that is empty.
	file, folder string
	// inParts is set if the run asks for parts. A table that is in parts stays so.
	inParts bool
	hold    atomic.Pointer[store.Hold]
}

const hiddenPrefix = "." + connector.OwnPrefix

// nextFolder is where parts gather before they take the place of the table's folder.
func (t *table) nextFolder() string { return hiddenPrefix + t.folder + ".next" }

// view is a table as it stands.
type view struct {
	*table
	state
	inParts bool
	// files are the table's data by name, whoever wrote them, and foreign names one that intact did not, or that has changed since.
	files   map[string]store.File
	foreign string
	// cluttered is set for a folder that also has hidden files or markers, which must stay.
	cluttered bool
	// leftovers are the files of a publish that did not end, which count for nothing.
	leftovers []string
	unsettled bool
}

func (v *view) place() string {
	if v.inParts {
		return v.folder + "/"
	}
	return v.file
}

func (t *table) stateName(inParts bool) string {
	if inParts {
		return hiddenPrefix + t.file + ".parts"
	}
	return hiddenPrefix + t.file + ".state"
}

func (v *view) exists() bool {
	return len(v.files) > 0 || v.Contents != nil && len(v.Contents.Files) == 0
}

func (v *view) isOurs() bool { return v.Contents != nil && v.foreign == "" }

func (v *view) isEmpty() bool {
	written := v.Contents.parts()
	for name, file := range v.files {
		if v.isOurs() && written[name].Rows > 0 || !v.isOurs() && file.Size > 0 {
			return false
		}
	}
	return true
}

// look changes nothing. Its view is never nil.
func (t *table) look(ctx context.Context) (v *view, err error) {
	for range 3 { // another run may replace a file between its listing and its reading
		if v, err = t.lookOnce(ctx); err == nil || ctx.Err() != nil {
			break
		}
	}
	return v, err
}

func (t *table) lookOnce(ctx context.Context) (*view, error) {
	v := &view{table: t, inParts: t.inParts, files: map[string]store.File{}}
	single, err := t.Folder.Find(ctx, t.file)
	if err != nil {
		return v, err
	}
	var stored *store.File
	if t.folder != "" && (single == nil || t.inParts) {
		if stored, err = t.Folder.Find(ctx, t.stateName(true)); err != nil {
			return v, err
		}
		v.inParts = t.inParts || stored != nil
	}
	if !v.inParts {
		if stored, err = t.Folder.Find(ctx, t.stateName(false)); err != nil {
			return v, err
		}
	}
	if stored != nil {
		if v.state, err = readState(ctx, stored); err != nil {
			return v, err
		}
	}
	switch {
	case v.inParts && single != nil:
		return v, fault.Refuse("the table would be both the file %s and the folder %s", single.Path, t.Folder.Path(t.folder)).Fix("Remove the file, or name another target with --into.")
	case v.inParts:
		return v, v.findParts(ctx)
	}
	return v, v.identify(ctx, single)
}

// identify finds out which load a table of one file is from, if any.
func (v *view) identify(ctx context.Context, file *store.File) (err error) {
	next := v.Next
	if v.Next, v.unsettled = nil, next != nil; file == nil {
		return nil
	}
	v.files[v.file] = *file
	if next != nil {
		if arrived, err := next.Contents.describes(ctx, *file); err != nil || arrived {
			v.state = *next
			return err
		}
	}
	same, err := v.Contents.describes(ctx, *file)
	if !same {
		v.foreign = file.Path
	}
	return err
}

func stampOf(file store.File) string {
	return fmt.Sprint(file.Modified.UnixNano(), "/", file.Touched, "/", file.Version)
}

// describes reports whether a file is, byte for byte, the only one of some contents, which may be nil.
func (c *contents) describes(ctx context.Context, file store.File) (bool, error) {
	if c == nil || len(c.Files) != 1 || c.Files[0].Size != file.Size {
		return false, nil
	}
	if c.Files[0].Stamp == stampOf(file) {
		return true, nil
	}
	content, err := file.Open(ctx)
	if err != nil {
		return false, err
	}
	digest := xxh3.New()
	_, err = io.Copy(digest, content)
	return digest.Sum64() == c.Files[0].Digest, errors.Join(err, content.Close())
}

func (v *view) findParts(ctx context.Context) error {
	all, err := v.Folder.Below(ctx, v.folder)
	if err != nil {
		return err
	}
	if next := v.Next; next != nil {
		added := next.Contents.parts()
		for name := range v.Contents.parts() {
			delete(added, name)
		}
		v.leftovers, v.Next, v.unsettled = slices.Collect(maps.Keys(added)), nil, true
		if !slices.ContainsFunc(v.leftovers, func(name string) bool { return all[name].Path == "" }) {
			v.state, v.leftovers, v.Obsolete = *next, next.Obsolete, nil
		}
	}
	for _, name := range v.leftovers {
		delete(all, name)
	}
	written := v.Contents.parts()
	for name, file := range all {
		switch p, ours := written[name]; {
		case !ours && store.IsClutter(strings.TrimPrefix(name, v.folder+"/"), "**"):
			v.cluttered = true
			continue
		case !ours && !strings.HasSuffix(name, v.Extension):
			return fault.Refuse("%s is in the target's folder, and is not a %s file", file.Path, v.Extension).Fix("Move it away, or name another target with --into.")
		case !ours || p.Size != file.Size:
			v.foreign = file.Path
		}
		v.files[name] = file
	}
	return nil
}

// take holds the table, and completes or undoes a publish that a dead run left.
func (t *table) take(ctx context.Context, lost func(error)) (release func(), _ error) {
	hold, err := t.Folder.Hold(ctx, t.file, lost)
	if err != nil {
		return nil, err
	}
	if err := t.settle(ctx, hold); err != nil {
		hold.Release()
		return nil, err
	}
	t.hold.Store(&hold)
	return func() {
		t.hold.Store(nil)
		hold.Release()
	}, nil
}

func (t *table) settle(ctx context.Context, hold store.Hold) error {
	v, err := t.look(ctx)
	if err != nil || !v.unsettled {
		return err
	}
	if v.inParts {
		gathered, err := t.Folder.Below(ctx, t.nextFolder())
		if err != nil {
			return err
		}
		v.leftovers = slices.AppendSeq(v.leftovers, maps.Keys(gathered))
	}
	for _, name := range v.leftovers {
		if err := hold.Remove(ctx, name); err != nil {
			return err
		}
	}
	if v.isOurs() && !v.inParts && len(v.files) > 0 {
		v.Contents.Files[0].Stamp = stampOf(v.files[t.file])
	}
	return writeState(ctx, hold, t.stateName(v.inParts), v.state)
}
