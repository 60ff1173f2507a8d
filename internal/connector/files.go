package connector

import (
	"context"
	"time"

	"github.com/intact-el/intact/internal/infer"
)

// FileOptions say how files are spelled. All but Encoding are found from the file itself when they are empty.
type FileOptions struct {
	Format    string `yaml:"format"`
	Delimiter string `yaml:"delimiter"`
	// Quote is the character around fields, or "none".
	Quote    string `yaml:"quote"`
	Encoding string `yaml:"encoding"`
	// HeaderRow is the line of the column names, from 1; 0 says that there are none.
	HeaderRow *int `yaml:"header_row"`
	// KeepBlankRows reads a row of nothing but empty fields as NULLs, where it would be skipped.
	KeepBlankRows bool `yaml:"keep_blank_rows"`
	// Sheet picks one sheet of a workbook, and RecordsPath the records in JSON or XML.
	Sheet       string   `yaml:"sheet"`
	RecordsPath string   `yaml:"records_path"`
	DecimalMark string   `yaml:"decimal_mark"`
	DateFormat  string   `yaml:"date_format"`
	NullValues  []string `yaml:"null_values"`
}

// A contract whose only column has one of these names keeps each record of a file whole.
const (
	WholeJSON = "_json"
	WholeXML  = "_xml"
)

// Intake says which files an incremental load takes.
type Intake struct {
	OnChanged ChangedFile
	// MinAge leaves younger files for a later run.
	MinAge time.Duration
}

// ChangedFile is what a load does with a file that was loaded before, with other content or at another path.
type ChangedFile string

const (
	StopAtChanged ChangedFile = "stop"
	SkipChanged   ChangedFile = "skip"
	ReloadChanged ChangedFile = "reload"
)

func (ChangedFile) Choices() []string {
	return []string{string(StopAtChanged), string(SkipChanged), string(ReloadChanged)}
}

// PipeLocation is the Table.Location of every pipe, whatever its name.
const PipeLocation = "pipe"

// FileSink is a sink whose tables are files. A refresh writes them anew, whatever columns they had.
// Of the row operations it applies Alter, Insert and TopUp, to all of a staging table's rows.
type FileSink interface {
	Sink
	// Place precedes every other call about a target. InParts asks for a folder of files.
	Place(name TableName, inParts bool) error
	// CheckApart refuses a target that is among the files of a source's Table.Location, or holds them.
	CheckApart(name TableName, location string) error
}

// Inferrer is a source whose types come from its values.
type Inferrer interface {
	Source
	// Infer reads the values of a table, all of them if they have an end, and returns what they show.
	Infer(ctx context.Context, table TableName) (Inference, error)
}

// Inference is a table's types, with the evidence for them.
type Inference struct {
	// Layout says how the source was read: "CSV, separated by semicolons, header on line 3".
	Layout  string
	Rows    int64
	Columns Columns
	// Evidence has an entry for each of Columns. It is empty where the source states its types.
	Evidence []infer.Evidence
}
