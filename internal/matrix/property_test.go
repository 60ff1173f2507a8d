package matrix

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/intact-el/intact/internal/builtin"
	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/plan"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

var (
	drivers = builtin.Drivers()
	sources = append(systems(drivers, isSource), ContractSource)
	sinks   = slices.Sorted(slices.Values(systems(drivers, isSink)))
)

func route(t testing.TB, source, sink string) Route {
	t.Helper()
	r, err := NewRoute(drivers, source, sink)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func forEachRoute(t *testing.T, check func(*testing.T, Route)) {
	for _, source := range sources {
		for _, sink := range sinks {
			t.Run(source+"-"+sink, func(t *testing.T) { check(t, route(t, source, sink)) })
		}
	}
}

// namedDialect is one role of a system. SQLite's differ: it reads more than it can be given.
type namedDialect struct {
	connector.Dialect
	system, role string
}

func dialects() (all []namedDialect) {
	for _, driver := range drivers {
		if isSource(driver) {
			all = append(all, namedDialect{driver.SourceDialect, driver.System, "source"})
		}
		if isSink(driver) {
			all = append(all, namedDialect{driver.SinkDialect, driver.System, "sink"})
		}
	}
	return all
}

var argument = regexp.MustCompile(`\b\d+\b`)

// specimens returns a dialect's inventory, and each of its types again with other valid arguments.
func specimens(dialect connector.Dialect) []connector.Specimen {
	sizes := []int{0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 16, 18, 19, 20, 30, 34, 35, 38, 39, 65, 66, 76, 77, 255, 450, 451, 4000, 4001, 8000}
	random := rand.New(rand.NewPCG(1, 2))
	all := slices.Clone(dialect.Inventory())
	seen := map[string]bool{}
	for _, specimen := range dialect.Inventory() {
		for range 12 {
			native := argument.ReplaceAllStringFunc(specimen.Native, func(string) string { return strconv.Itoa(sizes[random.IntN(len(sizes))]) })
			if _, err := dialect.Parse(native); err == nil && native != specimen.Native && !seen[native] {
				seen[native] = true
				all = append(all, connector.Specimen{Native: native})
			}
		}
	}
	return all
}

// holdsNothing finds ClickHouse's Nothing, which none of its tables can have.
func holdsNothing(native string) bool { return strings.Contains(strings.ToLower(native), "nothing") }

// forEachDecision decides every specimen as a nullable column and as a key, with vendor types as text.
func forEachDecision(t *testing.T, r Route, check func(plan.Decision, connector.Specimen) error) {
	for _, specimen := range specimens(r.source) {
		domain, err := r.source.Parse(specimen.Native)
		if err != nil {
			t.Fatalf("%s: %v", specimen.Native, err)
		}
		for _, key := range []bool{false, true} {
			column := connector.Column{Name: "v", Type: orNull(r.source, domain, !key)}
			d := r.decide(column, plan.Rule{VendorTypes: manifest.VendorText, Key: key})
			if d.Verdict == types.Unsupported {
				if !key && !holdsNothing(specimen.Native) {
					t.Errorf("%s has no landing even as text: %s", specimen.Native, d.Reason)
				}
			} else if err := check(d, specimen); err != nil {
				t.Errorf("%s as %s (key: %t): %v", specimen.Native, d.Target.Type.Native, key, err)
			}
		}
	}
}

func TestBoundaryValuesArriveOrAreGuarded(t *testing.T) {
	forEachRoute(t, func(t *testing.T, r Route) { forEachDecision(t, r, checkValues) })
}

func TestOverridesNeverChangeAValue(t *testing.T) {
	const triesEach = 4
	contracts := contractDialect{}.Inventory()
	forEachRoute(t, func(t *testing.T, r Route) {
		random := rand.New(rand.NewPCG(3, 4))
		targets := r.pair.Dialect.Inventory()
		for _, specimen := range r.source.Inventory() {
			domain, _ := r.source.Parse(specimen.Native)
			for try := range triesEach {
				var rule plan.Rule
				stated := targets[random.IntN(len(targets))].Native
				if try == 0 {
					stated = contracts[random.IntN(len(contracts))].Native
					rule.Contract.Type.Type, _ = types.ParseLogical(stated)
				} else {
					rule.TargetType = stated
				}
				d := plan.Decide(r.pair, connector.Column{Type: orNull(r.source, domain, true)}, rule)
				if d.Verdict == types.Unsupported {
					continue
				}
				if err := checkValues(d, specimen); err != nil {
					t.Errorf("%s stated as %s, in %s: %v", specimen.Native, stated, d.Target.Type.Native, err)
				}
			}
		}
	})
}

// checkValues runs a decision's casts. A lossless one may refuse nothing, and none may change a value.
func checkValues(d plan.Decision, specimen connector.Specimen) error {
	sent := boundaryValues(d.Read, specimen.Values)
	if sent.Len() == 0 {
		return fmt.Errorf("the test has no value of %s", d.Read)
	}
	var unfit []vector.Unfit
	for _, step := range d.Steps {
		var arrived *vector.Vector
		if arrived, unfit = step.NewCast().Apply(sent, unfit); len(unfit) > 0 && d.Lossless() {
			return fmt.Errorf("the verdict is %s, but %.60q is refused", d.Verdict, textAt(step.From, sent, unfit[0].Row))
		}
		if err := checkStep(step.From, step.To, sent, arrived, unfit); err != nil {
			return err
		}
		sent = arrived
	}
	return nil
}

func checkStep(source, target types.Type, sent, arrived *vector.Vector, unfit []vector.Unfit) error {
	target.Special = target.Writable()
	holds, scratch := vector.NewParser(target), vector.New(target)
	for row := range sent.Len() {
		switch text := textAt(source, sent, row); {
		case slices.ContainsFunc(unfit, func(u vector.Unfit) bool { return u.Row == row }):
		case sent.IsNull(row) != arrived.IsNull(row):
			return fmt.Errorf("%.60q and NULL changed places", text)
		case sent.IsNull(row):
		case !sameMeaning(source, target, text, textAt(target, arrived, row)):
			return fmt.Errorf("%.60q arrived as %.60q", text, textAt(target, arrived, row))
		case holds(scratch, []byte(textAt(target, arrived, row))) != vector.Fits:
			return fmt.Errorf("%.60q passed the guards, but the target cannot hold it", text)
		}
	}
	return nil
}

func TestALandingIsWhatItsSpellingSays(t *testing.T) {
	forEachRoute(t, func(t *testing.T, r Route) {
		forEachDecision(t, r, func(d plan.Decision, _ connector.Specimen) error {
			landing := d.Target.Type
			if r.pair.Source == r.pair.Sink && landing.SameNative(d.Source.Type) {
				return nil // the source's own type, which TestParsingARenderedTypeGivesItBack covers
			}
			parsed, err := r.pair.Dialect.Parse(landing.Native)
			if err != nil {
				return err
			}
			if d.Rule.Key { // a key refuses what would compare as equal
				parsed.Unwritable |= landing.Unwritable
			}
			if !r.pair.Dialect.Capabilities().NullableInType {
				parsed.Nullable = landing.Nullable
			}
			return sameType(landing, parsed)
		})
	})
}

func sameType(want, got types.Type) error {
	if !reflect.DeepEqual(want, got) {
		return fmt.Errorf("it is %#v, and reads back as %#v", want, got)
	}
	return nil
}

// checkSpelling reads a parsed type's canonical spelling, which may leave NULL out.
func checkSpelling(dialect connector.Dialect, t types.Type) error {
	again, err := dialect.Parse(t.Native)
	if err != nil {
		return fmt.Errorf("its spelling %q: %w", t.Native, err)
	}
	return sameType(t, again.OrNull(t.Nullable))
}

func TestParsingARenderedTypeGivesItBack(t *testing.T) {
	for _, dialect := range dialects() {
		for _, specimen := range specimens(dialect) {
			parsed, err := dialect.Parse(specimen.Native)
			if err == nil {
				err = checkSpelling(dialect, parsed)
			}
			if err != nil {
				t.Errorf("%s %s, %s: %v", dialect.system, dialect.role, specimen.Native, err)
			}
		}
	}
}

func TestLetterCaseAndSpacesDoNotMatter(t *testing.T) {
	for _, dialect := range dialects() {
		for _, specimen := range dialect.Inventory() {
			if strings.ContainsAny(specimen.Native, `'"`) || specimen.Setup != "" { // labels and names are the user's text
				continue
			}
			want, _ := dialect.Parse(specimen.Native)
			spaced := " " + strings.NewReplacer("(", " ( ", ",", " , ", ")", " ) ").Replace(specimen.Native) + " "
			for _, spelling := range []string{strings.ToUpper(specimen.Native), strings.ToLower(specimen.Native), spaced} {
				if got, err := dialect.Parse(spelling); err != nil || got.String() != want.String() {
					t.Errorf("%s: %q is %s (%v), want %s", dialect.system, spelling, got, err, want)
				}
			}
		}
	}
}

func TestAPlannedTargetShowsNoDrift(t *testing.T) {
	forEachRoute(t, func(t *testing.T, r Route) {
		forEachDecision(t, r, func(d plan.Decision, _ connector.Specimen) error { return checkSecondRun(r, d) })
	})
}

// checkSecondRun plans a table, reads the target back from its spellings, and plans again.
func checkSecondRun(r Route, d plan.Decision) error {
	request := plan.Request{Pair: r.pair}
	request.Source.Name.Name, request.Source.Columns = "t", connector.Columns{d.Source}
	request.Job.Into, request.Job.Contract.VendorTypes = "t", manifest.VendorText
	if d.Rule.Key {
		request.Source.Key = []string{d.Source.Name}
	}
	first := plan.New(request)
	if err := first.Err(); err != nil {
		return err
	}
	column := first.Load.Columns[0]
	created, err := r.pair.Dialect.Parse(column.Type.Native)
	if err != nil {
		return err
	}
	request.Existing = &connector.Target{}
	request.Existing.Columns = connector.Columns{{Name: column.Name, Type: created.OrNull(column.Type.Nullable)}}
	request.Past = plan.Past{Created: true, Written: first.Written()}
	if second := plan.New(request); second.Err() != nil || len(second.Drift)+len(second.Load.Changes) > 0 {
		return errors.Join(fmt.Errorf("the second run reports %v", second.Drift), second.Err())
	}
	return nil
}

func FuzzParse(f *testing.F) {
	all := append(dialects(), namedDialect{contractDialect{}, ContractSource, "source"})
	for i, dialect := range all {
		for _, specimen := range dialect.Inventory() {
			f.Add(uint8(i), specimen.Native)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, text string) {
		dialect := all[int(which)%len(all)]
		parsed, err := parseType(dialect.system, dialect, text)
		if err != nil {
			return
		}
		if dialect.system != ContractSource {
			if err := checkSpelling(dialect, parsed); err != nil {
				t.Fatalf("%s %q: %v", dialect.system, text, err)
			}
		}
		if dialect.role == "sink" || holdsNothing(text) {
			return
		}
		for _, sink := range sinks {
			m, err := route(t, dialect.system, sink).Matrix([]string{text}, plan.Rule{VendorTypes: manifest.VendorText})
			if err != nil || !m.Entries[0].EvolutionCompatible {
				t.Fatalf("%s %q into %s: %+v, %v", dialect.system, text, sink, m.Entries, err)
			}
		}
	})
}
