// Package faults fails each storage and commit step of one story in turn.
package faults

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/model"
	"dossier/node"
	"dossier/tests/harness"
)

const firstModel = `
tables:
  policy: {key: [id], deleted: gone, columns: {id: bigint, agent: text, gone: boolean}}
  payment: {mode: append, columns: {policy: bigint, amount: bigint}}
  agent: {mode: replace, key: [code], columns: {code: text, name: text}}
documents:
  policy:
    table: policy
    key: [id]
    columns: [id]
    nest:
      agent: {one: agent, join: {agent: code}, columns: [name]}
      payments: {many: payment, join: {id: policy}, columns: [amount]}
`

// The second model has the payments derived again.
var secondModel = strings.Replace(firstModel, "amount: bigint", `amount: "decimal(5,1)"`, 1)

var story = [][]string{
	{"policy.csv", "id,agent,gone\n1,a,\n2,b,\n3,b,\n", "agent.csv", "code,name\na,Ash\nb,Birch\n", "payment-1.csv", "policy,amount\n1,10\n"},
	{"payment-2.csv", "policy,amount\n1,10\n2,20\n"},
	{"agent.csv", "code,name\na,Alder\n", "policy.csv", "id,agent,gone\n3,b,true\n"},
}

const wantDocuments = `{"id":1,"agent":{"name":"Alder"},"payments":[{"amount":10.0},{"amount":10.0}]}
{"id":2,"agent":null,"payments":[{"amount":20.0}]}
`

var wantHistory = map[string]int64{"policy": 4, "payment": 3, "agent": 3}

type telling struct {
	t        *testing.T
	node     *harness.Node
	injector *injector
	up       bool
}

// insist repeats a call as a client would, and starts the node again whenever it has crashed.
func (s *telling) insist(call func(context.Context) error) {
	s.t.Helper()
	harness.Eventually(s.t, "a call succeeds", func() bool {
		if !s.up || s.injector.alive.Err() != nil {
			harness.Check(s.t, s.node.Stop())
			_, err := s.node.Launch()
			s.up = err == nil
			if !s.up {
				return false
			}
		}
		ctx, cancel := context.WithTimeout(s.injector.alive, harness.Patience)
		defer cancel()
		return call(ctx) == nil
	})
}

func (s *telling) apply(yaml string) {
	s.insist(func(ctx context.Context) error {
		change, err := s.node.Apply(ctx, []model.File{{Name: "model.yaml", Text: yaml}}, false)
		if err == nil {
			_, err = s.node.AwaitModel(ctx, change.Version)
		}
		return err
	})
}

func (s *telling) deliver(files []string) {
	var d client.Delivery
	s.insist(func(ctx context.Context) (err error) {
		d, err = s.node.Deliver(ctx, harness.Uploads(files...), client.DeliverOptions{})
		return err
	})
	s.insist(func(ctx context.Context) error {
		_, err := s.node.AwaitDelivery(ctx, d.ID)
		if errors.As(err, new(*client.Problem)) {
			s.t.Fatalf("acknowledged delivery %d is gone: %v", d.ID, err)
		}
		return err
	})
}

func tell(t *testing.T, i *injector) {
	i.calls = map[string]int{}
	s := &telling{t: t, injector: i, node: harness.New(t, harness.Quiet, func(c *node.Config) {
		c.Wrap, c.SweepEvery = i.wrap, 20*time.Millisecond
		c.Sizes.CompactAfter, c.Sizes.RangeBytes = 2, 40 // so that compaction, assemble and archive tasks take part
		c.Sizes.LedgerFiles = 2
	})}
	i.stop = s.node.Stop
	s.apply(firstModel)
	for _, files := range story {
		s.deliver(files)
	}
	s.apply(secondModel)
	s.insist(func(context.Context) error {
		if !i.reached("lake-remove") {
			return errors.New("nothing is swept yet")
		}
		return nil
	})
	s.insist(s.check)
}

func (s *telling) check(ctx context.Context) error {
	var documents bytes.Buffer
	_, exportErr := s.node.Export(ctx, "policy", time.Time{}, &documents)
	verified, verifyErr := s.node.RunJob(ctx, catalog.VerifyJob, "policy")
	health, healthErr := s.node.Health(ctx)
	served, listErr := s.node.Deliveries(ctx, catalog.Served, 0, 100)
	if err := errors.Join(exportErr, verifyErr, healthErr, listErr); err != nil {
		return err
	}
	if documents.String() != wantDocuments || verified.Tally.Different != 0 {
		s.t.Errorf("%d documents differ from a rebuild, and they are:\n%s", verified.Tally.Different, &documents)
	}
	if len(served) != len(story) {
		s.t.Errorf("%d deliveries are served, want %d", len(served), len(story))
	}
	for _, table := range health.Tables {
		if table.HistoryRows != wantHistory[table.Name] {
			s.t.Errorf("%s has %d rows of history, want %d", table.Name, table.HistoryRows, wantHistory[table.Name])
		}
	}
	return nil
}

func TestEveryAcknowledgedDeliveryIsAppliedOnceWhicheverStepFails(t *testing.T) {
	counted := &injector{}
	tell(t, counted)
	harness.Check(t, counted.stop())
	if len(counted.calls) != 9 {
		t.Fatalf("the story does not reach all 9 steps: %v", counted.calls)
	}
	t.Log("calls to fail, in three ways each:", counted.calls)
	for _, step := range slices.Sorted(maps.Keys(counted.calls)) {
		for nth := 1; nth <= counted.calls[step]; nth++ {
			for _, how := range []mode{refused, replyLost, crash} {
				t.Run(fmt.Sprint(step, "-", nth, "-", how), func(t *testing.T) {
					t.Parallel()
					tell(t, &injector{step: step, nth: nth, mode: how})
				})
			}
		}
	}
}
