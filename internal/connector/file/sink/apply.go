package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/fault"
)

// Render calls every script Transactional, since the state names its files before they are committed,
// and counts only once they all are.
func (s *Sink) Render(ops ...connector.Op) (connector.Script, error) {
	script := connector.Script{Transactional: true}
	for _, op := range ops {
		load, adds := connector.RowsChangedBy(op)
		switch op := op.(type) {
		case connector.Refresh:
			load = op.Loads[0]
		case connector.Insert, connector.TopUp:
		case connector.CreateStaging, connector.DropStaging, connector.Alter, connector.Drop, connector.Put, connector.Remove:
			continue
		default:
			return script, fault.Refuse("files have no operation %T", op)
		}
		t := s.table(load.Target)
		inParts := t.inParts || load.Existing != nil && load.Existing.Engine == folderEngine
		shape, err := t.shape(load, partitionColumns(load.Design))
		if err != nil {
			return script, err
		}
		if adds && load.Existing != nil && load.Existing.Columns == nil {
			return script, errForeign(s.Folder.Path(t.folder))
		}
		statement, atomicity := t.describe(shape, inParts, adds)
		script.Statements, script.Atomicity = append(script.Statements, statement), atomicity
	}
	return script, nil
}

func errForeign(path string) error {
	return fault.Refuse("intact did not write %s as it is, so it cannot tell which rows the target has", path).
		Fix("Move that away, or name another target with --into.")
}

func (t *table) describe(shape *shape, inParts, adds bool) (statement, atomicity string) {
	const oneByOne = "whole files appear one after another, and the next run completes or undoes what a crash left"
	path := t.Folder.Path(t.file)
	if inParts {
		path = t.Folder.Path(t.folder + "/" + strings.Join(append(slices.Clip(shape.partitionBy), "part-*"), "=*/") + t.Extension)
	}
	switch {
	case t.Stream:
		return "-- write to " + path, "the rows wait in TMPDIR, so a run that fails has sent nothing"
	case adds:
		return "-- add " + path, oneByOne
	case inParts:
		return "-- write " + path, "on a disk, the new folder takes the old one's place in one step; in a bucket, or beside files such as _SUCCESS, " + oneByOne
	}
	return "-- write " + path, "the file is written aside and appears whole, so readers see the old one or the new, and a crash leaves the old"
}

