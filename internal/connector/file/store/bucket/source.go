package bucket

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/fault"
)

// Open returns the store of an object, or of those below a prefix or that match a glob.
func Open(ctx context.Context, config connector.Config) (store.Store, error) {
	b, key, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	s := &source{bucket: b, address: key}
	if err := s.resolve(ctx); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return s, nil
}

// source is one object, or those below a folder that match a pattern.
type source struct {
	*bucket
	address         string
	only            *object
	folder, pattern string
	// denied is why it is not known whether the address is an object.
	denied error
}

const wildcards = "*?[{"

func (s *source) resolve(ctx context.Context) error {
	if s.address != "" && !strings.HasSuffix(s.address, "/") && !strings.Contains(s.address, "*") {
		switch o, err := s.stat(ctx, s.address); {
		case err == nil && (o.size > 0 || path.Ext(o.key) != ""):
			s.only = &o
			return nil
		case statusOf(err) == http.StatusForbidden: // a policy may allow only what is below the prefix
			s.denied = s.explain(ctx, "read", s.address, err)
		case err != nil && !isMissing(err):
			return s.explain(ctx, "read", s.address, err)
		}
	}
	if s.folder, s.pattern = s.address, "**"; strings.ContainsAny(s.address, wildcards) {
		if s.folder, s.pattern = doublestar.SplitPattern(s.address); s.folder == "." {
			s.folder = ""
		}
	}
	if s.folder != "" && !strings.HasSuffix(s.folder, "/") {
		s.folder += "/"
	}
	if !doublestar.ValidatePattern(s.pattern) {
		return store.BadGlob(s.root + s.address)
	}
	return nil
}

func (s *source) Name() string {
	if s.only != nil {
		return path.Base(s.address)
	}
	return store.NameOf(path.Base(s.root+s.folder), s.pattern)
}

func (s *source) Location() string { return s.location(cmp.Or(s.folder+s.pattern, s.address)) }

func (s *source) List(ctx context.Context) (files []store.File, _ error) {
	if s.only != nil {
		return []store.File{s.file(*s.only)}, nil
	}
	literal := s.pattern[:strings.IndexAny(s.pattern+"*", wildcards+`\`)]
	err := s.list(ctx, s.folder+literal, func(o object) error {
		if name := strings.TrimPrefix(o.key, s.folder); doublestar.MatchUnvalidated(s.pattern, name) && !store.IsClutter(name, s.pattern) {
			files = append(files, s.file(o))
		}
		return nil
	})
	switch _, name := store.SplitDestination(s.address); {
	case err != nil:
		return nil, err
	case len(files) > 0:
		slices.SortFunc(files, func(a, b store.File) int { return strings.Compare(a.Path, b.Path) })
		return store.ReadAhead(files), nil
	case s.denied != nil:
		return nil, s.denied
	case name != "" && !strings.ContainsAny(s.address, wildcards):
		return nil, fault.Refuse("there is no object %s%s", s.root, s.address).Fix("Check the path. Letter case counts.")
	}
	return nil, store.NoMatch(s.root + s.address)
}

func (b *bucket) file(o object) store.File {
	return store.File{
		Path: b.root + o.key, Size: o.size, Modified: o.modified, Version: o.version,
		Open: func(ctx context.Context) (store.Content, error) { return &content{bucket: b, ctx: ctx, object: o}, nil },
	}
}
