// Package erasure tests that people who are erased are gone. Its story plants marked values by every way in, and searches every stored byte for them.
package erasure

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"

	"dossier/tests/harness"
)

// Search gives, for each mark that is found, the files below the folders that have it. It shares no code with the product.
// It looks at each file's own bytes, at what comes out of zstd, gzip, zip, Parquet and HBase's files, and for the marks in base64 too.
func Search(t testing.TB, marks []string, folders ...string) map[string][]string {
	found := map[string][]string{}
	for _, folder := range folders {
		harness.Check(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			var content []byte
			if err == nil && entry.Type().IsRegular() && entry.Name() != "disk.reserve" {
				content, err = os.ReadFile(path)
			}
			for _, mark := range marksIn(t, content, marks) {
				found[mark] = append(found[mark], strings.TrimPrefix(path, folder+"/"))
			}
			if errors.Is(err, fs.ErrNotExist) { // the node runs, and has just removed it
				return nil
			}
			return err
		}))
	}
	return found
}

func marksIn(t testing.TB, content []byte, marks []string) (found []string) {
	layers := unpack(t, content)
	for _, mark := range marks {
		spellings := [][]byte{[]byte(mark), []byte(strings.ToUpper(mark))}
		for shift := range 3 {
			// The first and last few characters depend on the bytes around the mark.
			encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, shift), mark...))
			spellings = append(spellings, []byte(encoded[(4*shift+2)/3:len(encoded)-1]))
		}
		if slices.ContainsFunc(layers, func(layer []byte) bool {
			return slices.ContainsFunc(spellings, func(spelling []byte) bool { return bytes.Contains(layer, spelling) })
		}) {
			found = append(found, mark)
		}
	}
	return found
}

// unpack gives the content, and all that is packed in it. A file that is cut short gives what can be read.
func unpack(t testing.TB, content []byte) [][]byte {
	layers := [][]byte{content}
	add := func(packed io.Reader) {
		inner, _ := io.ReadAll(packed)
		layers = append(layers, unpack(t, inner)...)
	}
	switch in := bytes.NewReader(content); {
	case bytes.HasPrefix(content, []byte("\x28\xB5\x2F\xFD")):
		if packed, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1)); err == nil {
			add(packed)
			packed.Close()
		}
	case bytes.HasPrefix(content, []byte("\x1F\x8B")):
		if packed, err := gzip.NewReader(in); err == nil {
			add(packed)
		}
	case bytes.HasPrefix(content, []byte("PK\x03\x04")):
		archive, err := zip.NewReader(in, in.Size())
		for i := 0; err == nil && i < len(archive.File); i++ {
			if member, err := archive.File[i].Open(); err == nil {
				add(member)
			}
		}
	case bytes.HasPrefix(content, []byte("PAR1")) && bytes.HasSuffix(content, []byte("PAR1")):
		layers = append(layers, valuesIn(t, in)...)
	case bytes.HasPrefix(content, []byte("DATABLK*")):
		layers = append(layers, blocksIn(t, content)...)
	}
	return layers
}

func valuesIn(t testing.TB, in *bytes.Reader) (layers [][]byte) {
	file, err := parquet.OpenFile(in, in.Size(), parquet.SkipPageIndex(true))
	harness.Check(t, err)
	var all []byte
	for _, group := range file.RowGroups() {
		rows, buffer := group.Rows(), make([]parquet.Row, 1)
		for n := 1; n > 0; {
			n, err = rows.ReadRows(buffer)
			if !errors.Is(err, io.EOF) {
				harness.Check(t, err)
			}
			for _, value := range slices.Concat(buffer[:n]...) {
				if text := value.ByteArray; value.Kind() == parquet.ByteArray && len(text()) > 0 {
					all = append(all, text()...)
					// The archive packs a small original after one byte.
					layers = append(layers, unpack(t, bytes.Clone(text()[1:]))[1:]...)
				}
			}
		}
		harness.Check(t, rows.Close())
	}
	return append(layers, all)
}

// blocksIn gives the data blocks of an HFile. Each has a header of 33 bytes, and is in gzip or in Hadoop's frames of Snappy.
func blocksIn(t testing.TB, file []byte) (layers [][]byte) {
	const header = 33
	number := func(at []byte) int { return int(binary.BigEndian.Uint32(at)) }
	for ; len(file) > header && len(file) >= header+number(file[8:]); file = file[header+number(file[8:]):] {
		if !bytes.HasPrefix(file, []byte("DATABLK*")) {
			continue
		}
		block := file[header:number(file[29:])]
		if bytes.HasPrefix(block, []byte("\x1F\x8B")) {
			layers = append(layers, unpack(t, block)...)
			continue
		}
		for block = block[4:]; len(block) > 4; block = block[4+number(block):] {
			plain, err := snappy.Decode(nil, block[4:4+number(block)])
			harness.Check(t, err)
			layers = append(layers, plain)
		}
	}
	return layers
}
