package upgrade

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"

	"dossier/tests/harness"
)

// pack writes a folder as tar in zstd, without its owners and times.
func pack(t *testing.T, folder, archive string) {
	var packed bytes.Buffer
	compressor, err := zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
	harness.Check(t, err)
	files := tar.NewWriter(compressor)
	harness.Check(t, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return files.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: 0o700})
		}
		content, err := os.ReadFile(filepath.Join(folder, name))
		harness.Check(t, errors.Join(err, files.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(content))})))
		_, err = files.Write(content)
		return err
	}))
	harness.Check(t, errors.Join(files.Close(), compressor.Close()))
	harness.Check(t, os.WriteFile(archive, packed.Bytes(), 0o644))
}

// unpack returns a fresh folder with the archive's content.
func unpack(t *testing.T, archive string) string {
	packed, err := os.ReadFile(archive)
	harness.Check(t, err)
	plain, err := zstd.NewReader(bytes.NewReader(packed))
	harness.Check(t, err)
	defer plain.Close()
	folder, files := t.TempDir(), tar.NewReader(plain)
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return folder
		}
		harness.Check(t, err)
		path := filepath.Join(folder, header.Name)
		if header.Typeflag == tar.TypeDir {
			harness.Check(t, os.MkdirAll(path, 0o700))
			continue
		}
		content, err := io.ReadAll(files)
		harness.Check(t, errors.Join(err, os.WriteFile(path, content, 0o600)))
	}
}
