package harness

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"slices"
)

// Zip packs files, given as names and contents in turn.
func Zip(namesAndContents ...string) string {
	var packed bytes.Buffer
	out := zip.NewWriter(&packed)
	for file := range slices.Chunk(namesAndContents, 2) {
		member, _ := out.Create(file[0])
		_, _ = io.WriteString(member, file[1])
	}
	_ = out.Close()
	return packed.String()
}

// Tar is Zip in another format.
func Tar(namesAndContents ...string) string {
	var packed bytes.Buffer
	out := tar.NewWriter(&packed)
	for file := range slices.Chunk(namesAndContents, 2) {
		_ = out.WriteHeader(&tar.Header{Name: file[0], Size: int64(len(file[1])), Mode: 0o600})
		_, _ = io.WriteString(out, file[1])
	}
	_ = out.Close()
	return packed.String()
}

// Gzip compresses.
func Gzip(content string) string {
	var packed bytes.Buffer
	out := gzip.NewWriter(&packed)
	_, _ = io.WriteString(out, content)
	_ = out.Close()
	return packed.String()
}
