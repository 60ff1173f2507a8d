package mysql

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

// The kinds of dependent that only this sink knows.
const (
	// reference is a foreign key of the table's own. Its definition, like that of one that points to the table, finds a row that breaks it.
	reference connector.DependentKind = "reference"
	// unseenTriggers stands for triggers that the catalog would hide from this account.
	unseenTriggers connector.DependentKind = "triggers that this account cannot see"
	// checkConstraint and history would not come through a copy of the table under their names.
	checkConstraint connector.DependentKind = "check constraint"
	history         connector.DependentKind = "system versioning"
	// columnAttributes are a column's default, comment and so on, which changing its type must repeat.
	columnAttributes connector.DependentKind = "column attributes"
	// tableComment is the comment without the mark.
	tableComment connector.DependentKind = "comment"
)

var selfContainedEngines = []string{"innodb", "myisam", "aria", "memory", "archive", "csv", "rocksdb", "ndbcluster", "columnstore"}

// markPattern finds the mark at the end of the comment of every table that intact has made.
var markPattern = regexp.MustCompile(` ?\[intact:(\w+)\]`)

func marked(comment, mark string) string { return strings.TrimLeft(comment+" [intact:"+mark+"]", " ") }

func (s *sink) Inspect(ctx context.Context, name connector.TableName) (target *connector.Target, err error) {
	err = s.lookUp(ctx, func(c *conn) error {
		r, err := s.relation(c, name)
		switch {
		case isMissingTable(err):
			return c.exec("SHOW TABLES FROM " + syntax.Name(s.qualified(name).Schema) + " LIKE ''") // is the database there?
		case err != nil:
			return err
		case !r.isTable():
			return fault.Refuse("%s is a %s, not a table", name, strings.ToLower(r.kind)).Fix("Load another name, with --into.")
		case !slices.Contains(selfContainedEngines, strings.ToLower(r.engine)):
			return fault.Refuse("%s has the %s engine, whose rows may live in other tables, so a staging copy of it is not safe to fill", name, r.engine).
				Fix("Load an InnoDB table.")
		}
		some, err := c.query("SELECT 1 FROM " + syntax.Table(name) + " LIMIT 1")
		if err != nil {
			return err
		}
		target = &connector.Target{Table: s.table(name, r), Empty: len(some.rows) == 0, Engine: r.engine, Identity: "created " + r.created}
		if mark := markPattern.FindStringSubmatch(r.comment); mark != nil {
			target.Identity = mark[1]
		} else {
			target.Unmarked = true
		}
		if strings.HasPrefix(name.Name, connector.OwnPrefix+"stage__") {
			return nil
		}
		return s.findDependents(c, target, r)
	})
	if err != nil {
		return nil, asRefusal(err)
	}
	return target, nil
}

func (s *sink) findDependents(c *conn, target *connector.Target, r *relation) error {
	add := func(kind connector.DependentKind, name, definition string) {
		target.Dependents = append(target.Dependents, connector.Dependent{Kind: kind, Name: name, Definition: definition})
	}
	if comment := markPattern.ReplaceAllString(r.comment, ""); comment != "" {
		add(tableComment, "", comment)
	}
	if r.kind == "SYSTEM VERSIONED" {
		add(history, "", "")
	}
	for _, index := range r.indexes {
		if index.name != primaryIndex {
			add(connector.SecondaryIndex, index.name, "")
		}
	}
	created, err := c.query("SHOW CREATE TABLE " + syntax.Table(r.name))
	if err != nil {
		return err
	}
	for line := range strings.Lines(created.first().text(1)) {
		line = strings.TrimSuffix(strings.TrimSpace(line), ",")
		if match := columnPattern.FindStringSubmatch(line); match != nil && match[2] != "" {
			add(columnAttributes, strings.ReplaceAll(match[1], "``", "`"), match[2])
		} else if match := checkPattern.FindStringSubmatch(line); match != nil && !c.server.mariaDB {
			add(checkConstraint, match[1], "")
		}
	}
	triggers, err := c.query("SELECT TRIGGER_NAME FROM information_schema.TRIGGERS WHERE " + whereTable("EVENT_OBJECT_SCHEMA", "EVENT_OBJECT_TABLE", r.name))
	if err != nil {
		return err
	}
	for _, trigger := range triggers.rows {
		add(connector.Trigger, trigger.text(0), "")
	}
	if sees, err := s.grants.showTriggers(c, r.name.Schema); err != nil {
		return err
	} else if !sees {
		add(unseenTriggers, "", "")
	}
	return s.findForeignKeys(c, target)
}

const quotedName = "`((?:[^`]|``)*)`"

var (
	// columnPattern takes a line of SHOW CREATE TABLE apart into the name, and what follows the type and its nullability.
	columnPattern = regexp.MustCompile(`^` + quotedName + ` \w+(?:\((?:'[^']*'|[^)'])*\))?(?: unsigned| zerofill| CHARACTER SET \w+| COLLATE \w+)*` +
		`(?: NOT NULL| NULL)?(?: DEFAULT NULL)?(.*)$`)
	checkPattern = regexp.MustCompile(`^CONSTRAINT ` + quotedName + ` CHECK`)
	grantPattern = regexp.MustCompile(`^(GRANT|REVOKE) (?:ALL PRIVILEGES|[A-Z_, ]*\bTRIGGER\b[A-Z_, ]*) ON (?:\*|` + quotedName + `)\.\* `)
)

// grants are the account's, read once.
type grants struct {
	mu    sync.Mutex
	lines []row
}

// showTriggers reports whether the account surely has the TRIGGER privilege, without which a table seems to have none.
func (g *grants) showTriggers(c *conn, database string) (granted bool, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.lines == nil {
		r, err := c.query("SHOW GRANTS")
		if c.busy {
			return false, err
		}
		g.lines = r.rows
	}
	for _, line := range g.lines {
		match := grantPattern.FindStringSubmatch(line.text(0))
		if match == nil || !slices.Contains([]string{"", database}, strings.NewReplacer("``", "`", `\_`, "_").Replace(match[2])) {
			continue
		}
		if match[1] == "REVOKE" {
			return false, nil
		}
		granted = true
	}
	return granted, nil
}
