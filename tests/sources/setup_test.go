// Package sources tests tables that come from databases, streams and webhooks. Those with real servers need the tag upstream; `make test-upstream` runs them.
package sources

import (
	"os"
	"slices"
	"strings"
	"testing"

	"dossier/client"
	"dossier/query/sql/duck"
	"dossier/tests/harness"
)

var closers []func()

func TestMain(m *testing.M) {
	duck.ServeIfChild()
	code := m.Run()
	for _, close := range slices.Backward(closers) {
		close()
	}
	os.Exit(code)
}

var has, secretFile = harness.Has, harness.SecretFile

type site struct {
	*harness.Node
	t *testing.T
}

func start(t *testing.T, yaml string) site {
	s := site{harness.Start(t, harness.Quiet), t}
	s.UseModel(yaml)
	return s
}

func (s site) source(table string) client.SourceTable {
	s.t.Helper()
	all, err := s.Sources(harness.Context(s.t))
	harness.Check(s.t, err)
	return all[slices.IndexFunc(all, func(t client.SourceTable) bool { return t.Table == table })]
}

func (s site) awaitState(table, state, text string) {
	s.t.Helper()
	defer func() {
		if s.t.Failed() {
			s.t.Logf("%+v", s.source(table))
		}
	}()
	harness.Eventually(s.t, table+" is "+state+" "+text, func() bool {
		now := s.source(table)
		return now.State == state && strings.Contains(now.Error, text)
	})
}

func (s site) steer(name, action string) {
	s.t.Helper()
	steered, err := s.SteerSource(harness.Context(s.t), name, action)
	harness.Check(s.t, err)
	if steered.Version != 0 {
		change, err := s.AwaitModel(harness.Context(s.t), steered.Version)
		harness.Check(s.t, err)
		if change.Error != nil {
			s.t.Fatal(change.Error.Detail)
		}
	}
}

func (s site) attention() string {
	health, err := s.Health(harness.Context(s.t))
	harness.Check(s.t, err)
	return strings.Join(health.Attention, "\n")
}
