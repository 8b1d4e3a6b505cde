package planner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/delivery"
	"dossier/model"
	"dossier/model/check"
	"dossier/model/parse"
)

var actions = []struct {
	weight int
	do     func(*simulation)
}{
	{130, func(s *simulation) { s.endTask() }},
	{22, (*simulation).deliver},
	{15, func(s *simulation) {
		endTask := func() { s.endTask() }
		s.together(endTask, oneOf(s, endTask, s.deliver), endTask)
	}},
	{10, func(s *simulation) {
		s.pass(oneOf(s, time.Second, time.Second, time.Second, time.Minute, time.Minute, time.Hour))
	}},
	{8, (*simulation).repeatCommand},
	{8, (*simulation).advanceConnector},
	{6, (*simulation).disturbNode},
	{6, (*simulation).actOnDelivery},
	{4, (*simulation).changeModel},
	{4, (*simulation).operate},
	{1, (*simulation).damage},
}

func (s *simulation) step() {
	total := 0
	for _, action := range actions {
		total += action.weight
	}
	draw := s.IntN(total)
	for _, action := range actions {
		draw -= action.weight
		if draw < 0 {
			action.do(s)
			return
		}
	}
}

func (s *simulation) startCluster() {
	// A cluster that starts with one node has the latest version of the state. Others stay on the first until an upgrade.
	if s.oneIn(4) {
		s.mayHaveStaleViews = true
		s.addNode()
	}
	s.do(plan.Command{Found: &plan.Found{ID: "cluster", Node: "first"}})
	s.do(plan.Command{ClaimStore: &plan.ClaimStore{Node: "first", Label: "store"}})
	s.updateNode("first", "")
	for range s.IntN(3) {
		s.addNode()
	}
	s.features = features(s.Uint32())
	s.changeModel()
}

func (s *simulation) addNode() {
	s.sessions++
	id := fmt.Sprint("node", s.sessions)
	s.do(plan.Command{Admit: &plan.Admit{Node: id, Address: id}})
	s.updateNode(id, "")
}

// updateNode is a node's heartbeat. Without a session, its process is a new one.
func (s *simulation) updateNode(id, session string) {
	s.sessions++
	info := catalog.NodeInfo{
		Address: id,
		Session: cmp.Or(session, fmt.Sprint(s.sessions)),
		Slots:   2,
		Fit:     true,
		Store:   s.state.Cluster.Store,
		Spark:   id != "first",
	}
	if !s.calm && s.oneIn(12) {
		info.Fit = false
	}
	s.do(plan.Command{UpdateNode: &plan.UpdateNode{Node: id, NodeInfo: info}})
}

func (s *simulation) disturbNode() {
	node := pick(s, s.state.Nodes.All(), nil)
	switch draw := s.IntN(40); {
	case !node.Present() || !node.Fit:
		s.updateNode(node.ID, oneOf(s, node.Session, ""))
	case draw < 12:
		s.do(plan.Command{Lose: &plan.Lose{Node: node.ID, Session: node.Session}})
	case draw < 28:
		s.updateNode(node.ID, "")
	case draw < 34:
		s.do(plan.Command{Drain: &plan.Drain{Node: node.ID, Undo: node.Draining}})
	case draw < 38 && s.state.Nodes.Len() < 4:
		s.addNode()
	case draw == 39:
		s.do(plan.Command{Found: &plan.Found{Node: node.ID, Epoch: s.state.Cluster.Epoch + 1}})
	}
	if other := pick(s, s.state.Nodes.All(), nil); other.ID != node.ID && s.oneIn(10) {
		s.do(plan.Command{Remove: &plan.Remove{Node: other.ID}})
	}
}

// repeatCommand sends a recent command again. Those that a stale sender could never send are left out.
func (s *simulation) repeatCommand() {
	text := s.sent[len(s.sent)-1-s.IntN(min(len(s.sent), 10))]
	if !strings.HasPrefix(string(text), `{"found"`) && !strings.HasPrefix(string(text), `{"remove"`) {
		s.send(text)
	}
}

// features has a bit for each optional line of modelText.
type features uint32

