package table

import (
	"os"
	"sync/atomic"

	"dossier/catalog"
	"dossier/storage/codec"
	"dossier/storage/lake"
)

// One read from a remote lake takes about as long as fetching this many bytes more.
const remoteReadBytes = 256 << 10

// remoteFile serves keyed reads of a file that has no local copy. It fetches only the pages that are asked for, until the reads of
// the file on this node have cost as much as a copy would. Then it makes one. So it never costs over twice what the better choice would have.
type remoteFile struct {
	work  *Workspace
	file  catalog.File
	reads *atomic.Int64
	local *os.File
}

// openForReads gives a scan a local copy at once. So it does for a file of the first release, which may have no record of where its tail starts.
func (w *Workspace) openForReads(file catalog.File, mode codec.ReadMode) (codec.Source, error) {
	if mode.Scan || file.Tail == 0 || w.Lake.HasLocal(file.Name) {
		return w.Lake.Open(w.Context(), file.Name)
	}
	reads := new(atomic.Int64)
	if earlier, found, _ := w.remoteReads.PeekOrAdd(file.Name, reads); found {
		reads = earlier
	}
	return &remoteFile{work: w, file: file, reads: reads}, nil
}

func (r *remoteFile) ReadAt(into []byte, offset int64) (n int, err error) {
	files, ctx := r.work.Files, r.work.Context()
	if r.local == nil && r.reads.Add(1)*remoteReadBytes < r.file.Bytes {
		return files.Lake.ReadAt(ctx, r.file.Name, into, offset)
	}
	if r.local == nil {
		files.remoteReads.Remove(r.file.Name)
		if r.local, err = files.Lake.Open(ctx, r.file.Name); err != nil {
			return 0, lake.AsDamage(r.file, err)
		}
	}
	return r.local.ReadAt(into, offset)
}

func (r *remoteFile) Close() error {
	if r.local == nil {
		return nil
	}
	return r.local.Close()
}
