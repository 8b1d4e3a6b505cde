package spark

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/parquet-go/parquet-go"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/storage/table"
)

// Row is a row that Spark gathered. It is valid until the next is read.
type Row struct {
	Range int
	Place *model.Place
	// Key is its key in its table. Record is its declared columns, of which those that the place does not use are null.
	Key, Record []byte
}

// Rows yields the rows of an assemble task's files, in order of their ranges.
func Rows(w *table.Workspace, d *model.Document, files []catalog.File) iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		for _, file := range files {
			more, err := readFile(w, d, file, yield)
			if err != nil {
				err = fmt.Errorf("read %s: %w", file.Name, err)
			}
			if w.Failed(err) || !more {
				return
			}
		}
	}
}

func readFile(w *table.Workspace, d *model.Document, file catalog.File, yield func(*Row) bool) (more bool, err error) {
	local, err := w.Lake.Open(w.Context(), file.Name)
	if err != nil {
		return false, err
	}
	defer local.Close()
	parsed, err := parquet.OpenFile(local, file.Bytes, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(64<<10))
	if err != nil {
		return false, err
	}
	rows := parquet.NewReader(parsed)
	defer rows.Close()
	parser := &value.Parser{Exact: true, DecimalMark: '.', Location: time.UTC}
	batch, row := make([]parquet.Row, 256), &Row{}
	for err == nil && !w.Failed(nil) {
		var n int
		n, err = rows.ReadRows(batch)
		for _, values := range batch[:n] {
			if err := row.set(parser, d, values); err != nil || !yield(row) {
				return false, err
			}
		}
	}
	if errors.Is(err, io.EOF) {
		return true, nil
	}
	return false, err
}

// set reads a row as script.output has laid it out.
func (r *Row) set(parser *value.Parser, d *model.Document, values parquet.Row) (err error) {
	r.Range, r.Place, r.Key = int(values[0].Int64()), d.Places[values[1].Int32()], values[2].ByteArray()
	r.Record = r.Record[:0]
	used, texts := r.Place.Used, values[3:]
	for slot, c := range r.Place.Table.Stored {
		if len(used) == 0 || used[0] != slot {
			r.Record = tuple.AppendNull(r.Record)
			continue
		}
		switch text := texts[0]; {
		case text.IsNull():
			r.Record = tuple.AppendNull(r.Record)
		case c.Type.Kind == model.JSON:
			r.Record = tuple.AppendText(r.Record, text.ByteArray())
		default:
			if r.Record, err = parser.Append(r.Record, c.Type, text.ByteArray()); err != nil {
				return fmt.Errorf("a value of %s.%s %w", r.Place.Table.Name, c.Name, err)
			}
		}
		used, texts = used[1:], texts[1:]
	}
	return nil
}
