package main

import (
	"io"
	"os"
	"path/filepath"
	"runtime/pprof"
	"strconv"
	"testing"
	"time"

	"dossier/tests/harness"
)

// BenchmarkUsualWork is what `make profile` records for the compiler: a first load, some days, and an export.
// It starts the profile itself, so that making the book is not part of it.
func BenchmarkUsualWork(b *testing.B) {
	o, book := options{model: "../model/tables", policies: 100_000, years: 3, days: 10, seed: 1}, filepath.Join(b.TempDir(), "book")
	harness.Check(b, generate(o, book))
	if path := os.Getenv("PROFILE"); path != "" {
		out, err := os.Create(path)
		harness.Check(b, err)
		defer out.Close()
		harness.Check(b, pprof.StartCPUProfile(out))
		defer pprof.StopCPUProfile()
	}
	for b.Loop() {
		n := startWithModel(b)
		loadFolder(b, n, book)
		for day := range o.days {
			loadFolder(b, n, book+"-day-"+strconv.Itoa(day+1))
		}
		_, err := n.Export(b.Context(), "policy", time.Time{}, io.Discard)
		harness.Check(b, err)
	}
}
