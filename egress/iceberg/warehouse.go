package iceberg

import (
	"context"
	"io"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"dossier/catalog"
	"dossier/egress"
	"dossier/storage/lake"
	"dossier/storage/table"
)

const cleanUpTimeout = time.Minute

// warehouse is an assignment's access to the files of one table. As in any workspace, the first error ends it, and nothing counts until Settle.
type warehouse struct {
	work  *table.Workspace
	files *unlisted
	fence uint64
	// root is the replica's path as readers know it, and folder is the table's, below that.
	root, folder string
}

// unlisted is a lake that remembers the files which no metadata file lists yet.
type unlisted struct {
	lake.Lake
	mu    sync.Mutex
	names []string
}

func (u *unlisted) Put(ctx context.Context, name, local string) error {
	u.mu.Lock()
	u.names = append(u.names, name)
	if strings.HasSuffix(name, metadataExtension) {
		u.names = nil
	}
	u.mu.Unlock()
	return u.Lake.Put(ctx, name, local)
}

func newWarehouse(ctx context.Context, r *egress.Replication, l lake.Lake) *warehouse {
	w := &warehouse{files: &unlisted{Lake: l}, fence: r.Fence, root: uriOf(r.Replica.Iceberg.Path)}
	files := r.Files.In(w.files)
	files.Suspect = func(string) {} // the scrub looks only after Dossier's own lake
	w.work = files.NewWorkspace(ctx, r.Fence)
	return w
}

// close removes what a failed run has written. Otherwise one that keeps failing would fill the disk, since only a commit leads to a sweep.
func (w *warehouse) close() {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.work.Context()), cleanUpTimeout)
	defer cancel()
	_ = w.work.Settle() // it only waits for the files under way
	w.work.Close()
	for _, name := range w.files.names {
		if ctx.Err() != nil || w.files.Remove(ctx, name) != nil {
			return // the next sweep takes the rest
		}
	}
}

// uriOf leaves out the user of an HDFS path, since each reader is its own.
func uriOf(location string) string {
	if u, err := url.Parse(location); err == nil && u.Scheme != "" {
		return u.Scheme + "://" + u.Host + u.Path
	}
	return "file://" + location
}

func (w *warehouse) uri(name string) string { return w.root + "/" + name }

func (w *warehouse) isOwn(name string) bool { return strings.HasPrefix(name, w.folder+"/") }

func (w *warehouse) dataFolder() string { return w.folder + "/data" }

func (w *warehouse) metadataFolder() string { return w.folder + "/metadata" }

// folderOf gives the table's folder from the name of one of its files.
func folderOf(name string) string { return path.Dir(path.Dir(name)) }

func (w *warehouse) write(folder, extension string, content []byte) catalog.File {
	return w.work.Store(catalog.NewFileName(folder, w.fence, extension), content)
}

// readFile gives a *lake.DamageError for a file that is missing.
func readFile(ctx context.Context, l lake.Lake, name string) ([]byte, error) {
	file, err := l.Open(ctx, name)
	if err != nil {
		return nil, lake.AsDamage(catalog.File{Name: name}, err)
	}
	defer file.Close()
	return io.ReadAll(file)
}

func (w *warehouse) read(name string) ([]byte, error) {
	return readFile(w.work.Context(), w.files, name)
}
