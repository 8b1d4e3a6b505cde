package erasure

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/node"
	"dossier/tests/harness"
)

func hurried(c *node.Config) {
	c.Sizes.LedgerFiles, c.Sizes.PackBytes, c.Sizes.TidyDelay, c.SweepEvery = 2, 40, 0, 50*time.Millisecond
}

// expire runs an expiry to its end, whatever interrupts it.
func expire(t *testing.T, n *harness.Node, wanted client.NewJob) (job client.Job) {
	t.Helper()
	wanted.Kind = catalog.ExpireJob
	harness.Eventually(t, "an expiry has run to its end", func() bool {
		var err error
		job, err = n.Run(harness.Context(t), wanted)
		harness.Check(t, err)
		return !strings.HasPrefix(job.Error, "it starts over")
	})
	return job
}

func (o office) hold(key string) {
	harness.Expect(o.t, o.Request("POST", "/v1/subjects/person/hold", `{"keys": [["`+key+`"]], "reason": "a case", "even_if_unknown": true}`), http.StatusOK)
}

func (o office) release(key string) {
	harness.Expect(o.t, o.Request("POST", "/v1/subjects/person/release", `{"keys": [["`+key+`"]], "reason": "settled"}`), http.StatusOK)
}

func (o office) awaitSwept(marks ...string) {
	harness.Eventually(o.t, "the sweeper has removed what has expired", func() bool { return len(Search(o.t, marks, o.Config.Data+"/lake")) == 0 })
}

const kept = `
tables:
  party: {key: [id], deleted: gone, bad_rows: quarantine, %s columns: {id: bigint, name: {type: text, pii: true}, gone: boolean}}
documents: {party: {table: party, key: [id]}}
subjects: {person: {table: party}}
`

func TestNothingExpiresBeforeItsTime(t *testing.T) {
	o := openOffice(t, fmt.Sprintf(kept, ""))
	first := o.Load("party.csv", "id,name,gone\n1,Ann,\n")
	o.Load("party.csv", "id,name,gone\n1,Anna,\n")
	for _, retain := range []string{"", "retain: {originals: 1h, history: 7y},"} {
		o.UseModel(fmt.Sprintf(kept, retain) + "audit: {retain: 90d}")
		if job := expire(t, o.Node, client.NewJob{}); job.Error != "" || job.Tally.Files+job.Tally.Rows != 0 {
			t.Errorf("with %q: %+v", retain, job)
		}
	}
	_, err := o.Apply(harness.Context(t), []model.File{{Name: "model.yaml", Text: fmt.Sprintf(kept, "retain: {history: 6m},")}}, false)
	harness.Has(t, fmt.Sprint(err), "183d for six months")
	harness.Expect(t, o.original(first), http.StatusOK, "Ann")
	o.revert(first)
}

func TestOriginalsExpireByThemselvesAndHistoryStandsInForThem(t *testing.T) {
	o := openOffice(t, fmt.Sprintf(kept, ""), hurried)
	var deliveries []client.Delivery
	for i := range 6 {
		deliveries = append(deliveries, o.Load("party.csv", fmt.Sprintf("id,name,gone,pet\n%d,Ann %[1]d,,Tom\nbad,%s,,\n", i%3, Mark(fmt.Sprint(i)))))
	}
	packed := harness.Zip("party.csv", "id,name,gone\nbad,"+Mark("zip")+",\n")
	deliveries = append(deliveries, o.Send("a.zip", packed), o.Send("a.zip", packed), o.Send("cut.zip", packed[:len(packed)-9]))
	o.Await("some are in the archive", func(s *state.State) bool { return s.Archive().Rows > 0 })
	book := fmt.Sprintf(kept, "retain: {originals: 1ms},")
	harness.Has(t, fmt.Sprint(o.TryModel(book).Changes), "originals of party: retain for good → 1ms; what is older will be removed for good")
	o.awaitSwept(Mark("0"), Mark("3"), Mark("5"), Mark("zip"))
	for _, d := range deliveries {
		harness.Expect(t, o.original(d), http.StatusGone, "retain")
	}
	harness.Expect(t, o.Request("GET", "/v1/admin/health", ""), http.StatusOK, "!quarantine")
	o.UseModel(strings.Replace(book, "gone: boolean", "gone: boolean, pet: {type: text, optional: true}", 1))
	o.revert(deliveries[5])
	o.expect("select count(*), count(pet), max(_delivery) from history.party", "5,5,5")
	if job, err := o.Scrub(harness.Context(t), false); err != nil || job.Status != client.JobDone {
		t.Errorf("a scrub gives %+v, %v", job, err)
	}
}

