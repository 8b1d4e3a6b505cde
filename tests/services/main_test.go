//go:build services

// Package services holds the tests that need real servers, or other programs. `make test-services` runs them.
package services

import (
	"cmp"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"dossier/node"
	"dossier/query/sql/duck"
	"dossier/tests/hadoop"
	"dossier/tests/harness"
)

var (
	started   *hadoop.Cluster
	startOnce = sync.OnceValue(func() (err error) {
		started, err = hadoop.Open(hadoop.Options{SmallBlocks: true})
		return err
	})
	names  atomic.Int64
	python = cmp.Or(os.Getenv("PYTHON"), "python3")
)

// servers returns the cluster that tests share, starting it for the first that asks.
func servers(t *testing.T) *hadoop.Cluster {
	harness.Check(t, startOnce())
	return started
}

func TestMain(m *testing.M) {
	duck.ServeIfChild()
	code := m.Run()
	if started != nil {
		_ = started.Close()
	}
	os.Exit(code)
}

func unusedName() string { return fmt.Sprint("test", names.Add(1)) }

// onHadoop gives nodes a fresh lake and store.
func onHadoop(t *testing.T) func(*node.Config) {
	lake, store := servers(t).Lake(unusedName()), servers(t).Store(unusedName())
	return func(c *node.Config) { c.Lake, c.Store = lake, store }
}
