package sql

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/access"
	"dossier/model/tuple"
	"dossier/query/sql/duck"
	"dossier/query/sql/engine"
	"dossier/query/sql/syntax"
	"dossier/storage/lake/local"
	"dossier/storage/table"
)

func TestMain(m *testing.M) {
	duck.ServeIfChild()
	os.Exit(m.Run())
}

const testModel = `
tables:
  policy: {key: [id], deleted: gone, columns: {id: bigint, carrier: text, holder: {type: text, pii: true}, gone: boolean}}
  claim: {key: [id], columns: {id: bigint, policy: bigint, paid: "decimal(9,2)", opened: date}}
  note: {key: [code], columns: {code: text, policy: bigint, text: text}}
  person: {key: [name], columns: {name: {type: text, pii: true}, carrier: text, town: text}}
views:
  total: {layer: reporting, sql: "select sum(paid) as paid from claim"}
  market: {layer: reporting, sql: "select sum(paid) as paid from claim"}
  initials: {layer: reporting, sql: "select id, holder[1] as letter from policy"}
  anns: {layer: reporting, sql: "select id from policy where holder = 'Ann'"}
  broken: {layer: reporting, sql: "select carrier::bigint as n from policy"}
documents:
  policy: {table: policy, key: [id], nest: {claims: {many: claim, join: {id: policy}}, notes: {many: note, join: {id: policy}}}}
roles:
  plain: {read: [policy, initials, anns, broken, system.jobs]}
  acme: {read: [policy, claim, note, person, total, market], rows: {carrier: A}, shared: [market]}
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type fixture struct {
	Service
	t      *testing.T
	model  *model.Model
	tables map[int]*catalog.Table
}

func newFixture(t *testing.T) *fixture {
	lake, err := local.Open(t.TempDir())
	must(t, err)
	f := &fixture{t: t, tables: map[int]*catalog.Table{}}
	f.Engine = &engine.Engine{Folder: t.TempDir(), MemoryBytes: 256 << 20, Timeout: time.Minute}
	t.Cleanup(func() { must(t, f.Engine.Close()) })
	f.Files = table.NewFiles(lake, t.TempDir(), catalog.DefaultSizes())
	f.Turns = make(chan struct{}, 1) // so a query that kept its turn would hold up the next
	f.model, err = ParseModel(t.Context(), f.Engine, []model.File{{Text: testModel}})
	must(t, err)
	f.model.Identify(model.Names{})
	for _, declared := range f.model.Relations() {
		f.tables[declared.ID] = &catalog.Table{Current: catalog.Current{Indexes: map[string]catalog.Runs{}}}
	}
	f.deliver(1, "policy", "1,A,Ann,", "2,B,Bo,", "3,A,Cy,")
	f.deliver(2, "policy", "1,A,Anna,", "3,A,Cy,true")
	f.deliver(3, "claim", "10,1,1.01,2026-01-31", "20,2,5.00,2026-02-01")
	return f
}

// deliver adds rows, given in key order with commas between their values, to a table's history and as its newest run.
func (f *fixture) deliver(id int64, name string, lines ...string) {
	declared, work := f.model.Table(name), f.Files.NewWorkspace(f.t.Context(), 1)
	defer work.Close()
	current, history := work.NewWriter(table.IndexLayout(declared, model.KeyIndex)), work.NewWriter(table.HistoryLayout(declared))
	for n, line := range lines {
		var row []byte
		for i, text := range strings.Split(line, ",") {
			var err error
			row, err = NewParser().Append(row, declared.Stored[i].Type, []byte(text))
			must(f.t, err)
		}
		row = tuple.AppendInt(tuple.AppendInt(tuple.AppendInt(row, id), 0), int64(n+1))
		row = tuple.AppendText(row, []byte(`{"note":"undeclared"}`))
		current.Add(table.AppendKey(nil, declared, tuple.Fields(nil).Split(row)), row)
		history.Add(nil, tuple.AppendNull(tuple.AppendInt(row, 0)))
	}
	stored := f.tables[declared.ID]
	stored.Indexes[model.KeyIndex] = append(stored.Indexes[model.KeyIndex], current.Close())
	stored.History = append(stored.History, history.Close()...)
	must(f.t, work.Settle())
}

func (f *fixture) request(role model.Role, text string) Request {
	return Request{
		Text: text, Visibility: access.Visibility{Active: f.model}, Access: f.model.Access(role),
		Tables:    func(id int) *catalog.Table { return f.tables[id] },
		BeforePII: func([]string) error { return nil },
		System: func(_ string, out io.Writer) error {
			_, err := fmt.Fprintln(out, `[1,"dedupe","policy","failed","native",null,null,1,0,"bad value Ann"]`)
			return err
		},
	}
}

// rows gives the rows sorted, with spaces between them and - for null.
func (f *fixture) rows(r Request) (string, error) {
	result, err := f.Query(f.t.Context(), r)
	if err != nil {
		return "", err
	}
	defer result.Close()
	var rows []string
	for result.Next() {
		rows = append(rows, joinEach(result.Values, ",", func(text []byte) string {
			if text == nil {
				return "-"
			}
			return string(text)
		}))
	}
	slices.Sort(rows)
	return strings.Join(rows, " "), result.Err()
}

func (f *fixture) expect(r Request, want string) {
	f.t.Helper()
	if got, err := f.rows(r); err != nil || got != want {
		f.t.Errorf("%s ran %s\n got %q (%v)\nwant %q", r.Access.Name, r.Text, got, err, want)
	}
}

func TestAQuerySeesOnlyWhatItsRoleMay(t *testing.T) {
	f := newFixture(t)
	for _, c := range []struct {
		role       model.Role
		text, want string
	}{
		{model.Admin, "select id, holder from policy", "1,Anna 2,Bo"},
		{model.Admin, "select id, holder, _delivery from history.policy where id <> 2", "1,Ann,1 1,Anna,2 3,Cy,1 3,Cy,2"},
		{model.Admin, `select '', null, 'a"' || chr(10), [1]`, ",-,a\"\n,[1]"},
		{model.Admin, "select paid / 8, round(avg(paid) over () / 2, 3) from claim where id = 10", "0.126250000000,0.505"},
		{"plain", "select id, holder from policy", "1,- 2,-"},
		{"plain", "select id from policy where holder = 'Anna'", ""},
		{"plain", "select count(*), count(holder), count(_extra) from history.policy", "5,0,0"},
		{"plain", "from initials", "1,- 2,-"},
		{"plain", "select id, error from system.jobs", "1,-"},
		{"acme", "select id, holder from policy", "1,-"},
		{"acme", "select distinct id from history.policy", "1 3"},
		{"acme", "select id from claim", "10"},
		{"acme", "from total, market", "1.01,6.01"},
		{"acme", "select table_name from information_schema.tables where table_schema = 'public'", "claim market note person policy total"},
	} {
		f.expect(f.request(c.role, c.text), c.want)
	}
}

func TestACachedCopyFollowsDeliveriesRevertsAndMarks(t *testing.T) {
	f := newFixture(t)
	r := f.request("plain", "select id, carrier from history.policy where id in (2, 4)")
	f.expect(r, "2,B")
	f.deliver(4, "policy", "4,A,Di,")
	f.expect(r, "2,B 4,A")
	f.tables[f.model.Table("policy").ID].Reverted = []uint64{1}
	f.expect(r, "4,A")
	f.model.Table("policy").Column("carrier").PII = true
	f.expect(r, "4,-")
}

func TestRefusals(t *testing.T) {
	f := newFixture(t)
	for text, want := range map[string]string{
		"from claim":         `there is no table or view "claim" that role plain may read`,
		"from nothing":       `there is no table or view "nothing" that role plain may read`,
		"from history.claim": "there is no table or view",
		"from system.audit":  "there is no table or view",
		"from anns":          "view anns chooses or orders its rows by PII",
		"from broken":        "view broken failed on its data",
		"drop table policy":  "only SELECT",
		"select $1":          "1 parameter(s), and 0 were given",
	} {
		_, err := f.rows(f.request("plain", text))
		isCallers := errors.As(err, new(*engine.Error)) || errors.As(err, new(*ForbiddenError))
		if !isCallers || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", text, err, want)
		}
	}
}

func TestParametersKeepTheirDigits(t *testing.T) {
	f := newFixture(t)
	for _, c := range []struct{ condition, value, want string }{
		{"id = $1", "20", "20"},
		{"paid > $1", "1.005", "10 20"},
		{"paid > $1", "01.005", "10 20"},
		{"paid / $1 * 3 = 1.01", "3", "10"},
		{"typeof(paid + $1) like 'DECIMAL%' and id = 10", "1.055", "10"},
		{"typeof(paid * $1) like 'DECIMAL%' and id = 10", "12", "10"},
		{"id::text = $1", "10", "10"},
		{"$1 = '007' and id = 10", "7", ""},
		{"id::text = $1", "' or true --", ""},
	} {
		r := f.request(model.Admin, "select id from claim where "+c.condition)
		r.Parameters = []syntax.Parameter{{Value: &c.value}}
		f.expect(r, c.want)
	}
}

func TestAQueryThatDependsOnPIIIsAuditedFirst(t *testing.T) {
	f := newFixture(t)
	for text, want := range map[string]string{
		"select id from policy":                            "<nil>",
		"select paid from claim, policy where holder > ''": "[policy]",
		"select _extra from history.claim":                 "[history.claim]",
		"select letter from initials, anns":                "[anns initials]",
	} {
		r := f.request(model.Admin, text)
		r.BeforePII = func(relations []string) error { return fmt.Errorf("%v", relations) }
		if _, err := f.rows(r); fmt.Sprint(err) != want {
			t.Errorf("%s gave %v, want %s", text, err, want)
		}
	}
}
