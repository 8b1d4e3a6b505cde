package codec

import (
	"bytes"
	"errors"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"dossier/storage/memory"
)

const (
	// boundBytes is how much of a key goes into indexes and the catalog.
	boundBytes = 128
	// pageOverhead is about the memory that each page of each column takes besides its bytes, until the file is written.
	pageOverhead = 64
)

// Encoder builds one file in memory. Its caller decides where pages end.
type Encoder struct {
	schema []Column
	style  Style
	sorted bool

	columns []columnWriter
	pages   memory.Arena
	starts  []int64 // each page's first row
	bounds  format.ColumnIndex
	// rows counts those in finished pages, and pageRows those in the page being filled.
	rows     int64
	pageRows int
}

// NewEncoder starts a file. If the first column is KeyColumn, the file is sorted, and keys must not descend.
func NewEncoder(schema []Column, style Style) *Encoder {
	e := &Encoder{schema: schema, style: style, sorted: schema[0] == KeyColumn, columns: make([]columnWriter, len(schema))}
	e.Reset()
	return e
}

// Reset frees the file's memory, and starts another.
func (e *Encoder) Reset() {
	e.pages.Reset()
	e.starts, e.bounds, e.rows = nil, format.ColumnIndex{}, 0
	for i, c := range e.schema {
		old := &e.columns[i]
		e.columns[i] = columnWriter{
			storage: storageOf(c.Type), raw: c.raw(), least: math.MaxInt64, most: math.MinInt64,
			values: old.values, nulls: old.nulls, ends: append(old.ends[:0], 0), // empty buffers, to be used again
		}
		e.columns[i].encoding, e.columns[i].compression = e.style.of(c)
	}
}

// Add copies one row in. Only a sorted file stores its key.
func (e *Encoder) Add(key, row []byte) {
	columns := e.columns
	if e.sorted {
		if e.pageRows == 0 {
			e.bounds.MinValues = append(e.bounds.MinValues, Floor(key))
		}
		columns[0].addBytes(key)
		columns = columns[1:]
	}
	if columns[0].raw {
		columns[0].addBytes(row)
	} else {
		addFields(columns, e.pageRows, row)
	}
	e.pageRows++
}

// FinishPage ends the page of every column, unless it is empty.
func (e *Encoder) FinishPage(lastKey []byte) (err error) {
	if e.pageRows == 0 {
		return nil
	}
	buffers := pageEncoders.Get().(*pageEncoder)
	defer pageEncoders.Put(buffers)
	for i := range e.columns {
		err = errors.Join(err, buffers.finishPage(&e.columns[i], e.pageRows, &e.pages))
	}
	if e.sorted {
		e.bounds.MaxValues = append(e.bounds.MaxValues, Ceiling(lastKey))
	}
	e.starts = append(e.starts, e.rows)
	e.rows += int64(e.pageRows)
	e.pageRows = 0
	return err
}

// Bounds gives the least and the greatest value so far in the integer column with that ID. Without any value, the least is the greater.
func (e *Encoder) Bounds(id int) (least, most int64) {
	c := &e.columns[slices.IndexFunc(e.schema, func(c Column) bool { return c.ID == id })]
	return c.least, c.most
}

// Held is the memory that the finished pages take.
func (e *Encoder) Held() int64 {
	return e.pages.Size + int64(pageOverhead*len(e.starts)*len(e.columns))
}

// Floor shortens a long key to a lower bound of it.
func Floor(key []byte) []byte { return bytes.Clone(key[:min(len(key), boundBytes)]) }

// Ceiling shortens a long key to an upper bound of it.
func Ceiling(key []byte) []byte {
	for n := boundBytes; n < len(key); n++ {
		if key[n] < 0xFF {
			return append(bytes.Clone(key[:n]), key[n]+1)
		}
	}
	return bytes.Clone(key)
}
