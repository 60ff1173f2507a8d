package manifest

import "cmp"

// Fidelity chooses among the ways in which bytes, times and timestamps can arrive.
type Fidelity struct {
	BinaryEncoding BinaryEncoding `yaml:"binary_encoding"`
	TimeEncoding   TimeEncoding   `yaml:"time_encoding"`
	Temporal       Temporal       `yaml:"temporal"`
}

// Temporal holds the choices for timestamps without a zone, and with one.
type Temporal struct {
	Naive  NaiveTimestamp  `yaml:"naive_timestamp"`
	Offset OffsetTimestamp `yaml:"offset_timestamp"`
}

// NaiveTimestamp is the choice for wall clocks.
type NaiveTimestamp struct {
	Mode             NaiveMode        `yaml:"mode"`
	Timezone         Timezone         `yaml:"timezone"`
	TransferEncoding TransferEncoding `yaml:"transfer_encoding"`
}

// OffsetTimestamp is the choice for instants.
type OffsetTimestamp struct {
	Mode     OffsetMode `yaml:"mode"`
	Timezone Timezone   `yaml:"timezone"`
}

// Over returns base with every choice that f makes.
func (f Fidelity) Over(base Fidelity) Fidelity {
	naive, offset := f.Temporal.Naive, f.Temporal.Offset
	baseNaive, baseOffset := base.Temporal.Naive, base.Temporal.Offset
	return Fidelity{
		BinaryEncoding: cmp.Or(f.BinaryEncoding, base.BinaryEncoding),
		TimeEncoding:   cmp.Or(f.TimeEncoding, base.TimeEncoding),
		Temporal: Temporal{
			Naive: NaiveTimestamp{
				Mode:             cmp.Or(naive.Mode, baseNaive.Mode),
				Timezone:         cmp.Or(naive.Timezone, baseNaive.Timezone),
				TransferEncoding: cmp.Or(naive.TransferEncoding, baseNaive.TransferEncoding),
			},
			Offset: OffsetTimestamp{Mode: cmp.Or(offset.Mode, baseOffset.Mode), Timezone: cmp.Or(offset.Timezone, baseOffset.Timezone)},
		},
	}
}
