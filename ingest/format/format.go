// Package format reads plain files as records of untyped cells: delimited and
// fixed-width text, JSON, XML, Parquet, Avro and Excel workbooks.
//
// A format is a [Reader], and a case in open. It knows no column's type: even a typed file's values are spelled out as text,
// so that all pass through the same checks in convert. A [File] reads its bytes once, and hands each record to the layouts that take it.
//
// A fault in the file comes back as a *catalog.Problem, and one that spoils only
// a record as a *BadRecord. Any other error is the machine's.
package format

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"iter"
	"path"
	"regexp"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"dossier/catalog"
	"dossier/ingest/unwrap"
	"dossier/model"
	"dossier/model/value"
)

// BadRecord is a record that cannot be split into its fields. Reading can go on after it.
type BadRecord struct {
	*catalog.Problem
	Text []byte
}

func (b *BadRecord) Unwrap() error { return b.Problem }

// Cell is one value as the file has it. Empty text is null.
type Cell struct {
	Text []byte
	// JSON is the value as JSON, where the format knows more about it than its text.
	JSON []byte
	// Exact is set for a number that a program wrote, which no locale applies to.
	Exact bool
	// AnyZone is set for a time that is UTC to some writers and zoneless to others.
	AnyZone bool

	// These are for a workbook. Formatted says that Text is a number as its format pads it, such as 01109-1234, and JSON the number itself.
	// Cut says that the number has more digits than Excel keeps, and Merged that the value is that of a cell above.
	Formatted, Cut, Merged bool
	// Unreadable says that Text is not a value, but why there is none. That is a fault only if the field is used, since
	// a record may have fields for more covers than it counts, or several fields in one place.
	Unreadable bool
}

func textCell(text string) Cell { return Cell{Text: []byte(text), JSON: value.AppendString(nil, text)} }

func exactCell(text []byte) Cell { return Cell{Text: text, JSON: text, Exact: true} }

// Below gives the value at a path inside a cell of nested JSON.
func (c Cell) Below(path []string) Cell {
	if len(path) == 0 {
		return c
	}
	var compact jsontext.Value = bytes.Clone(c.JSON)
	if compact.Compact() != nil {
		return Cell{}
	}
	switch found := value.Find(compact, path); {
	case found == nil || string(found) == "null":
		return Cell{}
	case found[0] == '"':
		return Cell{Text: value.TextOf(found), JSON: found}
	default:
		return exactCell(found)
	}
}

// filled reports whether the cell has more than spaces, or the byte 1A with which old systems end a file.
func (c Cell) filled() bool { return isFilled(c.Text) }

func isFilled(text []byte) bool {
	text = bytes.TrimSpace(text)
	return len(text) > 1 || (len(text) == 1 && text[0] != 0x1A)
}

// firstFilled returns the position of the first cell that is filled, or -1. It runs for each record, and so copies no cell.
func firstFilled(cells []Cell) int {
	for i := range cells {
		if isFilled(cells[i].Text) {
			return i
		}
	}
	return -1
}

// Reader yields a file's records.
type Reader interface {
	// Header describes the fields seen so far.
	Header() *Header
	// Next returns a record, which lasts until the next call, and the line that
	// it starts on (in Parquet, its number). It returns io.EOF at the end.
	Next() (cells []Cell, line int64, err error)
}

// Header names a file's fields.
type Header struct {
	Names []string
	Line  int64
	// Grows says that each record names its own fields, so Names gets longer as new ones appear.
	Grows bool
	// Filled lists, in order, the only fields that may have a value in the record in hand. It is nil where any may.
	// A file can name thousands of fields and fill two in each record, so work for each record must follow this and not Names.
	Filled []int
	// CommaLocale says that the file looks as if it came from where 1.234 is a thousand and more.
	CommaLocale bool
	// Stated is what header and trailer records say of the file. It is complete at the file's end.
	Stated []Statement
	// Records counts the file's records so far, whichever layouts have taken them.
	Records int64
	// Typed says that a person may have written the file, and Commas that commas separate its fields.
	Typed, Commas bool
	// Subtotal says that the record in hand has a formula that adds up rows.
	Subtotal bool
	// Sheet is that of the record in hand. Unread describes the workbook's sheets that have the same columns, and that no layout has chosen.
	Sheet  string
	Unread []string
	// Path, if set, says where the record in hand lies in the tree, as in policies[3].covers[1].
	Path func() string
}

// Values yields the cells of the record in hand that may have a value, with their fields.
func (h *Header) Values(cells []Cell) iter.Seq2[int, Cell] {
	// With only one function to return, the compiler inlines it, and a loop over it allocates nothing.
	return func(yield func(int, Cell) bool) {
		count, isSparse := len(cells), h.Filled != nil && cells != nil
		if isSparse {
			count = len(h.Filled)
		}
		for field := range count {
			if isSparse {
				field = h.Filled[field]
			}
			if !yield(field, cells[field]) {
				return
			}
		}
	}
}

// Options are one layout: what is known about a file before it is read, and which records are wanted of it.
type Options struct {
	Format  model.Format
	Records model.Records
	// Expected are the folded names that the table reads. They tell the header from a title, and one delimiter from another, and are the paths
	// that are read of a tree. Without any, the first full row is the header.
	Expected map[string]bool
	Limits   catalog.Limits
	// AsReleased reads a file that the first release has accepted as that did, without what has been learnt about exports since.
	AsReleased bool
}

// Open is OpenShared for one layout.
func Open(m *unwrap.Member, o Options) (Reader, error) {
	f, err := OpenShared(m, []Options{o})
	return onlyLayout{f}, err
}

