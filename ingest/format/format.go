// Package format reads plain files as records of untyped cells: delimited and
// fixed-width text, JSON, Parquet, Avro and Excel workbooks.
//
// A format is a [Reader], and a case in [Open]. It knows no column's type: even a typed
// file's values are spelled out as text, so that all pass through the same checks in convert.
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
}

func textCell(text string) Cell { return Cell{Text: []byte(text), JSON: value.AppendString(nil, text)} }

func exactCell(text []byte) Cell { return Cell{Text: text, JSON: text, Exact: true} }

// filled reports whether the cell has more than spaces, or the byte 1A with which old systems end a file.
func (c Cell) filled() bool {
	text := bytes.TrimSpace(c.Text)
	return len(text) > 1 || (len(text) == 1 && text[0] != 0x1A)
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
}

// Values yields the cells of the record in hand that may have a value, with their fields.
func (h *Header) Values(cells []Cell) iter.Seq2[int, Cell] {
	if h.Filled == nil || cells == nil {
		return slices.All(cells)
	}
	return func(yield func(int, Cell) bool) {
		for _, field := range h.Filled {
			if !yield(field, cells[field]) {
				return
			}
		}
	}
}

// Options say what is known about a file before it is read.
type Options struct {
	Format model.Format
	// Expected are the folded names that the table reads. They tell the header from a title, and one delimiter from another.
	// Without any, the first full row is the header.
	Expected map[string]bool
	Limits   catalog.Limits
}

// Open picks the file's reader: by content where that is certain, then by its format and name.
func Open(m *unwrap.Member, o Options) (Reader, error) {
	magic, _ := m.Peek(8) // a read error comes back at the next read
	extension := path.Ext(model.Unpacked(m.Name))
	switch {
	case bytes.HasPrefix(magic, []byte("PAR1\x15")) || (extension == ".parquet" && o.Format.Preprocess == ""):
		return openParquet(m, o.Limits)
	case bytes.HasPrefix(magic, []byte("Obj\x01")):
		return openAvro(m, o.Limits)
	case bytes.HasPrefix(magic, []byte("PK\x03\x04")):
		return openWorkbook(m, o)
	case bytes.HasPrefix(magic, []byte("\xD0\xCF\x11\xE0")):
		return nil, problem(0, "this is an old Excel workbook, or one with a password; save it as .xlsx without one")
	case slices.ContainsFunc(otherPackings, func(start string) bool { return bytes.HasPrefix(magic, []byte(start)) }):
		return nil, problem(0, "the file is packed with bzip2, xz, 7z or RAR; use gzip, zstd, zip or tar")
	}
	charset, err := o.Format.Charset()
	if err != nil {
		return nil, err
	}
	if o.Format.RecordLength > 0 {
		return openFixed(blocksOf(m, o.Format.RecordLength), charset.NewDecoder(), o), nil
	}
	decoder := unicode.BOMOverride(charset.NewDecoder())
	if o.Format.IsEBCDIC() {
		decoder = transform.Chain(decoder, runes.Map(func(r rune) rune { return cmp.Or(mainframeLineEnds[r], r) }))
	}
	text := bufio.NewReaderSize(transform.NewReader(m, decoder), 4<<10)
	start, _ := text.Peek(text.Size())
	start = bytes.TrimSpace(start)
	named := extension == ".ndjson" || extension == ".jsonl" || (extension == ".json" && o.Format.Preprocess == "")
	switch {
	case o.Format.Fields != nil:
		return openFixed(linesOf(text, o), nil, o), nil
	case named || (jsonStart.Match(start) && (extension != ".csv" || o.Format.Preprocess != "")):
		return newJSON(text, start, o.Limits), nil
	}
	return openDelimited(text, o)
}

var (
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
