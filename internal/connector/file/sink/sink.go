// Package sink writes tables as files. A store gives it a folder, and a format the bytes.
//
// A table is one file, or a folder of parts where it is partitioned or added to. Files are written
// aside and then committed. A hidden file beside each table has its state.
package sink

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/types"
)

// Config is where files go, and in what form.
type Config struct {
	store.Destination
	Output format.Output
	// Reader reads the files back.
	Reader format.Format
	// Extension ends the name of each file that the sink names, and Compression ends Extension.
	Extension, Compression string
	Options                connector.FileOptions
}

// Sink is a connector.FileSink.
type Sink struct {
	Config

	mu      sync.Mutex
	tables  map[connector.TableName]*table
	staging map[connector.TableName]*staging
}

// New returns a sink, which closes the folder when it is closed.
func New(config Config) *Sink {
	return &Sink{Config: config, tables: map[connector.TableName]*table{}, staging: map[connector.TableName]*staging{}}
}

func (s *Sink) Close() error {
	for _, staged := range s.staging {
		staged.discard()
	}
	return s.Folder.Close()
}

// dialect is a format's, with what all files have in common.
type dialect struct {
	connector.SinkDialect
}

func (s *Sink) Dialect() connector.SinkDialect { return dialect{s.Output.Dialect} }

func (d dialect) Capabilities() connector.Capabilities {
	can := d.SinkDialect.Capabilities()
	can.Files, can.Design = true, []string{"partition_by"}
	// A file's name has 255 bytes, with its extension and with the prefix of its state.
	can.TableNames = connector.NameRules{MaxLength: 200, Unit: types.Octets, CaseBlind: true}
	return can
}

// isOneFile reports whether the address names a file or a pipe, and not a place for many.
func (c *Config) isOneFile() bool { return c.Stream || c.Name != "" && !strings.Contains(c.Name, "*") }

func (s *Sink) Place(name connector.TableName, inParts bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, shown := s.newTable(name, inParts), s.Folder.Path(s.Name)
	if inParts && s.isOneFile() {
		return fault.Refuse("incremental_append and partition_by write many files, and %s is one", shown).Fix("Name a folder, such as 'out/*%s'.", s.Extension)
	}
	for other, placed := range s.tables {
		if other != name && placed.file == t.file {
			return fault.Refuse("the tables %q and %q would both be written to %s", other, name, s.Folder.Path(t.file)).
				Fix("Pick one with --table, or name a folder, such as 'out/*%s'.", s.Extension)
		}
	}
	s.tables[name] = t
	return nil
}

func (s *Sink) newTable(name connector.TableName, inParts bool) *table {
	t := &table{Config: &s.Config, name: name, file: s.Name, inParts: inParts}
	if !s.isOneFile() {
		t.file = strings.Replace(cmp.Or(s.Name, "*"), "*", escape(name.Name, `/\`, "."), 1)
		if !strings.Contains(s.Name, ".") {
			t.file += s.Extension
		}
		t.folder, _, _ = store.SplitName(t.file)
	}
	return t
}

func (s *Sink) table(name connector.TableName) *table {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tables[name] == nil {
		s.tables[name] = s.newTable(name, false)
	}
	return s.tables[name]
}

func (s *Sink) staged(name connector.TableName) *staging {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.staging[name]
}

func (s *Sink) Inspect(ctx context.Context, name connector.TableName) (*connector.Target, error) {
	if strings.HasPrefix(name.Name, connector.OwnPrefix) {
		if staged := s.staged(name); staged != nil {
			return &connector.Target{Name: name, Columns: staged.load.Columns, Identity: staged.identity}, nil
		}
	}
	found, err := s.table(name).look(ctx)
	if err != nil || !found.exists() {
		return nil, err
	}
	target := &connector.Target{Name: name, Path: s.Folder.Path(found.place()), Empty: found.isEmpty(), Engine: fileEngine, Identity: rand.Text()}
	if found.inParts {
		target.Engine = folderEngine
	}
	if found.isOurs() {
		target.Identity = found.Contents.Identity
	}
	if found.Contents != nil {
		target.Columns, err = found.Contents.columns(s.Output.Dialect)
	}
	return target, err
}

// The values of Target.Engine.
const fileEngine, folderEngine = "file", "folder"

func (s *Sink) Records(ctx context.Context, name connector.TableName, kind connector.RecordKind) (records []connector.Record, _ error) {
	found, err := s.table(name).look(ctx)
	for _, r := range found.Records {
		if r.Kind == kind {
			records = append(records, connector.Record{Table: name, Kind: kind, Key: r.Key, Body: r.Body})
		}
	}
	slices.SortFunc(records, func(a, b connector.Record) int { return strings.Compare(a.Key, b.Key) })
	return records, err
}

func (s *Sink) Hold(ctx context.Context, name connector.TableName, lost func(error)) (release func(), err error) {
	return s.table(name).take(ctx, lost)
}

func (s *Sink) Diagnose(ctx context.Context, names []connector.TableName) []connector.Finding {
	findings := []connector.Finding{{Check: "format", Status: connector.OK, Detail: s.Output.Names[0] + s.Compression}}
	hold, err := s.Folder.Hold(ctx, connector.OwnPrefix+"doctor", func(error) {})
	if err == nil {
		hold.Release()
	}
	findings = append(findings, connector.FindingOf("write", "files can be made in "+s.Folder.Path(""), err))
	for _, name := range names {
		found, err := s.table(name).look(ctx)
		findings = append(findings, connector.FindingOf("target "+name.String(), fmt.Sprint(s.Folder.Path(found.place()), " can be written"), err))
	}
	return findings
}
