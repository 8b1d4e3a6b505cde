package past

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"dossier/catalog"
	"dossier/storage/lake"
	"dossier/storage/table"
)

// scratchLake reads a lake, and keeps what is written to it in a local folder. So the code of a task can run for a query, and leave nothing behind.
type scratchLake struct {
	lake.Lake
	folder string
}

// fileIn is where a file lies in a local folder. The last part of a name is unique by itself.
func fileIn(folder, name string) string { return filepath.Join(folder, path.Base(name)) }

// hasSound reports whether the folder has the files, and they pass their checksums.
func (l *scratchLake) hasSound(files *table.Files, run catalog.Run) bool {
	return !slices.ContainsFunc(run, func(f catalog.File) bool {
		local, err := os.Open(fileIn(l.folder, f.Name))
		return err != nil || errors.Join(files.VerifyLocal(local, f), local.Close()) != nil
	})
}

// Put implements lake.Lake, but syncs nothing.
func (l *scratchLake) Put(_ context.Context, name, local string) error {
	return os.Rename(local, fileIn(l.folder, name))
}

// Open implements lake.Lake.
func (l *scratchLake) Open(ctx context.Context, name string) (*os.File, error) {
	if file, err := os.Open(fileIn(l.folder, name)); !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	return l.Lake.Open(ctx, name)
}

// HasLocal implements lake.Lake.
func (l *scratchLake) HasLocal(name string) bool {
	_, err := os.Stat(fileIn(l.folder, name))
	return err == nil || l.Lake.HasLocal(name)
}
