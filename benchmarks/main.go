// Command benchmarks measures Dossier beside its peers, on one machine and in one run.
// `make bench` runs it, and docs/performance.md gives the method.
//
// Every figure is a ratio of two measures, so that it means the same on another machine. Each entry of sections can be run alone, with -only.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/sirupsen/logrus"
)

// run is what the sections share.
type run struct {
	policies int
	// Pathway needs older libraries than the tests do, so the peers that only this command uses have a Python of their own.
	python, peersPython string
	folder              string
	report
}

var sections = []struct {
	name    string
	measure func(*run)
}{
	{"peers", (*run).peers}, {"changes", (*run).changes}, {"upkeep", (*run).upkeep}, {"growth", (*run).growth},
	{"memory", (*run).memory}, {"lookups", (*run).lookups}, {"analysis", (*run).analysis}, {"views", (*run).views},
	{"layouts", (*run).layouts}, {"sources", (*run).sources}, {"replicas", (*run).replicas}, {"erasure", (*run).erasure},
	{"hadoop", (*run).hadoop}, {"spark", (*run).spark},
}

func main() {
	r := &run{}
	flag.IntVar(&r.policies, "policies", 100_000, "the size of the book; growth, memory, views and spark load ten times as many")
	flag.StringVar(&r.python, "python", "python3", "a Python with duckdb and pyspark")
	flag.StringVar(&r.peersPython, "peers-python", "python3", "a Python with chdb and pathway")
	var names []string
	for _, section := range sections {
		names = append(names, section.name)
	}
	only := flag.String("only", "", "some of "+strings.Join(names, ","))
	chart := flag.String("chart", "", "where to write an SVG chart of the times")
	bare := flag.Int("bare", 0, "only serve bodies of this size, as the peer of lookups")
	flag.Parse()
	if *bare > 0 {
		serveBare(*bare)
	}
	// gohbase and its ZooKeeper client chatter.
	log.SetOutput(io.Discard)
	logrus.SetOutput(io.Discard)
	r.folder = must(os.MkdirTemp("", "dossier-bench-"))
	defer os.RemoveAll(r.folder)
	r.header()
	for _, section := range sections {
		if *only == "" || slices.Contains(strings.Split(*only, ","), section.name) {
			section.measure(r)
		}
	}
	if *chart != "" {
		check(os.WriteFile(*chart, []byte(r.chart()), 0o600))
	}
}

// check panics, so that servers are stopped and files removed on the way out.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func expect(condition bool, format string, args ...any) {
	if !condition {
		panic(fmt.Sprintf(format, args...))
	}
}
