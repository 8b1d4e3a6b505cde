package iceberg

import (
	"bytes"
	"errors"
	"maps"
	"slices"

	"github.com/parquet-go/parquet-go"

	"dossier/catalog"
	"dossier/storage/table"
)

// deleteFile has the positions of all the rows that one data file has lost. So a reader opens at most one for each data file.
type deleteFile struct {
	catalog.File
	Added origin `json:"added"`
}

// deletion is a row of a position delete file. The specification fixes its field IDs.
type deletion struct {
	Path     string `parquet:"file_path,dict,id(2147483546)"`
	Position int64  `parquet:"pos,plain,id(2147483545)"`
}

const pathField = 2147483546

// writeDeletes takes positions in ascending order.
func (w *warehouse) writeDeletes(dataFile string, positions []int64) deleteFile {
	var content bytes.Buffer
	// Shortened bounds of the path would keep a reader from telling which data file they are for.
	out := parquet.NewGenericWriter[deletion](&content, parquet.Compression(&parquet.Zstd), parquet.DataPageVersion(1), parquet.SkipPageBounds("file_path"))
	uri, batch := w.uri(dataFile), []deletion(nil)
	for chunk := range slices.Chunk(positions, 1024) {
		batch = batch[:0]
		for _, position := range chunk {
			batch = append(batch, deletion{uri, position})
		}
		_, err := out.Write(batch)
		w.work.Failed(err)
	}
	w.work.Failed(out.Close())
	file := w.write(w.dataFolder(), ".deletes.parquet", content.Bytes())
	file.Rows = int64(len(positions))
	return deleteFile{File: file}
}

// readDeletes gives the positions of the rows that a run's data file has lost, in ascending order.
func (w *warehouse) readDeletes(r *run, dataFile string) (positions []int64) {
	file, found := r.Deletes[dataFile]
	if !found {
		return nil
	}
	local, err := w.work.Open(w.work.Context(), file.File)
	if w.work.Failed(err) {
		return nil
	}
	rows, err := parquet.Read[struct {
		Position int64 `parquet:"pos"`
	}](local, file.Bytes)
	w.work.Failed(errors.Join(err, local.Close()))
	for _, row := range rows {
		positions = append(positions, row.Position)
	}
	return positions
}

// runReader goes through a run by ascending keys, and so holds the deletes of one file at a time.
type runReader struct {
	*warehouse
	*table.Cursor
	run     *run
	file    string
	deleted []int64
}

func (w *warehouse) newRunReader(r *run, seeks int64) *runReader {
	return &runReader{warehouse: w, Cursor: w.work.NewCursor(catalog.Runs{r.Files}, seeks), run: r}
}

// isLive reports whether the row at the cursor has not been deleted.
func (r *runReader) isLive() bool {
	file, position := r.Position()
	if file != r.file {
		r.file, r.deleted = file, r.readDeletes(r.run, file)
	}
	_, isDeleted := slices.BinarySearch(r.deleted, position)
	return !isDeleted
}

// deleter deletes rows from a run, by ascending keys.
type deleter struct {
	in *runReader
	// file is the data file that is losing rows. Its earlier deletes are in positions too.
	file      string
	positions []int64
	written   map[string]deleteFile
}

func (w *warehouse) newDeleter(r *run, seeks int64) *deleter {
	return &deleter{in: w.newRunReader(r, seeks), written: map[string]deleteFile{}}
}

// delete reports whether the run had a live row with that key.
func (d *deleter) delete(key []byte) bool {
	if !d.in.Find(key) || !d.in.isLive() {
		return false
	}
	file, position := d.in.Position()
	if file != d.file {
		d.finishFile()
		d.file, d.positions = file, slices.Clone(d.in.deleted)
	}
	d.positions = append(d.positions, position)
	return true
}

func (d *deleter) finishFile() {
	if d.file != "" {
		slices.Sort(d.positions)
		d.written[d.file] = d.in.writeDeletes(d.file, d.positions)
	}
}

// close gives the run as it is now, which is the same one if it has lost nothing.
func (d *deleter) close() *run {
	d.finishFile()
	d.in.Close()
	if len(d.written) == 0 {
		return d.in.run
	}
	next := *d.in.run
	next.Deletes, next.DeleteManifest, next.record = map[string]deleteFile{}, manifest{}, ""
	maps.Copy(next.Deletes, d.in.run.Deletes)
	maps.Copy(next.Deletes, d.written)
	return &next
}