// open picks the file's reader: by content where that is certain, then by its format and name.
func (f *File) open(m *unwrap.Member, layouts []Options) error {
	o := joined(layouts)
	magic, _ := m.Peek(8) // a read error comes back at the next read
	extension := path.Ext(model.Unpacked(m.Name))
	switch {
	case o.Format.RecordPrefix != "": // its first bytes may be anything
	case bytes.HasPrefix(magic, []byte("PAR1\x15")) || (extension == ".parquet" && o.Format.Preprocess == ""):
		return f.share(layouts)(openParquet(m, o.Limits))
	case bytes.HasPrefix(magic, []byte("Obj\x01")):
		return f.share(layouts)(openAvro(m, o.Limits))
	case bytes.HasPrefix(magic, []byte("PK\x03\x04")):
		return f.openWorkbook(m, layouts)
	case bytes.HasPrefix(magic, []byte("\xD0\xCF\x11\xE0")):
		return problem(0, "this is an old Excel workbook, or one with a password; save it as .xlsx without one")
	case slices.ContainsFunc(otherPackings, func(start string) bool { return bytes.HasPrefix(magic, []byte(start)) }):
		return problem(0, "the file is packed with bzip2, xz, 7z or RAR; use gzip, zstd, zip or tar")
	}
	charset, err := o.Format.Charset()
	if err != nil {
		return err
	}
	if o.Format.HasBinaryRecords() {
		f.openFixed(binaryRecords(m, o.Format), charset.NewDecoder(), layouts, nil)
		return nil
	}
	text, start := decode(m, o.Format)
	isJSON := jsonStart.Match(start) && (extension != ".csv" || o.Format.Preprocess != "")
	isJSON = isJSON || extension == ".ndjson" || extension == ".jsonl" || (extension == ".json" && o.Format.Preprocess == "")
	isTree := slices.ContainsFunc(layouts, func(o Options) bool { return o.Records.Each != "" })
	switch {
	case o.Format.Fields != nil:
		f.openFixed(linesOf(text, layouts), nil, layouts, start)
		return nil
	case isJSON && isTree:
		f.openTree(newJSONWalker, text, layouts)
		return nil
	case isJSON:
		return f.share(layouts)(newJSON(text, start, o.Limits), nil)
	case bytes.HasPrefix(start, []byte("<")) && (isTree || (!o.AsReleased && (extension == ".xml" || bytes.HasPrefix(start, []byte("<?xml"))))):
		if slices.ContainsFunc(layouts, func(o Options) bool { return o.Records.Each == "" }) {
			return problem(0, "this is XML; give the table `each`, the path of the elements that are its rows, such as Book.Policy")
		}
		f.openTree(newXMLWalker, text, layouts)
		return nil
	case isTree:
		return problem(0, "the table has `each`, and this is neither JSON nor XML; send the right file, or remove `each`")
	}
	return f.openDelimited(text, layouts)
}

// decode gives a file's text as UTF-8, and its start without the spaces before it. The format's encoding must be a known one.
func decode(m *unwrap.Member, f model.Format) (text *bufio.Reader, start []byte) {
	charset, _ := f.Charset()
	// An XML file names its own encoding, unless a byte order mark or the model does.
	raw, _ := m.Peek(128)
	if declared := xmlEncoding.FindSubmatch(raw); declared != nil && f.Encoding == "" && !bytes.HasPrefix(bytes.ToLower(declared[1]), []byte("utf")) {
		if own, err := (model.Format{Encoding: string(declared[1])}).Charset(); err == nil {
			charset = own
		}
	}
	decoder := unicode.BOMOverride(charset.NewDecoder())
	if f.IsEBCDIC() {
		decoder = transform.Chain(decoder, runes.Map(func(r rune) rune { return cmp.Or(mainframeLineEnds[r], r) }))
	}
	text = bufio.NewReaderSize(transform.NewReader(m, decoder), 4<<10)
	start, _ = text.Peek(text.Size())
	return text, bytes.TrimSpace(start)
}

var (
	xmlEncoding       = regexp.MustCompile(`^<\?xml[^>]*encoding=["']([\w-]+)`)
	xmlStart          = regexp.MustCompile(`^<[?!]|^<[\pL_][^<>]*>\s*<`)
	otherPackings     = []string{"BZh91AY&", "\xFD7zXZ\x00", "7z\xBC\xAF", "Rar!\x1A"}
	mainframeLineEnds = map[rune]rune{'\u0085': '\n'}
	jsonStart         = regexp.MustCompile(`^(\{|\[\s*[{\]])`)
)

func problem(line int64, format string, args ...any) *catalog.Problem {
	return &catalog.Problem{Line: line, Reason: fmt.Sprintf(format, args...)}
}

func tooManyColumns(line int64, limits catalog.Limits) *catalog.Problem {
	return problem(line, "there are more than %d columns; send fewer, or raise --max-columns", limits.Columns)
}

func lineTooLong(line int64, limits catalog.Limits) *catalog.Problem {
	return problem(line, "the row is longer than %s; look for a missing line end or closing quote, or raise --max-line-size",
		humanize.IBytes(uint64(limits.LineBytes)))
}

// asFileFault is deferred to turn a library's error into a problem of the file. It covers panics too, which some malformed files cause.
func asFileFault(err *error) {
	if recovered := recover(); recovered != nil {
		*err = fmt.Errorf("it breaks its format: %v", recovered)
	}
	if *err != nil && *err != io.EOF { //nolint:errorlint // a wrapped EOF is damage
		*err = unwrap.Damaged(*err)
	}
}
