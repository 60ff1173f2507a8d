package manifest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/suggest"
)

// Choice is a key with a fixed set of values. Left empty, it takes the first.
type Choice interface {
	Choices() []string
}

// CheckChoice says what is wrong with a value for a key of type choice.
func CheckChoice(choice Choice, value string) error {
	valid := choice.Choices()
	if slices.Contains(valid, value) {
		return nil
	}
	return fmt.Errorf("%q is not one of %s%s", value, strings.Join(valid, ", "), suggest.Hint(value, valid))
}

func names[T ~string](values ...T) []string {
	all := make([]string, len(values))
	for i, value := range values {
		all[i] = string(value)
	}
	return all
}

// Strategy is how staged rows reach the target.
type Strategy string

const (
	FullRefresh      Strategy = "full_refresh"
	Append           Strategy = "incremental_append"
	Merge            Strategy = "incremental_merge"
	Replace          Strategy = "replace"
	PartitionReplace Strategy = "partition_replace"
	SnapshotDiff     Strategy = "snapshot_diff"
	Reconciliation   Strategy = "snapshot_reconciliation"
	SCD2             Strategy = "scd2"
	Backfill         Strategy = "backfill"
)

func (Strategy) Choices() []string {
	return names(FullRefresh, Append, Merge, Replace, PartitionReplace, SnapshotDiff, Reconciliation, SCD2, Backfill)
}

// InnerStrategy is how a backfill's chunks reach the target.
type InnerStrategy Strategy

func (InnerStrategy) Choices() []string { return names(PartitionReplace, Replace, Merge, Append) }

// DeletePolicy is what happens to a target's row when its source row is deleted.
type DeletePolicy string

const (
	HardDelete   DeletePolicy = "hard_delete"
	SoftDelete   DeletePolicy = "soft_delete"
	IgnoreDelete DeletePolicy = "ignore"
)

func (DeletePolicy) Choices() []string { return names(HardDelete, SoftDelete, IgnoreDelete) }

// MergePolicy is how a sink without transactions changes some of a table's rows.
type MergePolicy string

const (
	DeleteInsert MergePolicy = "delete_insert"
	ShadowSwap   MergePolicy = "shadow_swap"
)

func (MergePolicy) Choices() []string { return names(DeleteInsert, ShadowSwap) }

// Enforcement is what a table does with a row that does not fit.
type Enforcement string

const (
	Strict     Enforcement = "strict"
	Coerce     Enforcement = "coerce"
	Quarantine Enforcement = "quarantine"
)

func (Enforcement) Choices() []string { return names(Strict, Coerce, Quarantine) }

// UnfitPolicy is what a column does with a value that does not fit.
type UnfitPolicy string

const (
	UnfitStop UnfitPolicy = "stop"
	UnfitNull UnfitPolicy = "null"
)

func (UnfitPolicy) Choices() []string { return names(UnfitStop, UnfitNull) }

// VendorPolicy is what happens to types that only their own system has.
type VendorPolicy string

const (
	VendorStop VendorPolicy = "stop"
	VendorText VendorPolicy = "text"
)

func (VendorPolicy) Choices() []string { return names(VendorStop, VendorText) }

// ViewPolicy is what happens when a publish would bypass materialized views.
type ViewPolicy string

const (
	ViewsStop   ViewPolicy = "stop"
	ViewsBypass ViewPolicy = "bypass"
)

func (ViewPolicy) Choices() []string { return names(ViewsStop, ViewsBypass) }

// EvolutionMode is which changes an existing target takes.
type EvolutionMode string

const (
	EvolveWidening EvolutionMode = "widening"
	EvolveAdditive EvolutionMode = "additive"
	EvolveStrict   EvolutionMode = "strict"
)

func (EvolutionMode) Choices() []string { return names(EvolveWidening, EvolveAdditive, EvolveStrict) }

// TypeChangePolicy is what happens when a column's type changes incompatibly.
type TypeChangePolicy string

const (
	TypeChangeFail      TypeChangePolicy = "fail"
	TypeChangeNewColumn TypeChangePolicy = "new_column"
)

func (TypeChangePolicy) Choices() []string { return names(TypeChangeFail, TypeChangeNewColumn) }

// DroppedColumnPolicy is what happens when a column is no longer loaded.
type DroppedColumnPolicy string

const (
	DroppedFail DroppedColumnPolicy = "fail"
	DroppedKeep DroppedColumnPolicy = "keep"
)

func (DroppedColumnPolicy) Choices() []string { return names(DroppedFail, DroppedKeep) }

// BinaryEncoding is the form in which bytes land.
type BinaryEncoding string

const (
	BinaryRaw    BinaryEncoding = "raw"
	BinaryHex    BinaryEncoding = "hex"
	BinaryBase64 BinaryEncoding = "base64"
)

func (BinaryEncoding) Choices() []string { return names(BinaryRaw, BinaryHex, BinaryBase64) }

// TimeEncoding is the form in which times land. Text yields to a sink's own time type.
type TimeEncoding string

const (
	TimeText    TimeEncoding = "text"
	TimeSeconds TimeEncoding = "seconds_since_midnight"
)

func (TimeEncoding) Choices() []string { return names(TimeText, TimeSeconds) }

// NaiveMode is what a timestamp without a zone is taken to mean.
type NaiveMode string

const (
	NaiveWallClock NaiveMode = "wall_clock"
	NaiveInstant   NaiveMode = "utc_instant"
	NaiveText      NaiveMode = "text"
)

func (NaiveMode) Choices() []string { return names(NaiveWallClock, NaiveInstant, NaiveText) }

// OffsetMode is what is kept of a timestamp with a zone.
type OffsetMode string

const (
	OffsetInstant   OffsetMode = "utc_instant"
	OffsetFixedZone OffsetMode = "fixed_timezone"
	OffsetPreserve  OffsetMode = "preserve_offset"
	OffsetText      OffsetMode = "preserve_text"
)

func (OffsetMode) Choices() []string {
	return names(OffsetInstant, OffsetFixedZone, OffsetPreserve, OffsetText)
}

// TransferEncoding is how a text wire spells timestamps.
type TransferEncoding string

func (TransferEncoding) Choices() []string { return []string{"auto", "text", "epoch"} }
