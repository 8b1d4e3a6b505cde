package table

import (
	"errors"
	"fmt"
	"iter"

	"dossier/catalog"
	"dossier/storage/codec"
	"dossier/storage/lake"
)

// openParquet returns the file, which the caller must close, and its index.
func (w *Workspace) openParquet(file catalog.File, mode codec.ReadMode) (codec.Source, *codec.PageIndex, error) {
	local, err := w.openForReads(file, mode)
	if err != nil {
		return nil, nil, lake.AsDamage(file, err)
	}
	index, found := w.indexes.get(file.Name)
	if !found {
		if index, err = codec.ReadPageIndex(local, file); err != nil {
			return nil, nil, errors.Join(err, local.Close())
		}
		w.indexes.add(file.Name, index)
	}
	return local, index, nil
}

// newFileCursor gives a typed file's rows so many declared columns, or with 0 those that it has. It returns nil if the workspace has failed.
func (w *Workspace) newFileCursor(file catalog.File, declared int, mode codec.ReadMode) *codec.Cursor {
	mode.GapAt = file.Width(declared)
	mode.Gap = declared - mode.GapAt
	local, index, err := w.openParquet(file, mode)
	if w.failedReading(file.Name, err) {
		return nil
	}
	return codec.NewCursor(local, index, mode, func(err error) bool { return w.failedReading(file.Name, err) })
}

// failedReading is Failed for an error in reading a file. It also reports the file if it looks damaged.
func (w *Workspace) failedReading(name string, err error) bool {
	if errors.As(err, new(*lake.DamageError)) {
		w.Lake.Evict(name) // it may be only this node's copy
		w.Suspect(name)
	} else if err != nil {
		err = fmt.Errorf("read %s: %w", name, err)
	}
	return w.Failed(err)
}

// Scan yields every row of the files as it was written, in the order stored. A row lasts until the next. History has a reader of its own.
func (w *Workspace) Scan(files ...catalog.File) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		w.scan(files, func(_ *codec.Cursor, row []byte) bool { return yield(row) })
	}
}

// ScanWithKeys is Scan for files whose rows were written with keys.
func (w *Workspace) ScanWithKeys(files ...catalog.File) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, row []byte) bool) {
		w.scan(files, func(c *codec.Cursor, row []byte) bool { return yield(c.Key(), row) })
	}
}

func (w *Workspace) scan(files []catalog.File, yield func(*codec.Cursor, []byte) bool) {
	for _, file := range w.Expand(files) {
		c := w.newFileCursor(file, 0, codec.ReadMode{Scan: true})
		more := c != nil
		for more && c.Next() {
			var row []byte
			row, more = c.Value()
			more = more && yield(c, row)
		}
		c.Close()
		if !more {
			return
		}
	}
}
