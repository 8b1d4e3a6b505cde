// Package laketest is the contract that every lake must meet.
//
// A back end's test calls Run with a location. The suite opens it more than once, to see what another node would.
package laketest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"dossier/storage/backend"
	"dossier/storage/lake"
	"dossier/storage/lake/hdfs"
)

// Run tests the lake at a location that has not been used.
func Run(t *testing.T, location string, site hdfs.Site) {
	for name, test := range map[string]func(*subject){
		"files come back whole, also to another node": filesComeBackWhole,
		"a part of a file is read without a copy":     partsAreRead,
		"a name is used once":                         aNameIsUsedOnce,
		"a missing file is told apart from a failure": missingFiles,
		"an open file outlives its removal":           openOutlivesRemoval,
		"an evicted file is read from the lake again": eviction,
		"a list has all files below a folder":         listing,
		"writers do not disturb each other":           concurrentWriters,
	} {
		t.Run(name, func(t *testing.T) { test(open(t, location, site)) })
	}
}

type subject struct {
	*testing.T
	lake     lake.Lake
	location string
	site     hdfs.Site
	scratch  string
}

func open(t *testing.T, location string, site hdfs.Site) *subject {
	s := &subject{T: t, location: location, site: site, scratch: t.TempDir()}
	var err error
	// The cache is small, so that copies are evicted too.
	s.lake, err = backend.OpenLake(location, hdfs.Cache{Folder: filepath.Join(s.scratch, "cache"), Bytes: 1 << 20}, site)
	s.must(err)
	t.Cleanup(func() { s.must(s.lake.Close()) })
	return s
}

func (s *subject) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *subject) put(name string, content []byte) error {
	local, err := os.CreateTemp(s.scratch, "")
	if err != nil {
		return err
	}
	_, err = local.Write(content)
	return errors.Join(err, local.Close(), s.lake.Put(s.Context(), name, local.Name()))
}

func (s *subject) expect(name string, want []byte) {
	s.Helper()
	file, err := s.lake.Open(s.Context(), name)
	s.must(err)
	defer file.Close()
	if got, err := io.ReadAll(file); err != nil || !bytes.Equal(got, want) {
		s.Fatalf("%s has %d bytes that are not the %d written: %v", name, len(got), len(want), err)
	}
}

func (s *subject) list(folder string) (names []string) {
	s.must(s.lake.List(s.Context(), folder, func(e lake.Entry) {
		names = append(names, e.Name)
		if e.Modified.IsZero() {
			s.Errorf("%s has no time", e.Name)
		}
	}))
	return slices.Sorted(slices.Values(names))
}

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(content)
	return content
}

func filesComeBackWhole(s *subject) {
	other := open(s.T, s.location, s.site)
	for _, size := range []int{0, 1, 512, 64<<10 + 1, 4 << 20, 9<<20 + 7} {
		name := fmt.Sprint("whole/deep/down/", size)
		s.must(s.put(name, noise(size)))
		s.expect(name, noise(size))
		other.expect(name, noise(size))
	}
}

func partsAreRead(s *subject) {
	content, other := noise(3<<20), open(s.T, s.location, s.site)
	s.must(s.put("parts/file", content))
	hadLocal := other.lake.HasLocal("parts/file")
	for _, offset := range []int{0, 511, 1 << 20, len(content) - 1000, len(content) - 10, len(content), len(content) + 1} {
		part, want := make([]byte, 1000), content[min(offset, len(content)):min(offset+1000, len(content))]
		n, err := other.lake.ReadAt(s.Context(), "parts/file", part, int64(offset))
		if !bytes.Equal(part[:n], want) || (n == len(part)) != (err == nil) || (err != nil && !errors.Is(err, io.EOF)) {
			s.Errorf("at %d it read %d bytes, and %v", offset, n, err)
		}
	}
	if other.lake.HasLocal("parts/file") != hadLocal {
		s.Error("reading parts has made a copy")
	}
	if _, err := other.lake.ReadAt(s.Context(), "parts/missing", make([]byte, 1), 0); !errors.Is(err, fs.ErrNotExist) {
		s.Errorf("reading a missing file gave %v", err)
	}
}

func aNameIsUsedOnce(s *subject) {
	s.must(s.put("once/file", []byte("first")))
	if s.put("once/file", []byte("second")) == nil {
		s.Error("a second file was taken under one name")
	}
	open(s.T, s.location, s.site).expect("once/file", []byte("first"))
}

func missingFiles(s *subject) {
	if _, err := s.lake.Open(s.Context(), "missing/file"); !errors.Is(err, fs.ErrNotExist) {
		s.Errorf("opening a missing file gave %v", err)
	}
	s.must(s.lake.Remove(s.Context(), "missing/file"))
	if names := s.list("missing"); names != nil {
		s.Errorf("a missing folder lists %v", names)
	}
}

func openOutlivesRemoval(s *subject) {
	s.must(s.put("removed/file", []byte("content")))
	file, err := s.lake.Open(s.Context(), "removed/file")
	s.must(err)
	defer file.Close()
	s.must(s.lake.Remove(s.Context(), "removed/file"))
	if got, err := io.ReadAll(file); string(got) != "content" {
		s.Errorf("read %q, %v", got, err)
	}
	if _, err := s.lake.Open(s.Context(), "removed/file"); !errors.Is(err, fs.ErrNotExist) {
		s.Errorf("opening a removed file gave %v", err)
	}
}

func eviction(s *subject) {
	s.must(s.put("evicted/file", []byte("damaged")))
	s.expect("evicted/file", []byte("damaged"))
	other := open(s.T, s.location, s.site)
	s.must(other.lake.Remove(s.Context(), "evicted/file"))
	s.must(other.put("evicted/file", []byte("put back")))
	s.lake.Evict("evicted/file")
	s.expect("evicted/file", []byte("put back"))
}

func listing(s *subject) {
	want := []string{"listed/a", "listed/b/c", "listed/b/d/e"}
	for _, name := range append(want, "listed-not/a") {
		s.must(s.put(name, nil))
	}
	if got := s.list("listed"); !slices.Equal(got, want) {
		s.Errorf("listed %v, want %v", got, want)
	}
}

func concurrentWriters(s *subject) {
	failures := make([]error, 24)
	var writers sync.WaitGroup
	for i := range failures {
		writers.Go(func() { failures[i] = s.put(fmt.Sprint("many/new/", i), noise(1000+i)) })
	}
	writers.Wait()
	s.must(errors.Join(failures...))
	other := open(s.T, s.location, s.site)
	for i := range failures {
		other.expect(fmt.Sprint("many/new/", i), noise(1000+i))
	}
}
