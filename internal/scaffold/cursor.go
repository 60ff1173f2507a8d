package scaffold

import (
	"fmt"
	"regexp"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/types"
)

// cursor is a column by which a table could be loaded incrementally.
type cursor struct {
	column   string
	strategy manifest.Strategy
	advice   string
}

var changeStampName = regexp.MustCompile(`(?i)^(date|time)?_?(last)?_?(update|modifie|change)d?_?(at|on|date|time|timestamp|ts)?$`)

// cursorKinds are in order of trust: what the server maintains comes before what a name hints at.
var cursorKinds = []struct {
	matches  func(connector.Column) bool
	strategy manifest.Strategy
	advice   string
}{
	{
		func(c connector.Column) bool { return c.AutoUpdated },
		manifest.Merge, "The server stamps %q on each change. To move only new and changed rows, though not deletes:",
	},
	{
		func(c connector.Column) bool {
			return c.Type.Kind == types.Timestamp && changeStampName.MatchString(c.Name)
		},
		manifest.Merge, "If every change sets %q, this moves only new and changed rows, though not deletes:",
	},
	{
		func(c connector.Column) bool { return c.AutoIncrement },
		manifest.Append, "%q grows with each insert. If rows never change, this moves only the new ones:",
	},
}

func suggestCursor(table connector.Table) (cursor, bool) {
	for _, kind := range cursorKinds {
		if kind.strategy == manifest.Merge && len(table.Key) == 0 {
			continue
		}
		for _, column := range table.Columns {
			if !kind.matches(column) {
				continue
			}
			advice := fmt.Sprintf(kind.advice, column.Name)
			if !column.Indexed {
				advice = fmt.Sprintf("%q has no index, so each run would still scan the table.\n", column.Name) + advice
			}
			return cursor{column.Name, kind.strategy, advice}, true
		}
	}
	return cursor{}, false
}
