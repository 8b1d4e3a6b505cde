package table

import (
	"errors"
	"fmt"
	"iter"
	"os"

	"dossier/catalog"
	"dossier/storage/codec"
	"dossier/storage/lake"
)

// openParquet returns the file, which the caller must close, and its index.
func (w *Workspace) openParquet(file catalog.File) (*os.File, *codec.PageIndex, error) {
	local, err := w.Lake.Open(w.Context(), file.Name)
	if err != nil {
		return nil, nil, lake.AsDamage(file, err)
	}
	index, found := w.indexes.get(file.Name)
	if !found {
		if index, err = codec.ReadPageIndex(local, file); err != nil {
			return nil, nil, errors.Join(err, local.Close())
		}
		w.indexes.add(index)
	}
	return local, index, nil
}

// newFileCursor returns nil if the workspace has failed.
func (w *Workspace) newFileCursor(file catalog.File, mode codec.ReadMode) *codec.Cursor {
	local, index, err := w.openParquet(file)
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

// Scan yields every row of the files, in the order stored. A row lasts until the next.
func (w *Workspace) Scan(files ...catalog.File) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, file := range files {
			c := w.newFileCursor(file, codec.ReadMode{Scan: true})
			more := c != nil
			for more && c.Next() {
				var row []byte
				row, more = c.Value()
				more = more && yield(row)
			}
			c.Close()
			if !more {
				return
			}
		}
	}
}