func TestHistoryExpiresExceptUnderAHold(t *testing.T) {
	o := openOffice(t, fmt.Sprintf(kept, ""), hurried)
	const header = "id,name,gone\n"
	first := o.Load("party.csv", header+"1,"+Mark("Ann")+",\n3,"+Mark("Cy")+",\n4,Di,\n")
	then := time.Now()
	held := o.Load("party.csv", header+"2,"+Mark("Bob")+",\n5,"+Mark("Ed")+",\n")
	o.Load("party.csv", header+"1,Anna,\n2,Bobby,\n3,"+Mark("Cy")+",true\n5,,true\n")
	last := o.Load("party.csv", header+"6,Flo,\n")
	o.hold("2")
	book := fmt.Sprintf(kept, "retain: {history: 1ms},")
	o.UseModel(book)
	expire(t, o.Node, client.NewJob{})

	const current = `1,"Anna" 2,"Bobby" 4,"Di" 6,"Flo"`
	o.expect("select id, name from party order by id", current)
	o.expect("select id, _delivery from history.party order by id, _delivery", "1,3 2,2 2,3 4,1 6,4")
	o.awaitSwept(Mark("Ann"))
	harness.Expect(t, o.original(first), http.StatusGone)
	harness.Expect(t, o.original(held), http.StatusOK, Mark("Bob"))
	harness.Expect(t, o.Request("POST", fmt.Sprintf("/v1/deliveries/%d/revert", last.ID), ""), http.StatusConflict, "have expired")
	harness.Expect(t, o.Request("POST", "/v1/sql", fmt.Sprintf(`{"query": "select * from party", "as_of": %q}`, then.Format(time.RFC3339Nano))),
		http.StatusUnprocessableEntity, "has expired")

	// The files that the hold has kept have Ed and Cy, whose deletes have gone from history.
	o.UseModel(strings.Replace(book, "pii: true", "pii: true, null_if: [none]", 1))
	o.expect("select id, name from party order by id", current)
	o.erase("5")
	harness.Expect(t, o.original(held), http.StatusGone)
	o.release("2")
	expire(t, o.Node, client.NewJob{})
	o.expect("select id, name from history.party order by id", current)
	o.awaitSwept(Mark("Bob"), Mark("Cy"), Mark("Ed"))
	o.Verified("party")
}

func TestTheAuditLogExpiresExceptWhatConcernsAHeldPerson(t *testing.T) {
	o := openOffice(t, fmt.Sprintf(kept, ""))
	o.Load("party.csv", "id,name,gone\n1,Ann,\n2,Bob,\n")
	o.hold("2")
	for _, key := range []string{"1", "2"} {
		harness.Expect(t, o.Request("GET", "/v1/documents/party/"+key, ""), http.StatusOK)
	}
	const entries = "select action, detail from system.audit where action in ('read', 'hold') order by 1, 2"
	o.expect(entries, `"hold","2: a case" "read","1" "read","2"`)
	o.UseModel(fmt.Sprintf(kept, "") + "audit: {retain: 1ms}")
	expire(t, o.Node, client.NewJob{})
	o.expect(entries, `"hold","2: a case" "read","2"`)
}

