package plan

import (
	"errors"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/types"
	"github.com/intact-el/intact/internal/vector"
)

// OffsetColumnPrefix starts the name of the column that keeps a timestamp's offset.
const OffsetColumnPrefix = connector.OwnPrefix + "tz_offset_minutes__"

func (d *Decision) applyFidelity(fidelity manifest.Fidelity) error {
	switch t := d.value; {
	case t.Kind == types.Bytes && fidelity.BinaryEncoding == manifest.BinaryHex:
		d.encode(vector.Hex(t))
	case t.Kind == types.Bytes && fidelity.BinaryEncoding == manifest.BinaryBase64:
		d.encode(vector.Base64(t))
	case t.Kind == types.Time && fidelity.TimeEncoding == manifest.TimeSeconds:
		d.encode(vector.SecondsSinceMidnight(t))
	case t.Kind == types.Timestamp && t.Zone == types.WallClock:
		return d.applyNaive(fidelity.Temporal.Naive)
	case t.Kind == types.Timestamp:
		return d.applyOffset(fidelity.Temporal.Offset)
	}
	return nil
}

func (d *Decision) applyNaive(choice manifest.NaiveTimestamp) error {
	switch choice.Mode {
	case manifest.NaiveText:
		d.cast(d.value.AsText())
	case manifest.NaiveInstant:
		if choice.Timezone.Location == nil {
			return errors.New("naive_timestamp mode utc_instant needs a timezone beside it, such as timezone: Europe/Berlin")
		}
		d.encode(vector.InZone(d.value, choice.Timezone.Location))
	}
	return nil
}

func (d *Decision) applyOffset(choice manifest.OffsetTimestamp) error {
	instant := d.value
	instant.Origin, instant.Zone, instant.Location = types.Origin{}, types.Instant, ""
	switch choice.Mode {
	case manifest.OffsetText:
		d.cast(d.value.AsText())
	case manifest.OffsetFixedZone:
		if choice.Timezone.Location == nil {
			return errors.New("offset_timestamp mode fixed_timezone needs a timezone beside it, such as timezone: Europe/Berlin")
		}
		instant.Location = choice.Timezone.Location.String()
		d.notes = append(d.notes, "the same instant, shown in "+instant.Location+" where the sink keeps a zone")
		d.cast(instant)
	case manifest.OffsetInstant, manifest.OffsetPreserve:
		if d.value.Zone == types.Offset {
			d.cast(instant)
		}
	}
	return nil
}

// OffsetColumn returns the decision for the column that preserve_offset adds beside d, if it does.
func (d Decision) OffsetColumn(pair Pair) (Decision, bool) {
	t := d.Source.Type
	if t.Kind != types.Timestamp || t.Zone == types.WallClock || d.Rule.fidelity().Temporal.Offset.Mode != manifest.OffsetPreserve {
		return Decision{}, false
	}
	rule := Rule{Contract: manifest.ColumnContract{OnUnfit: d.Rule.Contract.OnUnfit}, Enforcement: d.Rule.Enforcement, Formula: d.Rule.Formula}
	offset := Decision{Source: d.Source, Target: connector.Column{Name: OffsetColumnPrefix + d.Target.Name}, Rule: rule, value: t}
	offset.encode(vector.OffsetMinutes(t))
	var err error
	if offset.landing, err = offset.land(pair, departure{}); err != nil {
		return offset.refused(err.Error()), true
	}
	return offset.Into(offset.landing), true
}
