package plan

import (
	"errors"
	"fmt"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/suggest"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// Decide settles one column for a new target. A physical override wins over a contract, which
// wins over the source's metadata or samples. What cannot land has the verdict Unsupported;
// a vendor type that only lacks a policy still has the target that it would get.
func Decide(pair Pair, column connector.Column, rule Rule) Decision {
	d := Decision{
		Source: column, Read: column.Type, Target: connector.Column{Name: column.Name},
		Category: AutoInferred, Rule: rule, value: column.Type,
	}
	if f := rule.Formula; f != nil && f.Err != nil {
		return d.refused(f.Err.Error())
	} else if f != nil {
		d.notes = append(d.notes, f.Note())
	}
	departure := pair.departure(column.Type)
	if departure.Vendor != nil || departure.Ordinary {
		d.Source.Type.Vendor = departure.Vendor
	}
	if column.Inferred {
		d.notes = append(d.notes, "inferred from samples, and checked on every value")
	}
	if err := d.applyFidelity(rule.fidelity()); err != nil {
		return d.refused(err.Error())
	}
	if contract := rule.Contract.Type; contract.Stated() && !column.Type.Whole {
		d.Category, d.chosen = LogicalContract, true
		d.cast(contract.Type.OrNull(d.value.Nullable))
	}
	if rule.Contract.Nullable != nil {
		d.Category = LogicalContract
	}
	if d.NullsUnfit() && !rule.allowsNull() {
		return d.refused("on_unfit: null needs a column that may be NULL, which a key or nullable: false forbids")
	}
	var err error
	if d.landing, err = d.land(pair, departure); err != nil {
		return d.refused(err.Error())
	}
	if vendor := d.Source.Type.Vendor; vendor != nil && !d.value.SameNative(d.landing) {
		d.notes = append(d.notes, vendor.Class+" as "+vendor.Form)
		if !d.chosen && rule.VendorTypes != manifest.VendorText {
			if !departure.NoDefault {
				d = d.Into(d.landing)
			}
			return d.refused(describeVendor(vendor, pair))
		}
		if !d.chosen {
			d.Category = LogicalContract
		}
	}
	if d = d.Into(d.landing); d.Verdict == types.Unsupported {
		d.Category = RequiresPolicy
	}
	return d
}

func describeVendor(vendor *types.Vendor, pair Pair) string {
	reason := fmt.Sprintf("%s has no exact counterpart in %s; vendor_types: text lands it as %s", vendor.Class, pair.Sink, vendor.Form)
	if vendor.Workaround != "" {
		reason += ", or a query can select " + vendor.Workaround
	}
	return reason
}

func (r Rule) fidelity() manifest.Fidelity {
	return r.Contract.Over(r.Contract.TypeFidelity.Over(r.Fidelity))
}

func (r Rule) allowsNull() bool {
	return !r.Key && (r.Contract.Nullable == nil || *r.Contract.Nullable)
}

// land returns the column type that a new target gets.
func (d *Decision) land(pair Pair, departure departure) (types.Type, error) {
	rule := d.Rule
	nullable := rule.allowsNull() && (d.value.Nullable || d.NullsUnfit() || rule.Contract.Nullable != nil)
	if rule.TargetType != "" {
		d.Category, d.chosen = PhysicalOverride, true
		landing, err := pair.Dialect.Parse(rule.TargetType)
		switch {
		case err != nil:
			return landing, fmt.Errorf("target_type: %w", suggest.ForType(err))
		case !pair.Dialect.Capabilities().NullableInType:
			landing.Nullable = nullable
		case d.NullsUnfit() && !landing.Nullable:
			return landing, errors.New("on_unfit: null needs a target_type that holds NULL")
		}
		return landing, nil
	}
	// Only the dialect knows which text a key can be.
	if departure.Native != nil && !d.chosen && (!rule.Key || d.value.Kind != types.Text) {
		landing, err := pair.Dialect.Parse(departure.Native(d.value))
		d.Target.Listed = departure.Listed
		return landing.OrNull(nullable), err
	}
	wanted := d.value
	if pair.Source != pair.Sink {
		if wanted.Origin = (types.Origin{}); wanted.Flag {
			wanted = types.NewBool()
		}
	}
	return pair.Dialect.Land(wanted.OrNull(nullable), rule.Key)
}

func (d *Decision) cast(to types.Type) {
	d.add(Step{From: d.value, To: to}, to.After(d.value))
}

func (d *Decision) encode(encoding vector.Encoding) {
	d.add(Step{From: d.value, To: encoding.To, Encoding: &encoding}, encoding.To)
}

func (d *Decision) add(step Step, result types.Type) {
	d.Steps = append(d.Steps, step)
	d.value, d.preface, d.chosen, d.Category = result, len(d.Steps), true, LogicalContract
}
