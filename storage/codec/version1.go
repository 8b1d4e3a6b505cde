package codec

import (
	"hash/crc32"
	"os"

	"dossier/catalog"
)

// VerifyPages reads and checks every page. It is for a file of the first release, in which only the pages have checksums.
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
