package ledger

import (
	"errors"
	"io"
	"os"

	"github.com/klauspost/compress/zstd"

	"dossier/catalog"
	"dossier/storage/lake"
	"dossier/storage/table"
)

// Compress stores a copy of an original in zstd, once that copy has been read back and found equal.
// It gives no file if the original is damaged, which its reading has then reported, or if less than a tenth would be saved.
func Compress(w *table.Workspace, original catalog.File) (compressed catalog.File) {
	plain, err := w.Open(w.Context(), original)
	if errors.As(err, new(*lake.DamageError)) || w.Failed(err) {
		return compressed
	}
	defer plain.Close()
	local, err := w.TempFile()
	if w.Failed(err) {
		return compressed
	}
	defer local.Close()
	out, _ := zstd.NewWriter(local, zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
	_, err = io.Copy(out, io.NewSectionReader(plain, 0, original.Bytes))
	if w.Failed(errors.Join(err, out.Close())) {
		return compressed
	}
	original.CompressedBytes, err = local.Seek(0, io.SeekCurrent)
	if w.Failed(err) || original.CompressedBytes > original.Bytes*9/10 || w.Failed(table.Verify(local, original)) {
		return compressed
	}
	compressed, err = w.Save(local)
	w.Failed(err)
	return compressed
}

// openLarge opens a file that is not packed. One that is compressed is written out as it was received, since readers need random access.
func (r Reader) openLarge(retained catalog.File) (*os.File, error) {
	stored, err := r.Work.Open(r.Work.Context(), retained)
	if err != nil || !table.IsCompressed(stored, retained) {
		return stored, err
	}
	defer stored.Close()
	local, err := r.Work.TempFile()
	if err != nil {
		return nil, err
	}
	defer os.Remove(local.Name())
	if err := errors.Join(table.Decompress(local, stored, retained), local.Close()); err != nil {
		return nil, err
	}
	return os.Open(local.Name())
}
