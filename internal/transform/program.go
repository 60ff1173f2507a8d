// Package transform computes columns and filters rows, between a source and everything else.
// Plans, runs, quarantine and verification see only its results, so a masked value reaches none of them.
package transform

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/types"
)

// Program is a table's transforms, computed columns and filter, checked against its source's columns.
// The nil Program changes nothing.
type Program struct {
	// Source is the table as the source has it, and Table as the program leaves it.
	Source, Table connector.SourceTable

	secrets  map[string]string
	formulas map[string]*Formula
	filter   *Formula
	masked   map[string]bool
	problems []error
}

// Formula is one checked expression.
type Formula struct {
	// Computed is set for a column that the source does not have.
	Computed bool
	// Fallible is set if some value can fail it.
	Fallible bool
	// Err says why it cannot run.
	Err error

	tree                *node
	result              types.Type
	reads, texts, calls []string
	// meaning changes whenever the results may.
	meaning string
}

// Note describes a formula without its literals, which may be secret.
func (f *Formula) Note() string {
	note := "transformed"
	if f.Computed {
		note = "computed"
	}
	if len(f.calls) > 0 {
		note += " by " + strings.Join(f.calls, ", ")
	}
	return note
}

// Compile checks a job's expressions, and returns nil if none applies to the table.
func Compile(m *manifest.Manifest, job manifest.Table, source connector.SourceTable) *Program {
	if len(job.Transforms)+len(job.Computed) == 0 && job.Filter == "" || len(source.Columns) == 0 {
		return nil
	}
	p := &Program{Source: source, Table: source, secrets: m.Secrets, formulas: map[string]*Formula{}, masked: map[string]bool{}}
	p.Table.Columns = slices.Clone(source.Columns)
	refuse := func(key string, err error) {
		if err != nil {
			p.problems = append(p.problems, fault.Refuse("%s%s: %w", m.Locate(job.Lines[key]), key, err))
		}
	}
	for i, column := range source.Columns {
		if text, ok := job.Transforms[column.Name]; ok {
			p.Table.Columns[i] = p.add(column.Name, text)
			refuse("transforms."+column.Name, p.formulas[column.Name].Err)
		}
	}
	for _, name := range job.ComputedNames() {
		if _, transformed := job.Transforms[name]; transformed || source.Columns.Index(name) >= 0 {
			refuse("computed."+name, errors.New("the source or transforms has a column of that name; change a source's column under transforms, and add one under computed"))
			continue
		}
		p.Table.Columns = append(p.Table.Columns, p.add(name, job.Computed[name]))
		p.formulas[name].Computed = true
		refuse("computed."+name, p.formulas[name].Err)
	}
	if job.Filter != "" {
		if p.filter = p.check(job.Filter); p.filter.Err == nil && p.filter.result.Kind != types.Bool {
			p.filter.Err = fmt.Errorf("it must be a condition, not %s", p.filter.result)
		}
		refuse("filter", p.filter.Err)
	}
	if len(p.formulas) == 0 && p.filter == nil && p.problems == nil {
		return nil
	}
	p.checkRanges(job, refuse)
	p.forgetOrder(job)
	return p
}

func (p *Program) add(name, text string) connector.Column {
	f := p.check(text)
	if p.formulas[name] = f; f.Err != nil && p.Source.Columns.Index(name) >= 0 {
		p.masked[name] = true // it may be a mask that is misspelt
	}
	return connector.Column{Name: name, Type: f.result}
}

func (p *Program) check(text string) *Formula {
	f := &Formula{result: types.NewText(0).OrNull(true)}
	if f.tree, f.Err = parse(text); f.Err != nil {
		return f
	}
	b := &binder{columns: p.Source.Columns, secrets: p.secrets, locate: func(connector.Column) int { return 0 }}
	bound, err := b.bind(f.tree)
	f.texts = b.texts
	for _, name := range b.hides {
		p.masked[name] = true
	}
	switch f.Err = err; {
	case err != nil:
	case bound.unrounded:
		f.Err = errUnrounded
	case bound.Kind == 0:
		f.Err = errors.New("null alone has no type; leave the column out with exclude_columns, or mask it with redact()")
	default:
		f.result, f.Fallible, f.reads, f.calls, f.meaning = bound.Type, b.fallible, b.reads, b.calls, fmt.Sprintf("%s%q", f.tree, b.keys)
	}
	return f
}

