package codec

import (
	"errors"
	"hash/crc32"
	"io"
	"os"

	"dossier/catalog"
	"dossier/storage/lake"
)

// VerifyPages is for a Parquet file of the first release, of which only the pages have checksums.
func VerifyPages(local *os.File, file catalog.File) error {
	index, err := ReadPageIndex(local, file)
	if err != nil {
		return err
	}
	for _, column := range index.chunks {
		page := newColumnPage(column)
		for number := range index.pages() {
			if err := page.load(local, index, number, scanBytes); err != nil {
				return err
			}
		}
		page.close()
	}
	return nil
}

// MeasureTail gives the Tail and TailChecksum of a file of the first release.
func MeasureTail(local *os.File, file catalog.File) (size int64, checksum uint32, err error) {
	index, err := ReadPageIndex(local, file)
	if err != nil {
		return 0, 0, err
	}
	file.Tail = file.Bytes - index.pagesEnd()
	tail, err := readTail(local, file)
	return file.Tail, crc32.Checksum(tail, Castagnoli), err
}

func readTail(local io.ReaderAt, file catalog.File) ([]byte, error) {
	tail := make([]byte, file.Tail)
	_, err := local.ReadAt(tail, file.Bytes-file.Tail)
	if errors.Is(err, io.EOF) {
		err = lake.Damaged(file, "it is cut short")
	}
	return tail, err
}