// A line that starts with a digit is in the model only if that feature is.
const modelText = `
sources:
  pas: {postgres: {url_env: URL}}
  web: {webhook: {secret_env: SECRET}}
tables:
  policy:
    key: [id]
    columns:
      id: bigint
0     holder: text
  claim: {key: [id], columns: {id: bigint, policy_id: bigint}}
  payment: {mode: append, bad_rows: quarantine, columns: {policy_id: bigint}}
1 note: {key: [id], columns: {id: bigint, policy_id: bigint}}
2 rate: {mode: replace, key: [id], columns: {id: bigint}}
  party: {from: {source: pas, every: 1m}, key: [id], columns: {id: bigint}}
3 quote: {from: web}
4 broker: {key: [id], checks: [{not_null: name}], columns: {id: bigint, name: {type: text, optional: true}}}
5views:
5 totals: {layer: unified, sql: claim, materialize: true, key: [id]}
5 both: {layer: unified, sql: totals payment party, materialize: true, key: [id]}
5 hourly: {layer: unified, sql: policy, materialize: true, key: [id], every: 1h}
5 report: {layer: unified, sql: hourly both, materialize: true, key: [id]}
documents:
  policy:
    table: policy
    key: [id]
6   find: {number: id}
    nest:
      payments: {many: payment, join: {id: policy_id}}
7     claims: {many: claim, join: {id: policy_id}}
1     notes: {many: note, join: {id: policy_id}}
5     total: {one: totals, join: {id: id}}
5     both: {one: both, join: {id: id}}
8 claim: {table: claim, key: [id]}
9replicas: {bq: {tables: [policy], every: 1m, bigquery: {project: p, dataset: d, credentials_file: /key}}}
9after: {notify: {tables: '*', command: notify, retries: 1}}
`

// fakeAnalyst takes a query to be the names that it reads, and to give one column.
type fakeAnalyst struct{}

func (fakeAnalyst) Reads(sql string) ([]string, error) {
	if strings.HasPrefix(sql, "SELECT") { // a check
		sql = "broker"
	}
	return strings.Fields(sql), nil
}

// Plan gives the table claim an index.
func (fakeAnalyst) Plan(_ *model.Model, view *model.Table) (*model.ViewPlan, error) {
	if view.Name != "totals" {
		return &model.ViewPlan{Obstacle: "it is made up"}, nil
	}
	return &model.ViewPlan{Steps: []*model.Step{{Lookup: model.Lookup{Relation: "claim", Columns: []string{"policy_id"}}}}}, nil
}

func (fakeAnalyst) Shape(*model.Model, string) (check.Shape, error) {
	return check.Shape{Columns: []*model.Column{{Name: "id", Type: model.Type{Kind: model.Bigint}}}}, nil
}

func (s *simulation) changeModel() {
	s.features ^= 1 << s.IntN(10)
	var text strings.Builder
	for line := range strings.Lines(modelText) {
		if digit := line[0] - '0'; digit > 9 {
			text.WriteString(line)
		} else if s.features&(1<<digit) != 0 && line[1] == ' ' {
			text.WriteString(" " + line[1:])
		} else if s.features&(1<<digit) != 0 {
			text.WriteString(line[1:])
		}
	}
	m, err := parse.Model([]model.File{{Name: "model.yaml", Text: text.String()}}, fakeAnalyst{})
	require(err == nil, "the simulation's model is wrong: %v", err)
	s.do(plan.Command{Propose: &plan.Propose{Model: m, Confirmed: s.state.Cluster.StateVersion() > 1 && !s.oneIn(4)}})
}

// newPart draws its name and content from so few that repeats are common.
func (s *simulation) newPart(t *model.Table) catalog.Part {
	raw := s.files.newFile(catalog.RawZone, s.state.Cluster.Fence, oneOf[int64](s, 3, 3, 3, 3, 30, 5000), nil)
	return catalog.Part{Table: t.ID, TableName: t.Name, Name: fmt.Sprintf("%s_%d.csv", t.Name, s.IntN(4)), Raw: raw, SHA256: fmt.Sprint(s.IntN(8))}
}

func (s *simulation) land(c *plan.Land) {
	c.Node = pick(s, s.state.Nodes.All(), nil).ID
	c.FingerprintLookup = s.files.lookUp(s.state, delivery.New(c))
	s.do(plan.Command{Land: c})
}

func (s *simulation) deliver() {
	c := &plan.Land{DryRun: s.oneIn(15)}
	for range oneOf(s, 1, 1, 1, 2, 3) {
		t := pick(s, slices.Values(s.state.Model().Tables), func(t *model.Table) bool { return t.From == nil })
		if t == nil {
			return
		}
		c.Parts = append(c.Parts, s.newPart(t))
	}
	c.Parts[0].Wrapped = s.oneIn(10)
	if s.oneIn(6) {
		c.IdempotencyKey = fmt.Sprint(s.IntN(5))
	}
	s.land(c)
}

