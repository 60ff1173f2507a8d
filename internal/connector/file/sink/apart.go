package sink

import (
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

func (s *Sink) CheckApart(name connector.TableName, location string) error {
	t := s.table(name)
	target, folder := resolved(s.Folder.Location(t.file)), ""
	if t.folder != "" {
		folder = resolved(s.Folder.Location(t.folder)) + "/"
	}
	if t.inParts {
		target = folder + "part" + s.Extension
	}
	sources := []string{location}
	for end, c := range location {
		if c == '#' { // the name of a sheet may follow
			sources = append(sources, location[:end])
		}
	}
	for _, source := range sources {
		source = resolved(source)
		root, pattern := doublestar.SplitPattern(source)
		below, inside := strings.CutPrefix(target, root+"/")
		matched := inside && doublestar.MatchUnvalidated(pattern, below)
		if location != "" && !s.Stream && (source == target || matched || t.inParts && strings.HasPrefix(source, folder)) {
			return fault.Refuse("the source and the target are the same file, or one is in the other's folder").Fix("Write to another folder.")
		}
	}
	return nil
}

// resolved follows the links in as much of a location on a disk as exists.
func resolved(location string) string {
	path, onDisk := strings.CutPrefix(location, "file:")
	for rest := ""; onDisk && path != filepath.Dir(path); path, rest = filepath.Dir(path), filepath.Join(filepath.Base(path), rest) {
		if actual, err := filepath.EvalSymlinks(path); err == nil {
			return "file:" + filepath.ToSlash(filepath.Join(actual, rest))
		}
	}
	return location
}
