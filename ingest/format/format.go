// Package format reads delivered files as records of untyped cells: delimited
// text, NDJSON and Parquet, plain or gzipped.
//
// A fault in the file comes back as a *catalog.Problem. Any other error is the machine's.
package format

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"path"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"dossier/catalog"
	"dossier/model"
)

// Cell is one value as the file has it. Empty text is null.
type Cell struct {
	Text []byte
	// JSON is the value as JSON, where the format knows more about it than its text.
	JSON []byte
	// Exact marks a number that a program wrote, which no locale applies to.
	Exact bool
	// AnyZone marks a time that is UTC to some writers and zoneless to others.
	AnyZone bool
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
	// CommaLocale says that the file looks as if it came from where 1.234 is a thousand and more.
	CommaLocale bool
}

// Options say what is known about a file before it is read.
type Options struct {
	Name   string
	Format model.Format
	// Expected are the folded names that the table reads. They tell the header from a title, and one delimiter from another.
	Expected map[string]bool
	Limits   catalog.Limits
	// TempFile gives room to unpack a format that must be read out of order.
	TempFile func() (*os.File, error)
}

const sniffBytes = 64 << 10

// Open unpacks the file and picks its reader: by content where that is certain, then by name.
func Open(file *os.File, o Options) (Reader, error) {
	content, packed, err := unpack(file, o.Limits)
	if err != nil {
		return nil, err
	}
	magic, _ := content.Peek(8) // a read error comes back at the next read
	extension := path.Ext(model.Unpacked(o.Name))
	switch {
	case bytes.HasPrefix(magic, []byte("PAR1\x15")) || extension == ".parquet":
		if packed {
			if file, err = spool(content, o.TempFile); err != nil {
				return nil, err
			}
		}
		return openParquet(file, o.Limits)
	case bytes.HasPrefix(magic, []byte("PK\x03\x04")), bytes.HasPrefix(magic, []byte("\xD0\xCF\x11\xE0")):
		return nil, problem(0, "this is a zip archive or an Excel workbook; send CSV, NDJSON or Parquet, plain or gzipped")
	}
	charset, err := o.Format.Charset()
	if err != nil {
		return nil, err
	}
	text := bufio.NewReaderSize(transform.NewReader(content, unicode.BOMOverride(charset.NewDecoder())), sniffBytes)
	start, _ := text.Peek(sniffBytes)
	start = bytes.TrimSpace(start)
	if extension == ".ndjson" || extension == ".jsonl" || extension == ".json" || (extension != ".csv" && bytes.HasPrefix(start, []byte("{"))) {
		return newNDJSON(text, o.Limits), nil
	}
	return openDelimited(text, o)
}

func spool(content io.Reader, tempFile func() (*os.File, error)) (*os.File, error) {
	file, err := tempFile()
	if err == nil {
		_, err = io.Copy(file, content)
	}
	return file, err
}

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