func (s *Sink) Apply(ctx context.Context, ops ...connector.Op) error {
	byTable := map[connector.TableName][]connector.Op{}
	for _, op := range ops {
		load, _ := connector.RowsChangedBy(op)
		name := load.Target
		switch op := op.(type) {
		case connector.DropStaging:
			defer s.replaceStaging(op.Load.Staging, nil)
			continue
		case connector.Refresh:
			name = op.Loads[0].Target // only foreign keys bring several together
		case connector.Alter:
			name = op.Load.Target
		case connector.Drop:
			name = op.Table
		case connector.Put:
			name = op.Record.Table
		case connector.Remove:
			name = op.Table
		}
		byTable[name] = append(byTable[name], op)
	}
	for name, ops := range byTable {
		if err := s.applyTo(ctx, s.table(name), ops); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sink) applyTo(ctx context.Context, t *table, ops []connector.Op) error {
	if t.hold.Load() == nil {
		release, err := t.take(ctx, func(error) {})
		if err != nil {
			return err
		}
		defer release()
	}
	before, err := t.look(ctx)
	if err != nil {
		return err
	}
	p := &publish{view: before, hold: *t.hold.Load(), next: before.state}
	for _, op := range ops {
		switch op := op.(type) {
		case connector.Refresh:
			err = p.replace(s.staged(op.Loads[0].Staging))
		case connector.Alter:
			p.alter(op.Load.Changes)
		case connector.Insert:
			err = p.add(ctx, s.staged(op.Rows.Table), op.Load, nil)
		case connector.TopUp:
			err = p.add(ctx, s.staged(op.Rows.Table), op.Load, op.Same)
		case connector.Drop:
			p.next.Contents, p.next.Obsolete = nil, slices.Collect(maps.Keys(before.files))
		case connector.Put:
			p.next.put(op.Record)
		case connector.Remove:
			p.next.remove(op)
		default:
			err = fault.Refuse("files have no operation %T", op)
		}
		if err != nil {
			return err
		}
	}
	return p.commit(ctx)
}

// publish is a change to one table's files and state.
type publish struct {
	*view
	hold store.Hold
	next state
	// added is nil where no file is new.
	added *drafts
}

var errNoStaging = errors.New("the staged files are gone")

func (p *publish) replace(staged *staging) error {
	switch {
	case staged == nil:
		return errNoStaging
	case staged.files.gathers && p.cluttered, staged.foreign != (p.foreign != ""):
		return fault.Fail("%s was changed while the rows were being read", p.Folder.Path(p.place())).Fix("Run again.")
	}
	p.added = staged.files
	p.next.Contents = &contents{
		Identity: staged.identity, Columns: recordColumns(staged.load.Columns), PartitionBy: staged.files.partitionBy,
		Delimiter: p.Options.Delimiter, Files: staged.files.parts(),
	}
	if p.inParts {
		p.next.Obsolete = slices.Collect(maps.Keys(p.files))
	}
	return nil
}

// alter changes only what later files have. Readers match the columns of a folder's files by name.
func (p *publish) alter(changes []connector.Change) {
	if p.next.Contents == nil {
		return
	}
	altered := *p.next.Contents
	altered.Columns = slices.Clone(altered.Columns)
	for _, change := range changes {
		changed := recordColumns(connector.Columns{change.Column})[0]
		if i := slices.IndexFunc(altered.Columns, func(c column) bool { return c.Name == changed.Name }); i >= 0 {
			altered.Columns[i] = changed
		} else {
			altered.Columns = append(altered.Columns, changed)
		}
	}
	p.next.Contents = &altered
}

// add writes staged rows to new files, less those that the table has already, if same says what makes rows alike.
func (p *publish) add(ctx context.Context, staged *staging, load connector.Load, same connector.Columns) error {
	if staged == nil {
		return errNoStaging
	}
	if !p.isOurs() {
		return errForeign(cmp.Or(p.foreign, p.Folder.Path(p.place())))
	}
	if stated := partitionColumns(load.Design); stated != nil && !slices.Equal(stated, p.Contents.PartitionBy) || p.Options.Delimiter != p.Contents.Delimiter {
		return fault.Refuse("the files in %s have another partition_by or delimiter", p.Folder.Path(p.place())).Fix("State what the first load did, or name another target with --into.")
	}
	shape, err := p.shape(load, p.Contents.PartitionBy)
	if err != nil {
		return err
	}
	var present rowSet
	if same != nil {
		if present, err = p.findPresent(ctx, staged, load, same); err != nil {
			return fmt.Errorf("find the rows that the target has: %w", err)
		}
	}
	staged.files = newDrafts(p.table, p.hold, shape, true)
	if err := staged.writeOut(ctx, present); err != nil {
		return err
	}
	grown := *p.next.Contents
	grown.Files = slices.DeleteFunc(slices.Clone(grown.Files), func(old part) bool { return p.files[old.Name].Path == "" })
	grown.Files = append(grown.Files, staged.files.parts()...)
	if p.next.Contents = &grown; len(staged.files.done) > 0 {
		p.added = staged.files
	}
	return nil
}

func (p *publish) commit(ctx context.Context) error {
	name := p.stateName(p.inParts)
	switch {
	case p.Stream && p.added != nil:
		return p.added.commit(ctx)
	case p.Stream:
		return nil
	case p.added == nil:
		for _, obsolete := range p.next.Obsolete {
			if err := p.hold.Remove(ctx, obsolete); err != nil {
				return err
			}
		}
		p.next.Obsolete = nil
		return writeState(ctx, p.hold, name, p.next)
	}
	announced := p.state
	announced.Next = &p.next
	if err := writeState(ctx, p.hold, name, announced); err != nil {
		return err
	}
	err := p.added.commit(ctx)
	// Whether or not every file arrived, what is left of the other state goes.
	return cmp.Or(err, p.finish(context.WithoutCancel(ctx), err == nil))
}

func (p *publish) finish(ctx context.Context, arrived bool) error {
	if arrived && !p.inParts { // which spares reading the file to know it
		file, err := p.Folder.Find(ctx, p.file)
		if err == nil && file != nil {
			p.next.Contents.Files[0].Stamp = stampOf(*file)
			return writeState(ctx, p.hold, p.stateName(false), p.next)
		}
	}
	return p.settle(ctx, p.hold)
}
