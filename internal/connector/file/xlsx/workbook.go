package xlsx

import (
	"archive/zip"
	"bufio"
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/intact-el/intact/internal/connector/file/format"
	"github.com/intact-el/intact/internal/connector/file/markup"
	"github.com/intact-el/intact/internal/connector/file/store"
	"github.com/intact-el/intact/internal/fault"
)

const (
	// A part of more than smallPart may unpack to maxExpansion times its size. Real sheets stay below 50.
	smallPart    = 32 << 20
	maxExpansion = 200
	packedBytes  = 1 << 20
	saveAgain    = "Open it in a spreadsheet program, and save it again as .xlsx."
)

// workbook is an open file, and what its index says.
type workbook struct {
	io.Closer
	path string
	size int64
	// parts are by their names in lower case.
	parts  map[string]*zip.File
	sheets []sheet
	// These name parts, and are empty where there is none.
	sharedStrings, styles string
	from1904              bool
}

type sheet struct {
	name, part string
	size       int64
}

func openWorkbook(ctx context.Context, file store.File) (*workbook, error) {
	if file.Compressed() {
		return nil, fault.Refuse("%s is a workbook inside another archive", file.Path).Fix("Decompress it first.")
	}
	content, err := file.Open(ctx)
	if err != nil {
		return nil, err
	}
	book := &workbook{Closer: content, path: file.Path, size: file.Size, parts: map[string]*zip.File{}}
	if err = book.readArchive(content); err == nil {
		err = book.readIndex()
	}
	if err != nil {
		return nil, errors.Join(err, content.Close())
	}
	return book, nil
}

func (b *workbook) readArchive(content io.ReaderAt) error {
	archive, err := zip.NewReader(content, b.size)
	if err != nil {
		const compoundFile = "\xd0\xcf\x11\xe0"
		if head, _ := io.ReadAll(io.NewSectionReader(content, 0, 4)); bytes.Equal(head, []byte(compoundFile)) {
			return fault.Refuse("%s has a password, or is in the old .xls format", b.path).Fix("Save it as .xlsx, without a password.")
		}
		return fault.Fail("%s is cut off, or is no workbook (%w)", b.path, err).Fix("Copy or export it again. If it is text, name its format with --file-format (format).")
	}
	// Each read of an object in a bucket is a request.
	archive.RegisterDecompressor(zip.Deflate, func(packed io.Reader) io.ReadCloser {
		return flate.NewReader(bufio.NewReaderSize(packed, int(min(b.size, packedBytes))))
	})
	for _, part := range archive.File {
		b.parts[partName(part.Name)] = part
	}
	return nil
}

func partName(name string) string {
	return strings.ToLower(path.Clean("/" + strings.ReplaceAll(name, `\`, "/")))
}

// relationship points from one part to another.
type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

// relationships returns those of a part, with the last word of each type and the part of each target.
func (b *workbook) relationships(of string) ([]relationship, error) {
	var list struct {
		All []relationship `xml:"Relationship"`
	}
	folder, base := path.Split(of)
	err := b.decode(folder+"_rels/"+base+".rels", &list)
	for i, r := range list.All {
		if !strings.HasPrefix(r.Target, "/") {
			r.Target = folder + r.Target
		}
		list.All[i] = relationship{r.ID, path.Base(r.Type), partName(r.Target)}
	}
	return list.All, err
}

func (b *workbook) readIndex() error {
	roots, err := b.relationships("/")
	if err != nil {
		return err
	}
	main := "/xl/workbook.xml"
	for _, r := range roots {
		if r.Type == "officeDocument" {
			main = r.Target
		}
	}
	var index struct {
		Properties struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []struct {
			Name string `xml:"name,attr"`
			ID   string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	if err := b.decode(main, &index); err != nil {
		return err
	}
	related, err := b.relationships(main)
	if err != nil {
		return err
	}
	byID := map[string]relationship{}
	for _, r := range related {
		if byID[r.ID] = r; r.Type == "sharedStrings" {
			b.sharedStrings = r.Target
		} else if r.Type == "styles" {
			b.styles = r.Target
		}
	}
	b.from1904 = index.Properties.From1904
	for _, s := range index.Sheets {
		switch r, known := byID[s.ID]; {
		case known && r.Type != "worksheet", s.ID == "": // a chart or a macro
		case b.parts[r.Target] == nil:
			return b.damaged("the sheet %q is missing", s.Name)
		default:
			b.sheets = append(b.sheets, sheet{string(unescape([]byte(s.Name))), r.Target, int64(b.parts[r.Target].UncompressedSize64)})
		}
	}
	return nil
}

func (b *workbook) damaged(what string, args ...any) error {
	return fault.Fail("%s is damaged, or is no workbook: %s", b.path, fmt.Sprintf(what, args...)).Fix(saveAgain)
}

// part is an open part of a workbook.
type part struct {
	*markup.Decoder
	io.Closer
}

func (b *workbook) open(name string) (part, error) {
	entry := b.parts[name]
	if entry == nil {
		return part{}, b.damaged("%s is missing", name)
	}
	// The zip reader fails at the first byte past the size that an entry states.
	if size := entry.UncompressedSize64; size > smallPart && size/maxExpansion > min(entry.CompressedSize64, uint64(b.size)) {
		return part{}, fault.Refuse("%s: %s unpacks to more than the limit of %d times its size", b.path, entry.Name, maxExpansion).Fix("Save the sheet as CSV.")
	}
	text, err := entry.Open()
	if err != nil {
		return part{}, b.damaged("%s: %v", name, err)
	}
	return part{markup.NewDecoder(format.NewWindow(b.path+": "+name[1:], format.SkipMark(text), format.Encoding{}), saveAgain), text}, nil
}

// decode reads a part that is small enough to be one record.
func (b *workbook) decode(name string, into any) error {
	p, err := b.open(name)
	if err != nil {
		return err
	}
	defer p.Close()
	if err = xml.NewTokenDecoder(p).Decode(into); err == nil {
		if _, err = p.seek(); errors.Is(err, io.EOF) { // only its end shows a wrong checksum
			return nil
		}
	}
	if _, explained := errors.AsType[*fault.Error](err); !explained {
		return b.damaged("%s: %v", name, err)
	}
	return err
}

// seek reads up to the start of the next element that has one of some names, or returns io.EOF.
func (p part) seek(names ...string) (xml.StartElement, error) {
	for {
		if err := p.Release(p.End()); err != nil {
			return xml.StartElement{}, err
		}
		token, err := p.Token()
		if err != nil {
			return xml.StartElement{}, err
		}
		if start, ok := token.(xml.StartElement); ok && slices.Contains(names, start.Name.Local) {
			return start, nil
		}
	}
}

func (b *workbook) hasValues(s sheet) (bool, error) {
	p, err := b.open(s.part)
	if err != nil {
		return false, err
	}
	defer p.Close()
	for {
		if _, err = p.seek("v", "is", "f"); errors.Is(err, io.EOF) {
			return false, nil
		}
		if err != nil || len(p.Open) > 1 && p.Open[len(p.Open)-2].Name.Local == "c" {
			return true, err
		}
	}
}

func attribute(start xml.StartElement, name string) string {
	for _, a := range start.Attr {
		if a.Name.Local == name && a.Name.Space == "" {
			return a.Value
		}
	}
	return ""
}
