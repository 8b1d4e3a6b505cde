// Package analysis tests SQL, views, search and roles. It is apart from tests/api because it links DuckDB.
package analysis

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"dossier/client"
	"dossier/model"
	"dossier/node"
	"dossier/query/sql/duck"
	"dossier/tests/harness"
)

func TestMain(m *testing.M) {
	duck.ServeIfChild()
	os.Exit(m.Run())
}

// Whatever a restricted role must not see has SECRET in it, and whatever is another carrier's has FOREIGN.
const book = `
tables:
  policy:
    key: [id]
    deleted: gone
    columns: {id: bigint, number: text, carrier: text, holder: bigint, note: text, gone: {type: boolean, optional: true}}
  party: {key: [id], columns: {id: bigint, surname: {type: text, pii: true, description: The family name.}, town: text}}
  claim: {key: [id], columns: {id: bigint, policy: bigint, carrier: text, cause: text}}
  payment: {mode: append, columns: {policy: bigint, amount: "decimal(8,2)", payee: text}}
  product: {key: [code], columns: {code: text}}
views:
  people: {layer: source, sql: "select id, upper(surname) as surname, town from party"}
  totals:
    layer: reporting
    materialize: true
    key: [policy]
    per: [carrier]
    sql: select policy, sum(amount) as paid, max(payee) as payee from payment group by policy
  causes: {layer: reporting, materialize: true, sql: "select string_agg(cause order by id) as causes from claim"}
  silvas: {layer: reporting, sql: "select id from party where surname like '%Silva%'"}
documents:
  policy:
    table: policy
    key: [number]
    columns: [number, carrier, note]
    find: {surname: holder.surname, town: holder.town, cause: claims.cause}
    nest:
      holder: {one: party, join: {holder: id}, columns: [surname, town]}
      claims: {many: claim, join: {id: policy}, columns: [id, carrier, cause]}
      totals: {one: totals, join: {id: policy}, columns: [paid, payee]}
  account: {table: policy, key: [id], nest: {payments: {many: payment, join: {id: policy}}}}
roles:
  acme: {read: ["*"], rows: {carrier: ACME}, shared: [product], groups: [acme-staff]}
  finance: {read: [totals]}
  admin: {groups: [operations]}
`

// openBook has no role with row filters, so a test may add tables that have no carrier.
var openBook = strings.Replace(book, "  acme: {", "  # acme: {", 1)

type site struct {
	*harness.Node
	t *testing.T
}

var expect = harness.Expect

func start(t *testing.T, configure ...func(*node.Config)) site {
	t.Parallel()
	s := site{harness.Start(t, append(configure, func(c *node.Config) { c.PG = "127.0.0.1:0" })...), t}
	s.UseModel(book)
	s.Load(
		"policy.csv", "id,number,carrier,holder,note,undeclared\n1,P-1,ACME,1,own,SECRET\n2,FOREIGN-2,BIRCH,2,FOREIGN,x\n3,P-3,ACME,3,own,x\n",
		"party.csv", "id,surname,town\n1,Silva SECRET,Leeds\n2,Silk SECRET,FOREIGN\n3,Stone SECRET,Łódź\n",
		"claim.csv", "id,policy,carrier,cause\n1,1,ACME,fire\n2,1,BIRCH,FOREIGN flood\n3,2,BIRCH,FOREIGN theft\n",
		"payment.csv", "policy,amount,payee\n1,10.50,garage\n1,0.25,garage\n2,7.00,FOREIGN\n",
		"product.csv", "code\nmotor\n")
	return s
}

func (s site) as(role model.Role) site { return site{s.As(role), s.t} }

func (s site) get(path string) harness.Response { return s.Request("GET", "/v1/"+path, "") }

func (s site) query(text string, parameters ...string) harness.Response {
	query := client.Query{Query: text}
	for _, p := range parameters {
		query.Parameters = append(query.Parameters, json.RawMessage(p))
	}
	body, _ := json.Marshal(query)
	return s.Request("POST", "/v1/sql", string(body))
}

// gives compares the rows, as JSON arrays with spaces between them.
func (s site) gives(text, want string, parameters ...string) {
	s.t.Helper()
	r := s.query(text, parameters...)
	var answer struct{ Rows []json.RawMessage }
	var rows []string
	err := json.Unmarshal([]byte(r.Body), &answer)
	for _, row := range answer.Rows {
		rows = append(rows, string(row))
	}
	if got := strings.Join(rows, " "); err != nil || r.StatusCode != http.StatusOK || got != want {
		s.t.Errorf("%s\n got %s\nwant %s\n%.600s", text, got, want, r.Body)
	}
}

func (s site) connect(options string) (*pgx.Conn, error) {
	conn, err := pgx.Connect(harness.Context(s.t), "postgres://anyone:"+s.Token+"@"+s.Running.PG+"/dossier?"+options)
	if err == nil {
		s.t.Cleanup(func() { _ = conn.Close(s.t.Context()) })
	}
	return conn, err
}

func refused(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}
