package analysis

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"dossier/model"
	"dossier/model/parse"
	"dossier/tests/harness"
)

// As in book, whatever a restricted role must not see has SECRET in it, and whatever is another carrier's has FOREIGN.
const parts = `
tables:
  policy: {key: [id], columns: {id: bigint, carrier: text, broker: text}}
  cover: {key: [id], valid: {from: starts, before: ends}, columns: {id: bigint, policy: bigint, carrier: text, name: text, starts: date, ends: date}}
  claim: {key: [id], columns: {id: bigint, policy: bigint, carrier: text, ref: text, status: text, injury: {type: text, pii: true}}}
documents:
  policy:
    table: policy
    key: [id]
    find: {broker: broker, cover: covers.name, ends: covers.ends, fatal: fatal.ref}
    nest:
      covers: {many: cover, join: {id: policy}, columns: [carrier, name, starts, ends]}
      open: {many: claim, join: {id: policy}, where: {status: open}, columns: [id, carrier]}
      last: {many: claim, join: {id: policy, carrier: carrier}, order: [id desc], limit: 1, columns: [id, carrier]}
      fatal: {many: claim, join: {id: policy}, where: {injury: fatal}, columns: [carrier, ref]}
      worst: {many: claim, join: {id: policy, carrier: carrier}, order: [injury], limit: 1, columns: [carrier, ref]}
roles:
  acme: {read: [policy], rows: {carrier: ACME}}
`

func startParts(t *testing.T) site {
	t.Parallel()
	s := site{harness.Start(t), t}
	s.UseModel(parts)
	s.Load(
		"policy.csv", "id,carrier,broker\n1,ACME,Müller\n2,BIRCH,FOREIGN\n",
		"cover.csv", "id,policy,carrier,name,starts,ends\n1,1,ACME,old,2026-01-01,2026-04-11\n2,1,ACME,new,2026-04-11,\n"+
			"3,1,BIRCH,FOREIGN,2026-01-01,2026-06-01\n4,2,BIRCH,FOREIGN,2026-01-01,2026-06-01\n",
		"claim.csv", "id,policy,carrier,ref,status,injury\n1,1,ACME,SECRET,open,fatal\n2,1,ACME,x,shut,none\n3,1,BIRCH,FOREIGN,open,none\n")
	return s
}

func TestPartsDaysAndRangesGiveNothingAway(t *testing.T) {
	s := startParts(t)
	paths := []string{
		"documents/policy/1", "documents/policy/1?on=2026-05-01", "documents/policy?key=1&key=2&on=2026-05-01", "exports/policy?on=2026-05-01",
		"versions/policy/1?on=2026-05-01", "differences/policy/1?on=2026-05-01&from=" + url.QueryEscape(time.Now().Add(-time.Hour).Format(time.RFC3339)),
		"documents/policy?broker.from=a", "documents/policy?broker.is=foreign", "documents/policy?ends.before=2027-01-01", "documents/policy?fatal.from=a",
	}
	for role, hidden := range map[model.Role][]string{"acme": {"SECRET", "FOREIGN", "BIRCH"}, model.Reader: {"SECRET"}, model.Admin: nil} {
		var all string
		for _, path := range paths {
			all += s.as(role).get(path).Body
		}
		for _, text := range hidden {
			if strings.Contains(all, text) {
				t.Errorf("%s sees %s in: %s", role, text, all)
			}
		}
		if !strings.Contains(all, "Müller") || (hidden == nil && !strings.Contains(all, "SECRET")) {
			t.Errorf("%s does not see what it may: %s", role, all)
		}
	}
	acme := s.as("acme")
	expect(t, acme.get("documents/policy/1?fields=open,last,fatal,worst"), 200,
		`{"open":[{"id":1,"carrier":"ACME"}],"last":[{"id":2,"carrier":"ACME"}],"fatal":null,"worst":null}`)
	expect(t, acme.get("documents/policy?fatal.is=secret"), 403, "PII")
	expect(t, s.get("lineage"), 200, `"fatal"`)
	// Policy 1 has such covers, but they are another carrier's.
	expect(t, acme.get("documents/policy?cover.is=foreign"), 200, `"documents":[]`)
	expect(t, acme.get("documents/policy?ends.from=2026-05-01"), 200, `"documents":[]`)
	mixed := strings.Replace(parts, "{id: policy, carrier: carrier}", "{id: policy}", 1)
	_, err := parse.Model([]model.File{{Text: mixed}}, nil)
	refused(t, err, "counts the rows of every carrier")
}

func TestWhatWasKnownThenOfADay(t *testing.T) {
	s := startParts(t)
	then := url.QueryEscape(time.UnixMilli(int64(s.AwaitIdle().Cluster.Stamp)).Format(time.RFC3339Nano))
	s.Load("cover.csv", "id,policy,carrier,name,starts,ends\n1,1,ACME,old,2026-01-01,2026-04-12\n2,1,ACME,new,2026-04-12,\n")
	acme := s.as("acme")
	expect(t, acme.get("documents/policy/1?on=2026-04-11&fields=covers.name"), 200, `{"covers":[{"name":"old"}]}`)
	expect(t, acme.get("documents/policy/1?on=2026-04-11&fields=covers.name&as_of="+then), 200, `{"covers":[{"name":"new"}]}`)
	expect(t, acme.get("documents/policy?cover.is=new&on=2026-04-11"), 200, `"documents":[]`)
	expect(t, acme.get("documents/policy?broker.is=muller&ends.from=2026-04-12"), 200, `"key":"1"`)
	expect(t, acme.get("documents/policy/1?On=2026-04-11&fields=covers.name"), 200, `{"covers":[{"name":"old"}]}`)
	expect(t, acme.get("documents/policy/1?on="), 400, "such as 2026-04-11")
	expect(t, acme.get("documents/policy/1?on=2026-04-11&on=2026-04-12"), 400, "one day")
	expect(t, acme.get("changes?on=2026-04-11"), 400, "all days")
	expect(t, acme.get("documents/policy?broker.is=a&broker.IS=b"), 400, "each parameter once")
}
