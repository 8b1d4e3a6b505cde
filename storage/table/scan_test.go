package table

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dossier/catalog"
	"dossier/storage/lake/local"
)

// A file that stays open keeps its space after the cache or the sweeper has removed it.
func TestNoFileStaysOpenAfterItsCursor(t *testing.T) {
	folder := t.TempDir()
	local, err := local.Open(folder)
	if err != nil {
		t.Fatal(err)
	}
	w := NewFiles(local, t.TempDir(), catalog.DefaultSizes()).NewWorkspace(t.Context(), 1)
	defer w.Close()
	out := w.NewWriter(WorkLayout)
	out.Add([]byte("key"), []byte("row"))
	run := out.Close()
	if err := w.Settle(); err != nil {
		t.Fatal(err)
	}
	open := func() (count int) {
		descriptors, _ := filepath.Glob("/proc/self/fd/*")
		for _, descriptor := range descriptors {
			if target, _ := os.Readlink(descriptor); strings.HasPrefix(target, folder) {
				count++
			}
		}
		return count
	}
	cursor := w.NewCursor(catalog.Runs{run}, 1)
	found, during := cursor.Seek(nil), open()
	cursor.Close()
	if !found || during != 1 || open() != 0 {
		t.Errorf("%d files were open during the read, and %d are after it", during, open())
	}
}