func (s *simulation) actOnDelivery() {
	held := pick(s, s.state.Pending.All(), func(d *catalog.Delivery) bool { return d.Status == catalog.Held || s.oneIn(20) })
	if held != nil && !s.oneIn(3) {
		s.do(plan.Command{Decide: &plan.Decide{Delivery: held.ID, Release: !s.oneIn(3)}})
		return
	}
	d := pick(s, slices.Values(s.files.deliveries(s.state)), func(d *catalog.Delivery) bool { return d.Status.Settled() })
	switch {
	case d == nil:
	case d.Status == catalog.Rejected && !d.DryRun:
		parts := slices.Clone(d.Parts)
		for i := range parts {
			parts[i].Raw = s.files.newFile(catalog.RawZone, s.state.Cluster.Fence, parts[i].Raw.Rows, nil)
		}
		s.land(&plan.Land{Parts: parts, Source: d.Source, Retry: d.ID})
	case d.Total().Bad > 0 && s.oneIn(2):
		s.do(plan.Command{DismissRows: &plan.DismissRows{Delivery: d.ID, By: "someone"}})
	default:
		s.do(plan.Command{Revert: &plan.Revert{Delivery: d, FingerprintLookup: s.files.lookUp(s.state, d)}})
	}
}

func (s *simulation) advanceConnector() {
	if t := s.state.Model().Table("quote"); t != nil && s.oneIn(4) {
		name, digest := delivery.CallFingerprint(t.ID, fmt.Sprint(s.IntN(6)), nil)
		s.land(&plan.Land{Parts: []catalog.Part{s.newPart(t)}, Source: "web", Calls: map[string]string{name: digest}})
		return
	}
	assignment := pick(s, s.state.Assignments.All(), nil)
	if assignment == nil {
		return
	}
	c := s.state.Model().Connector(assignment.Connectors[0])
	progress := catalog.Progress{Connector: c.Name, Position: encode(len(s.sent))}
	advance := &plan.Advance{Assignment: assignment.Fence, Step: assignment.Step + 1, Ends: s.oneIn(2), Error: oneOf(s, "", "", "no route")}
	if !c.IsSource() {
		progress.Moved, progress.Pin = true, oneOf(s, catalog.PinCurrent, catalog.PinSent)
	}
	advance.Progress = []catalog.Progress{progress}
	if c.IsSource() && !advance.Ends {
		part := s.newPart(c.Table)
		part.Captured = oneOf(s, catalog.Rows, catalog.Gone)
		s.land(&plan.Land{Parts: []catalog.Part{part}, Source: "pas", Advance: advance})
		return
	}
	s.do(plan.Command{Advance: advance})
}

// operate is an operator's command.
func (s *simulation) operate() {
	document := oneOf(s, "policy", "claim")
	var nodes []string
	for node := range s.state.Nodes.All() {
		nodes = append(nodes, node.ID)
	}
	commands := []plan.Command{
		{BuildAll: &plan.BuildAll{Document: document, Verify: s.oneIn(2)}},
		{Cancel: &plan.Cancel{Job: cmp.Or(pick(s, s.state.Jobs.All(), nil), &catalog.Job{}).ID}},
		{Refresh: &plan.Refresh{View: oneOf(s, "totals", "both", "hourly")}},
		{VerifyView: &plan.VerifyView{View: "totals"}},
		{RunChecks: &plan.RunChecks{}},
		{Scrub: &plan.Scrub{}},
		{Upgrade: &plan.Upgrade{Nodes: nodes}},
		{Seal: &plan.Seal{Fence: s.state.Cluster.Fence}},
		{PutToken: &plan.PutToken{Token: catalog.Token{ID: document, ExpiresAt: s.now}}},
		{RevokeToken: &plan.RevokeToken{ID: document}},
		{Audit: &plan.Audit{Node: "first", Files: []catalog.File{s.files.newFile(catalog.HistoryZone, s.state.Cluster.Fence, 1, nil)}}},
	}
	if c := pick(s, slices.Values(s.state.Model().Connectors), nil); c != nil {
		how := oneOf(s, plan.Pause, plan.Resume, plan.Resume, plan.Backfill)
		if c.IsSource() {
			how = oneOf(s, how, plan.Replay, plan.Dismiss)
		}
		commands = append(commands, plan.Command{Steer: &plan.Steer{Connectors: []string{c.Name}, How: how}})
	}
	s.do(oneOf(s, commands...))
}

// damage reports a derived file as damaged, or has the store lose the versions of a document.
func (s *simulation) damage() {
	if s.oneIn(4) {
		generations := map[catalog.Collection]uint64{catalog.Versions: uint64(len(s.sent))}
		s.do(plan.Command{SetGenerations: &plan.SetGenerations{Document: "policy", Store: s.state.Cluster.Store, Generations: generations}})
		return
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(s.state.Files())), func(name string) bool {
		return strings.HasPrefix(name, catalog.RawZone) || strings.HasPrefix(name, catalog.LedgerZone)
	})
	if len(names) > 0 {
		s.mayHaveStaleViews = true
		s.do(plan.Command{ReportDamage: &catalog.Findings{Damaged: []catalog.Damage{{Name: oneOf(s, names...), Reason: "a bit has flipped"}}}})
	}
}