func TestThoseWhoAreDueAreErasedOnceUnlessHeld(t *testing.T) {
	const book = `
tables:
  party: {key: [id], columns: {id: bigint, name: {type: text, pii: true}, left_on: text}}
subjects: {person: {table: party, due: "select %s from party where left_on::date < current_date - interval 7 year"}}
`
	o := openOffice(t, fmt.Sprintf(book, "id"))
	_, err := o.Apply(harness.Context(t), []model.File{{Name: "model.yaml", Text: fmt.Sprintf(book, "name")}}, false)
	harness.Has(t, fmt.Sprint(err), "must give just the key of party")
	o.Load("party.csv", "id,name,left_on\n1,"+Mark("Ann")+",2001-01-01\n2,Bob,2001-01-01\n3,Cy,2999-01-01\n4,Di,\n")
	o.hold("2")
	for range 2 {
		expire(t, o.Node, client.NewJob{})
		o.await(1)
	}
	o.expect("select name from party order by id", `null "Bob" "Cy" "Di"`)
	o.hasNoByteOf(Mark("Ann"))
	harness.Expect(t, o.Request("GET", "/v1/erasures", ""), http.StatusOK, `"people":1`, "`due`", `!"id":"2"`)

	o.Load("party.csv", "id,name,left_on\n5,Ed,soon\n")
	harness.Has(t, expire(t, o.Node, client.NewJob{}).Error, "due of subject person", "!soon")
	harness.Expect(t, o.Request("GET", "/v1/admin/health", ""), http.StatusOK, "dossier expire")
}

func TestWhatHasLeftTheModelIsPurgedAndItsNameStartsAfresh(t *testing.T) {
	const notes = `
tables:
  party: {key: [id], columns: {id: bigint}}
  note: {key: [id], columns: {id: bigint, text: {type: text, pii: true}}}
documents: {note: {table: note, key: [id], find: [text]}}
subjects: {person: {table: party}}
`
	const without = "tables: {party: {key: [id], columns: {id: bigint}}}\nsubjects: {person: {table: party}}"
	o := openOffice(t, notes, hurried)
	party, file := o.Load("party.csv", "id\n1\n"), "id,text\n1,"+Mark("note")+"\n"
	note := o.Load("note.csv", file)
	purge := func(what string) harness.Response {
		return o.Request("POST", "/v1/jobs?wait=true", `{"kind": "expire", `+what+`}`)
	}
	harness.Expect(t, purge(`"table": "note"`), http.StatusConflict, "still has")
	o.ConfirmModel(without)
	request := o.ask("9")
	receipt, err := o.AwaitReceipt(harness.Context(t), request)
	harness.Has(t, fmt.Sprint(receipt.Status, receipt.Places, err), "former tables waiting", "dossier purge table note --confirm")
	o.hold("1")
	harness.Expect(t, purge(`"document": "note"`), http.StatusConflict, "hold")
	o.release("1")
	harness.Expect(t, purge(`"table": "notes"`), http.StatusNotFound, "check its name")
	harness.Has(t, expire(t, o.Node, client.NewJob{Document: "notes"}).Error, "check its name")

	if table, document := expire(t, o.Node, client.NewJob{Table: "Note"}), expire(t, o.Node, client.NewJob{Document: "Note"}); table.Tally.Files != 1 ||
		document.Tally.Documents != 1 {
		t.Errorf("want one original and one document: %+v, %+v", table, document)
	}
	o.awaitSwept(Mark("note"))
	o.hasNoByteOf(Mark("note"))
	harness.Expect(t, o.original(note), http.StatusGone)
	harness.Expect(t, o.original(party), http.StatusOK)
	o.await(request)
	o.UseModel(notes)
	o.expect("select count(*) from history.note", "0")
	o.Load("note.csv", file)
	harness.Expect(t, o.Request("GET", "/v1/documents/note/1", ""), http.StatusOK, Mark("note"))
}
