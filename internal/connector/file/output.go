package file

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/sink"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/suggest"
)

func openSink(ctx context.Context, config connector.Config) (connector.Sink, error) {
	return newSink(ctx, config)
}

func openTargets(ctx context.Context, config connector.Config) (connector.Source, error) {
	s, err := newSink(ctx, config)
	return sink.Targets{Sink: s}, err
}

func newSink(ctx context.Context, config connector.Config) (*sink.Sink, error) {
	destination, err := openDestination(ctx, config)
	if err != nil {
		return nil, err
	}
	chosen := sink.Config{Destination: destination, Options: config.Files}
	if err := errors.Join(chooseOutput(&chosen), checkOutputOptions(config.Files)); err != nil {
		return nil, errors.Join(err, destination.Folder.Close())
	}
	return sink.New(chosen), nil
}

func outputNamed(name string) (format.Output, bool) {
	for _, out := range outputs() {
		if slices.Contains(out.Names, name) {
			return out, true
		}
	}
	return format.Output{}, false
}

// chooseOutput settles the format and the compression, by the option format or else by the destination's extensions.
func chooseOutput(c *sink.Config) error {
	var all []string
	for _, out := range outputs() {
		all = append(all, out.Names[0])
	}
	_, extension, compression := store.SplitName("table" + c.Name)
	_, stated, statedCompression := store.SplitName("table." + strings.ToLower(c.Options.Format))
	stated, extension = strings.TrimPrefix(stated, "."), strings.TrimPrefix(extension, ".")
	implied, implies := outputNamed(extension)
	if stated == "" && (extension == "" || extension == "txt" || extension == "dat" || c.Stream && !implies) {
		stated = all[0]
	}
	name, path := cmp.Or(stated, extension), c.Folder.Path(c.Name)
	out, known := outputNamed(name)
	namesFiles := !c.Stream && (c.Name == "" || strings.Contains(c.Name, "*") && !strings.Contains(c.Name, "."))
	switch {
	case !known:
		return fault.Refuse("intact writes no format %q%s", name, suggest.Hint(name, all)).
			Fix("Name one with the file's extension or with --sink-format (format): %s. End a folder's name with a slash, and start a database's with sqlite:.", strings.Join(all, ", "))
	// Either extension is often given to CSV and TSV, and to JSON and JSON Lines, which share a wire.
	case implies && implied.Names[0] != cmp.Or(out.Within, out.Names[0]) && implied.Dialect.Capabilities().Wire != out.Dialect.Capabilities().Wire,
		statedCompression != "" && statedCompression != compression && !namesFiles && !c.Stream:
		return fault.Refuse("the format is %s, but the extension of %s names another", c.Options.Format, path).Fix("Change the extension, or --sink-format (format).")
	case out.Packed && compression+statedCompression != "":
		return fault.Refuse("%s is compressed already", name).Fix("Leave out %s.", cmp.Or(compression, statedCompression))
	case strings.Count(c.Name, "*") > 1:
		return fault.Refuse("%s has more than one *, which stands for a table's name", path)
	}
	c.Output, c.Compression = out, cmp.Or(statedCompression, compression)
	c.Extension = "." + cmp.Or(extension, out.Within, name) + c.Compression
	c.Reader, _ = formatNamed(cmp.Or(out.Within, out.Names[0]))
	return nil
}

// checkOutputOptions refuses the options that only say how to read.
func checkOutputOptions(o connector.FileOptions) error {
	if o.Quote+o.Encoding+o.Sheet+o.RecordsPath+o.DecimalMark+o.DateFormat != "" || o.HeaderRow != nil || o.NullValues != nil || o.KeepBlankRows {
		return fault.Refuse("a file is written in UTF-8 with a header, and takes only the options format and delimiter").Fix("Remove the others.")
	}
	return nil
}
