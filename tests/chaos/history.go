// Package chaos runs real nodes on real HDFS and HBase through a seeded series of faults, and checks what clients saw. `make chaos` runs it.
package chaos

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// Model has each delivery leave its number in three tables, for each of its policies. So a document shows which deliveries it has, and whether it
// has them whole.
const Model = `
tables:
  policy: {key: [id], version: last, columns: {id: bigint, last: bigint}}
  debit: {mode: append, columns: {policy: bigint, delivery: bigint}}
  credit: {mode: append, columns: {policy: bigint, delivery: bigint}}
documents:
  policy:
    table: policy
    key: [id]
    nest:
      debits: {many: debit, join: {id: policy}, columns: [delivery], order: [delivery]}
      credits: {many: credit, join: {id: policy}, columns: [delivery], order: [delivery]}
`

// ModelWithTotals also has each policy's sums, through a view on a union and a view on that view.
const ModelWithTotals = Model + `      total: {one: total, join: {id: policy}, columns: [entries, sum]}
views:
  sides:
    layer: unified
    materialize: true
    key: [policy, side]
    sql: |
      select policy, side, count(*) as entries, sum(delivery) as sum
      from (select policy, delivery, 'debit' as side from debit union all select policy, delivery, 'credit' from credit) group by all
  total:
    layer: reporting
    materialize: true
    key: [policy]
    sql: select policy, sum(entries) as entries, sum(sum) as sum from sides join policy on policy.id = sides.policy group by 1
`

// Violation is a broken promise.
type Violation string

// The violations.
const (
	Lost      Violation = "lost"
	Twice     Violation = "applied twice"
	Torn      Violation = "torn"
	Backwards Violation = "went backwards"
	Invented  Violation = "never sent"
	Missing   Violation = "not found"
	Refused   Violation = "refused"
	Mistimed  Violation = "wrong time"
)

type numbers = map[int]bool

// History is the clients' own ledger, and the oracle that judges documents by it. It shares no code with the product.
type History struct {
	// HasTotals says that the model is ModelWithTotals.
	HasTotals bool
	mu        sync.Mutex
	// By policy: deliveries that were sent, that were acknowledged, and that a client has seen or been told are served.
	sent, acknowledged, shown map[int]numbers
	policies                  map[int][]int // by delivery
	violations                []string
}

// NewHistory starts an empty history.
func NewHistory() *History {
	return &History{sent: map[int]numbers{}, acknowledged: map[int]numbers{}, shown: map[int]numbers{}, policies: map[int][]int{}}
}

func add(sets map[int]numbers, policy, delivery int) {
	if sets[policy] == nil {
		sets[policy] = numbers{}
	}
	sets[policy][delivery] = true
}

func (h *History) note(sets map[int]numbers, delivery int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, policy := range h.policies[delivery] {
		add(sets, policy, delivery)
	}
}

// Send notes a new delivery for the policies, and returns its number and its files' names and contents in turn.
func (h *History) Send(policies ...int) (delivery int, files []string) {
	h.mu.Lock()
	delivery = len(h.policies) + 1
	h.policies[delivery] = policies
	h.mu.Unlock()
	h.note(h.sent, delivery)
	var rows string
	for _, policy := range policies {
		rows += fmt.Sprintf("%d,%d\n", policy, delivery)
	}
	name := func(table string) string { return fmt.Sprintf("%s-%d.csv", table, delivery) }
	return delivery, []string{name("policy"), "id,last\n" + rows, name("debit"), "policy,delivery\n" + rows, name("credit"), "policy,delivery\n" + rows}
}

// Acknowledge notes that a node has called the delivery durable.
func (h *History) Acknowledge(delivery int) { h.note(h.acknowledged, delivery) }

// Served notes that a node has said that lookups show the delivery.
func (h *History) Served(delivery int) { h.note(h.shown, delivery) }

// Violate notes a broken promise.
func (h *History) Violate(kind Violation, format string, args ...any) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.violations = append(h.violations, string(kind)+": "+fmt.Sprintf(format, args...))
}

// Violations lists what has gone wrong so far.
func (h *History) Violations() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.violations)
}

// Read is called before a lookup, and its result with the answer: the document, or nil for a 404.
// The last reads, made once all is served, must show every acknowledged delivery.
func (h *History) Read(policy int, last bool) func(body []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	due, missing := maps.Clone(h.shown[policy]), Backwards
	if last {
		due, missing = maps.Clone(h.acknowledged[policy]), Lost
	}
	return func(body []byte) {
		if body == nil && len(due) > 0 {
			h.Violate(Missing, "policy %d exists, and its lookup was a 404", policy)
			return
		}
		has := h.deliveriesIn(policy, body)
		for delivery := range due {
			if !slices.Contains(has, delivery) {
				h.Violate(missing, "policy %d lacks delivery %d", policy, delivery)
			}
		}
		for _, delivery := range has {
			h.mu.Lock()
			add(h.shown, policy, delivery)
			sent := h.sent[policy][delivery]
			h.mu.Unlock()
			if !sent {
				h.Violate(Invented, "policy %d has delivery %d", policy, delivery)
			}
		}
	}
}

func (h *History) deliveriesIn(policy int, body []byte) (has []int) {
	if body == nil {
		return nil
	}
	var document struct {
		ID, Last        int
		Debits, Credits []struct{ Delivery int }
		Total           struct{ Entries, Sum int }
	}
	err := json.Unmarshal(body, &document)
	sum := 0
	for _, debit := range document.Debits {
		has = append(has, debit.Delivery)
		sum += debit.Delivery
	}
	if h.HasTotals && (document.Total.Entries != 2*len(has) || document.Total.Sum != 2*sum) {
		h.Violate(Torn, "the total of policy %d is %+v, and its deliveries are %v", policy, document.Total, has)
	}
	if err != nil || document.ID != policy || !slices.Equal(document.Debits, document.Credits) || slices.Max(append(has, 0)) != document.Last {
		h.Violate(Torn, "policy %d is %.300s", policy, body)
	}
	if len(slices.Compact(slices.Clone(has))) != len(has) {
		h.Violate(Twice, "policy %d has deliveries %v", policy, has)
	}
	return has
}

// Rows is how many rows each table must have received, once every delivery is acknowledged.
func (h *History) Rows() (rows int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, policies := range h.policies {
		rows += int64(len(policies))
	}
	return rows
}