// checkRanges refuses a changed column where the source and the target must select the same rows by it.
func (p *Program) checkRanges(job manifest.Table, refuse func(key string, err error)) {
	const remedy = "keep it as it is, and put the result under computed"
	for _, use := range [][2]string{{"incremental_column", job.IncrementalColumn}, {"partition.column", job.Partition.Column}, {"backfill.column", job.Backfill.Column}} {
		if p.formulas[use[1]] != nil {
			refuse(use[0], fmt.Errorf("rows are selected by the source's own values of %q, so it cannot be transformed or computed; %s", use[1], remedy))
		} else if p.masked[use[1]] {
			refuse(use[0], fmt.Errorf("values of %q are shown and stored, so it cannot be masked", use[1]))
		}
	}
	conditions := [][2]string{{"deleted_when", job.DeletedWhen}, {"scope", job.Scope}}
	if job.Strategy == manifest.Replace && job.Scope == "" {
		conditions[1] = [2]string{"where", job.Where}
	}
	for _, condition := range conditions {
		for _, name := range slices.Sorted(maps.Keys(p.formulas)) {
			if named, _ := regexp.MatchString(`(?i)(^|\W)`+regexp.QuoteMeta(name)+`($|\W)`, condition[1]); named {
				refuse(condition[0], fmt.Errorf("it must mean the same in the source and the target, where %q differs; %s", name, remedy))
			}
		}
	}
}

// forgetOrder drops what the source promises of columns that no longer hold its values.
func (p *Program) forgetOrder(job manifest.Table) {
	changed := func(name string) bool { return p.formulas[name] != nil }
	if i := slices.IndexFunc(p.Table.Order, changed); i >= 0 {
		p.Table.Order = p.Table.Order[:i]
	}
	if i := slices.IndexFunc(p.Table.Key, changed); i >= 0 {
		if len(job.UniqueKey) == 0 {
			p.Table.Notes = append(slices.Clip(p.Table.Notes), fmt.Sprintf("The primary key is dropped, since %q is transformed. Name a key with unique_key.", p.Table.Key[i]))
		}
		p.Table.Key = nil
	}
}

// Err returns everything that keeps the program from running.
func (p *Program) Err() error {
	if p == nil {
		return nil
	}
	return errors.Join(p.problems...)
}

// Formula returns that of a column, or nil for one that passes as it is.
func (p *Program) Formula(column string) *Formula {
	if p == nil {
		return nil
	}
	return p.formulas[column]
}

// Declared returns the inferred columns that their own transforms take for text. They are to be read as
// they are written, so that neither a hash nor a plan depends on what one day's values look like.
func (p *Program) Declared() map[string]types.Type {
	declared := map[string]types.Type{}
	if p == nil {
		return declared
	}
	for _, column := range p.Source.Columns {
		if f := p.formulas[column.Name]; f != nil && column.Inferred && column.Type.Kind != types.JSON && slices.Contains(f.texts, column.Name) {
			declared[column.Name] = types.NewText(0).OrNull(true)
		}
	}
	return declared
}

// Filters reports whether rows may be left out.
func (p *Program) Filters() bool { return p != nil && p.filter != nil }

// Masks reports whether the source's values of a column must not be shown.
func (p *Program) Masks(column string) bool { return p != nil && p.masked[column] }

// Digest identifies what the program does, keys included. It is empty for the nil Program.
func (p *Program) Digest() string {
	if p == nil {
		return ""
	}
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(p.formulas)) {
		fmt.Fprintf(hash, "%q%q", name, p.formulas[name].meaning)
	}
	fmt.Fprintf(hash, "%q", cmp.Or(p.filter, &Formula{}).meaning)
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}
