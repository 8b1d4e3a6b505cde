package table

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/compress/zstd"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
)

const (
	formatKey = "dossier.format"
	// boundBytes is how much of a key goes into indexes and the catalog.
	boundBytes = 128
	// History is scanned and never sought in, so its pages are larger.
	historyPageFactor   = 16
	samplesPerPartition = 32
)

var historyCodec = &zstd.Codec{Level: zstd.SpeedFastest}

// Writer writes rows to the lake, starting a new file whenever one is full. A
// file is one row group, and its columns' pages all break at the same rows.
type Writer struct {
	work   *Workspace
	layout *Layout
	files  []catalog.File

	local     *os.File
	out       *parquet.GenericWriter[any]
	file      catalog.File
	fileBytes int64
	low, high []byte

	// The page being filled: keys and rows end to end, and where each ends.
	page      []byte
	ends      []int
	values    [][]parquet.Value
	pageBytes int
	untilNext int64 // rows to the next sample
}

// NewWriter starts a set of files. For a sorted layout, keys must not descend.
func (w *Workspace) NewWriter(layout *Layout) *Writer {
	writer := &Writer{work: w, layout: layout, pageBytes: w.Sizes.PageBytes, values: make([][]parquet.Value, len(layout.columns))}
	if !layout.sorted {
		writer.pageBytes *= historyPageFactor
	}
	return writer
}

// Add copies one row in.
func (w *Writer) Add(key, row []byte) {
	if w.file.Rows == 0 || bytes.Compare(key, w.low) < 0 {
		w.low = append(w.low[:0], key...)
	}
	if w.file.Rows == 0 || bytes.Compare(key, w.high) > 0 {
		w.high = append(w.high[:0], key...)
	}
	w.file.Rows++
	if w.layout.sorted {
		w.page = append(w.page, key...)
	} else if w.untilNext++; w.untilNext*samplesPerPartition >= w.work.Sizes.PartitionRows {
		w.file.Samples, w.untilNext = append(w.file.Samples, floor(key)), 0
	}
	keyEnd := len(w.page)
	w.page = append(w.page, row...)
	w.ends = append(w.ends, keyEnd, len(w.page))
	if len(w.page) >= w.pageBytes {
		if w.flushPage(); w.fileBytes >= w.work.Sizes.FileBytes {
			w.finishFile()
		}
	}
}

// Close finishes the last file and lists them all. No rows make no file.
func (w *Writer) Close() []catalog.File {
	if len(w.ends) > 0 {
		w.flushPage()
	}
	if w.out != nil {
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

func (w *Writer) startFile() (err error) {
	if w.local, err = w.work.TempFile(); err != nil {
		return err
	}
	var codec compress.Codec = historyCodec
	if w.layout.sorted {
		codec = &parquet.Snappy
	}
	w.out = parquet.NewGenericWriter[any](w.local, w.layout.schema,
		parquet.Compression(codec), parquet.KeyValueMetadata(formatKey, strconv.Itoa(catalog.Format)),
		// Older Spark and Hive read neither version 2 pages nor delta encodings.
		parquet.DataPageVersion(1), parquet.DefaultEncoding(&parquet.Plain),
		parquet.PageBufferSize(w.pageBytes), parquet.DataPageStatistics(false), parquet.SkipPageBounds(packedColumn.name),
		parquet.ColumnIndexSizeLimit(func([]string) int { return boundBytes }))
	return nil
}

func (w *Writer) flushPage() {
	defer func() { w.page, w.ends = w.page[:0], w.ends[:0] }()
	if w.work.Failed(nil) || (w.out == nil && w.work.Failed(w.startFile())) {
		return
	}
	w.transpose()
	for i, out := range w.out.ColumnWriters() {
		_, err := out.WriteRowValues(w.values[i])
		w.work.Failed(errors.Join(err, out.Flush()))
		w.values[i] = w.values[i][:0]
	}
	w.fileBytes += int64(len(w.page))
}

// transpose turns the page's rows into one list of values for each column.
func (w *Writer) transpose() {
	columns, first := w.layout.columns, 0
	if w.layout.sorted {
		first = 1
	}
	kinds := make([]parquet.Kind, len(columns))
	for i, field := range w.layout.schema.Fields() {
		kinds[i] = field.Type().Kind()
	}
	for i, start := 0, 0; i < len(w.ends); i, start = i+2, w.ends[i+1] {
		key, row := w.page[start:w.ends[i]], w.page[w.ends[i]:w.ends[i+1]]
		if w.layout.sorted {
			w.values[0] = append(w.values[0], parquet.ByteArrayValue(key))
		}
		for c := first; c < len(columns); c++ {
			if columns[c].typ == (model.Type{}) {
				w.values[c] = append(w.values[c], parquet.ByteArrayValue(row).Level(0, 0, c))
				break
			}
			var field tuple.Field
			field, row = tuple.Next(row)
			w.values[c] = append(w.values[c], valueOf(field, kinds[c], c))
		}
	}
}

// valueOf is the one place that sets definition levels, which alone decide whether a value is null.
func valueOf(f tuple.Field, kind parquet.Kind, column int) parquet.Value {
	var v parquet.Value
	switch {
	case f.IsNull():
		return v.Level(0, 0, column)
	case kind == parquet.Int64:
		v = parquet.Int64Value(f.Int())
	case kind == parquet.ByteArray:
		v = parquet.ByteArrayValue(f.Text())
	case kind == parquet.Int32:
		v = parquet.Int32Value(int32(f.Int()))
	case kind == parquet.Boolean:
		v = parquet.BooleanValue(f.Int() != 0)
	case kind == parquet.Double:
		v = parquet.DoubleValue(f.Double())
	default:
		wide := f.Wide()
		v = parquet.FixedLenByteArrayValue(wide[:])
	}
	return v.Level(0, 1, column)
}

func (w *Writer) finishFile() {
	file, out := w.file, w.out
	w.file, w.fileBytes, w.out = catalog.File{}, 0, nil
	if w.work.Failed(nil) || w.work.Failed(out.Close()) {
		return
	}
	info, err := w.local.Stat()
	if w.work.Failed(errors.Join(err, w.local.Close())) {
		return
	}
	file.Name, file.Bytes = catalog.NewFileName(w.layout.folder, w.work.fence, ".parquet"), info.Size()
	file.Low, file.High = floor(w.low), ceiling(w.high)
	if err := w.work.Lake.Put(w.work.ctx, file.Name, w.local.Name()); err != nil {
		w.work.Failed(fmt.Errorf("write %s: %w", file.Name, err))
	}
	w.files = append(w.files, file)
}
