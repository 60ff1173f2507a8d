package plan

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/types"
)

// checkNames refuses names that the sink would change, or take for one another.
func (t *Table) checkNames() {
	can := t.Pair.Dialect.Capabilities()
	if err := CheckTargetName(t.Pair, t.Load.Target); err != nil {
		t.refuse("%s cannot have a table named %q: %v", t.Pair.Sink, t.Load.Target, err).Fix("Name the target with --into NAME, or into: NAME.")
	}
	if strings.HasPrefix(t.Load.Target.Name, connector.OwnPrefix) && !t.Job.Scratch {
		t.refuse("table names that start with %s are intact's own", connector.OwnPrefix).Fix("Name the target with --into NAME, or into: NAME.")
	}
	if can.MaxColumns > 0 && len(t.Decisions) > can.MaxColumns {
		t.refuse("%d columns are more than the %d that %s allows", len(t.Decisions), can.MaxColumns, t.Pair.Sink).
			Fix("Pick some with --columns or --exclude-columns.")
	}
	taken := make(map[string]string, len(t.Decisions))
	for _, d := range t.Decisions {
		name := d.Target.Name
		if err := checkName(can.ColumnNames, name); err != nil {
			t.refuse("%s cannot have a column named %q: %v", t.Pair.Sink, name, err).Fix("%s", renameRemedy(d.Source.Name))
		}
		folded := Fold(can.ColumnNames, name)
		if other, ok := taken[folded]; ok {
			t.refuse("the columns %q and %q would be one column in %s", other, d.Source.Name, t.Pair.Sink).Fix("%s", renameRemedy(d.Source.Name))
		}
		taken[folded] = d.Source.Name
	}
}

// CheckTargetName says why a sink would refuse or change a table's name.
func CheckTargetName(pair Pair, name connector.TableName) error {
	rules := pair.Dialect.Capabilities().TableNames
	if name.Schema != "" {
		if err := checkName(rules, name.Schema); err != nil {
			return err
		}
	}
	return checkName(rules, name.Name)
}

// Fold returns the same text for names that a sink takes to be one.
func Fold(rules connector.NameRules, name string) string {
	if rules.CaseBlind {
		return strings.ToLower(name)
	}
	return name
}

func checkName(rules connector.NameRules, name string) error {
	length, unit := utf8.RuneCountInString(name), "characters"
	switch rules.Unit {
	case types.Octets:
		length, unit = len(name), "bytes"
	case types.UTF16Units:
		length = len(utf16.Encode([]rune(name)))
	}
	switch {
	case name == "":
		return errors.New("it is empty")
	case rules.MaxLength > 0 && length > rules.MaxLength:
		return fmt.Errorf("it has %d %s, and the most is %d", length, unit, rules.MaxLength)
	case rules.Check != nil:
		return rules.Check(name)
	}
	return nil
}
