package table

import (
	"bytes"
	"errors"
	"math"

	"github.com/parquet-go/parquet-go/format"

	"dossier/catalog"
)

const (
	// boundBytes is how much of a key goes into indexes and the catalog.
	boundBytes          = 128
	samplesPerPartition = 32
	// What is held for a column's page besides its bytes, until the file ends.
	pageOverhead = 64
)

// Writer writes rows to the lake. It starts a new file whenever one is full, or memory is
// short. A file is one row group, and its columns' pages all break at the same rows.
type Writer struct {
	work      *Workspace
	layout    *Layout
	pageBytes int
	files     []catalog.File

	// The file being filled.
	file      catalog.File
	fileBytes int64
	columns   []columnWriter
	pages     arena
	memory    share
	starts    []int64
	bounds    format.ColumnIndex
	low, high []byte
	untilNext int64 // rows to the next sample

	// The page being filled.
	rows, filled int
}

// NewWriter starts a set of files. For a sorted layout, keys must not descend.
func (w *Workspace) NewWriter(layout *Layout) *Writer {
	return &Writer{work: w, layout: layout, pageBytes: layout.pageFactor * w.Sizes.PageBytes, memory: share{work: w}}
}

// Add copies one row in.
func (w *Writer) Add(key, row []byte) {
	if w.file.Rows == 0 {
		w.startFile(key)
	}
	if w.layout.sorted {
		w.addSorted(key, row)
	} else {
		w.addUnsorted(key, row)
	}
	w.file.Rows++
	if w.rows, w.filled = w.rows+1, w.filled+len(row); w.filled >= w.pageBytes {
		w.finishPage()
		held := w.pages.size + int64(pageOverhead*len(w.starts)*len(w.columns))
		if w.fileBytes >= w.fullAt() || !w.memory.cover(held) {
			w.finishFile()
		}
	}
}

// fullAt makes a typed run's first files small, since SQL engines give each file one core.
func (w *Writer) fullAt() int64 {
	if w.layout.pageFactor == typedPages {
		return w.work.Sizes.FileBytes >> max(0, 3-len(w.files)/8)
	}
	return w.work.Sizes.FileBytes
}

func (w *Writer) addSorted(key, row []byte) {
	if w.rows == 0 {
		w.bounds.MinValues = append(w.bounds.MinValues, floor(key))
	}
	w.high, w.filled = append(w.high[:0], key...), w.filled+len(key)
	if w.columns[0].addBytes(key); w.columns[1].raw {
		w.columns[1].addBytes(row)
	} else {
		addFields(w.columns[1:], w.rows, row)
	}
}

func (w *Writer) addUnsorted(key, row []byte) {
	if w.file.Rows == 0 || bytes.Compare(key, w.high) > 0 {
		w.high = append(w.high[:0], key...)
	} else if w.file.Ascending = false; bytes.Compare(key, w.low) < 0 {
		w.low = append(w.low[:0], key...)
	}
	if w.untilNext++; w.untilNext*samplesPerPartition >= w.work.Sizes.PartitionRows {
		w.file.Samples, w.untilNext = append(w.file.Samples, floor(key)), 0
	}
	addFields(w.columns, w.rows, row)
}

// Close finishes the last file and lists them all. No rows make no file.
func (w *Writer) Close() []catalog.File {
	if w.rows > 0 {
		w.finishPage()
	}
	if w.file.Rows > 0 {
		w.finishFile()
	}
	return w.files
}

func floor(key []byte) []byte { return bytes.Clone(key[:min(len(key), boundBytes)]) }

// ceiling is a short key that is not below this one.
func ceiling(key []byte) []byte {
	for n := boundBytes; n < len(key); n++ {
		if key[n] < 0xFF {
			return append(bytes.Clone(key[:n]), key[n]+1)
		}
	}
	return bytes.Clone(key)
}

func (w *Writer) startFile(key []byte) {
	w.low, w.high, w.file.Ascending = append(w.low[:0], key...), append(w.high[:0], key...), !w.layout.sorted
	if w.columns == nil {
		w.columns = make([]columnWriter, len(w.layout.columns))
	}
	for i, c := range w.layout.columns {
		w.columns[i] = columnWriter{storage: storageOf(c.typ), raw: c.raw(), values: w.columns[i].values, nulls: w.columns[i].nulls, least: math.MaxInt64, most: math.MinInt64}
	}
}

func (w *Writer) finishPage() {
	encoder := pageEncoders.Get().(*pageEncoder)
	defer pageEncoders.Put(encoder)
	for i := range w.columns {
		if err := encoder.finishPage(&w.columns[i], w.rows, w.layout.codec, &w.pages); err != nil {
			w.work.Failed(err)
		}
	}
	if w.layout.sorted {
		w.bounds.MaxValues = append(w.bounds.MaxValues, ceiling(w.high))
	}
	w.starts, w.fileBytes = append(w.starts, w.file.Rows-int64(w.rows)), w.fileBytes+int64(w.filled)
	w.rows, w.filled = 0, 0
}

func (w *Writer) finishFile() {
	file, index := w.file, &pageIndex{name: catalog.NewFileName(w.layout.folder, w.work.fence, ".parquet")}
	local, err := w.work.TempFile()
	if err == nil {
		err = w.writeFile(local, &file, index)
		err = errors.Join(err, local.Close())
	}
	w.file, w.fileBytes, w.starts, w.bounds = catalog.File{}, 0, nil, format.ColumnIndex{}
	w.pages.reset()
	if w.memory.release(); w.work.Failed(err) {
		return
	}
	file.Name, file.Low, file.High = index.name, floor(w.low), ceiling(w.high)
	w.work.indexes.add(index)
	w.work.put(file.Name, local.Name())
	w.files = append(w.files, file)
}
