package table

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"

	"dossier/catalog"
	"dossier/storage/codec"
	"dossier/storage/extsort"
	"dossier/storage/memory"
)

const (
	samplesPerPartition = 32
	// Each column has a page of its own, with a header and a checksum. So a wide table's pages take Sizes.PageBytes for every so many columns.
	columnsInPage = 8
	// A table's history goes on in a new folder after this many files, since HDFS allows 1,048,576 entries in one.
	filesPerFolder = 500_000
)

// Writer writes rows to the lake. It starts a new file whenever one is full, or memory is short.
type Writer struct {
	work      *Workspace
	layout    *Layout
	pageBytes int
	files     []catalog.File
	// keep takes over each finished file, from its local path.
	keep func(file catalog.File, index *codec.PageIndex, local string)

	// The file being filled.
	file        catalog.File
	fileBytes   int64
	encoder     *codec.Encoder
	memory      *memory.Share
	low, high   []byte
	sinceSample int64 // rows since the last sample

	// filled is the size of the rows in the page being filled.
	filled int
}

// NewWriter starts a set of files. For a sorted layout, keys must not descend.
func (w *Workspace) NewWriter(layout *Layout) *Writer {
	style := codec.Style{Compression: layout.compression, Deltas: layout.deltas && catalog.ParquetFormat.Under(w.StateVersion) >= 2}
	return &Writer{
		work: w, layout: layout, pageBytes: max(layout.pageFactor, len(layout.columns)/columnsInPage) * w.Sizes.PageBytes,
		encoder: codec.NewEncoder(layout.columns, style), memory: w.NewShare(),
		keep: func(file catalog.File, index *codec.PageIndex, local string) {
			w.indexes.add(file.Name, index)
			w.put(file.Name, local)
		},
	}
}

// NewLocalWriter is NewWriter for files that never go to the lake. Each is moved to its path, which must be on the scratch folder's disk.
func (w *Workspace) NewLocalWriter(layout *Layout, pathOf func(catalog.File) string) *Writer {
	out := w.NewWriter(layout)
	out.keep = func(file catalog.File, _ *codec.PageIndex, local string) { w.Failed(os.Rename(local, pathOf(file))) }
	return out
}

// Add copies one row in.
func (w *Writer) Add(key, row []byte) {
	if w.file.Rows == 0 {
		w.low, w.high = append(w.low[:0], key...), append(w.high[:0], key...)
		w.file.Ascending = !w.layout.sorted
	}
	if w.layout.sorted {
		w.high = append(w.high[:0], key...)
		w.filled += len(key)
	} else {
		w.noteUnsorted(key)
	}
	w.encoder.Add(key, row)
	w.file.Rows++
	w.filled += len(row)
	if w.filled >= w.pageBytes {
		w.finishPage()
		if w.fileBytes >= w.fullAt() || !w.memory.Cover(w.encoder.Held()) {
			w.finishFile()
		}
	}
}

// fullAt is the size at which the current file ends. A typed run's first files are small, since SQL engines give each file one core:
// eight files at an eighth of the full size, eight at a quarter, and eight at a half.
func (w *Writer) fullAt() int64 {
	if w.layout.pageFactor == typedPages {
		return w.work.Sizes.FileBytes >> max(0, 3-len(w.files)/8)
	}
	return w.work.Sizes.FileBytes
}

// noteUnsorted follows the bounds of a history file's keys, and takes its samples.
func (w *Writer) noteUnsorted(key []byte) {
	if w.file.Rows == 0 || bytes.Compare(key, w.high) > 0 {
		w.high = append(w.high[:0], key...)
	} else {
		w.file.Ascending = false
		if bytes.Compare(key, w.low) < 0 {
			w.low = append(w.low[:0], key...)
		}
	}
	w.sinceSample++
	if w.sinceSample*samplesPerPartition >= w.work.Sizes.PartitionRows {
		w.file.Samples = append(w.file.Samples, codec.Floor(key))
		w.sinceSample = 0
	}
}

// Finished lists the files that are full. The last has the row just added if it has grown with that.
func (w *Writer) Finished() []catalog.File { return w.files }

// Close finishes the last file and lists them all. No rows make no file.
func (w *Writer) Close() []catalog.File {
	if w.file.Rows > 0 {
		w.finishPage()
		w.finishFile()
	}
	return w.files
}

func (w *Writer) finishPage() {
	if err := w.encoder.FinishPage(w.high); err != nil {
		w.work.Failed(err)
	}
	w.fileBytes += int64(w.filled)
	w.filled = 0
}

func (w *Writer) finishFile() {
	file := w.file
	file.Name = catalog.NewFileName(w.folder(), w.work.fence, ".parquet")
	w.describe(&file)
	file.Low, file.High = codec.Floor(w.low), codec.Ceiling(w.high)
	if w.layout.groups {
		file.Groups, file.Samples = file.Rows, nil
	}
	var index *codec.PageIndex
	local, err := w.work.TempFile()
	if err == nil {
		index, err = w.encoder.WriteFile(local, catalog.ParquetFormat.Under(w.work.StateVersion), &file)
		err = errors.Join(err, local.Close())
	}
	w.file, w.fileBytes = catalog.File{}, 0
	w.encoder.Reset()
	w.memory.Release()
	if w.work.Failed(err) {
		return
	}
	w.keep(file, index, local.Name())
	w.files = append(w.files, file)
}

func (w *Writer) folder() string {
	if strings.HasPrefix(w.layout.folder, catalog.HistoryZone) && w.work.HistoryFiles != nil {
		if number := w.work.HistoryFiles(w.layout.table.ID) / filesPerFolder; number > 0 {
			return fmt.Sprint(w.layout.folder, "/", number)
		}
	}
	return w.layout.folder
}

// describe adds what lets the planner and readers pass over a file, or over some of its columns.
func (w *Writer) describe(file *catalog.File) {
	if len(w.files) > 0 || w.fileBytes >= w.fullAt() {
		file.Near = w.work.Node
	}
	t := w.layout.table
	if t == nil {
		return
	}
	file.Columns = len(t.Stored)
	first, last := w.encoder.Bounds(codec.FirstSystemID + Delivery)
	if w.layout.sorted {
		file.Tombstones = first == catalog.Tombstone
	} else if first <= last {
		file.First, file.Last = uint64(first), uint64(last)
	}
}

// WriteSorted drains the sorter into a run.
func (w *Workspace) WriteSorted(layout *Layout, sorter *extsort.Sorter) catalog.Run {
	out := w.NewBackgroundWriter(layout)
	defer out.Wait()
	for key, row := range sorter.Drain() {
		out.Add(key, row)
	}
	return out.Close()
}
