package erasure

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/tests/harness"
)

func TestAPIIKeyThatHasChangedHandsBringsNoOldRowBack(t *testing.T) {
	const book = `
tables:
  party: {key: [id], columns: {id: bigint}}
  phone: {key: [number], deleted: gone, columns: {number: {type: text, pii: true}, party: bigint, gone: boolean, rank: %s}}
subjects: {person: {table: party, nest: {phones: {many: phone, join: {id: party}}}}}
`
	o := openOffice(t, fmt.Sprintf(book, "bigint"))
	const header = "number,party,gone,rank\n"
	o.Load("phone.csv", header+"taken,2,false,1\n")
	o.Load("phone.csv", header+"taken,1,false,2\ndeleted,1,false,2\nkept,1,false,2\n")
	o.Load("phone.csv", header+"deleted,2,false,3\nkept,2,false,3\nmistaken,2,false,3\n")
	o.Load("phone.csv", header+"deleted,,true,4\n")
	mistake := o.Load("phone.csv", header+"mistaken,1,false,5\n")
	o.revert(mistake)
	harness.Expect(t, o.Request("POST", "/v1/subjects/person/show", `{"keys": [["1"]]}`), http.StatusOK, `"rank":2`, `!"rank":1`, `!"rank":3`, `!"rank":4`)

	o.erase("1")
	o.expect("select number, party from phone order by 1", `"kept",2 "mistaken",2`)
	o.UseModel(fmt.Sprintf(book, "text"))
	o.expect("select number, party from phone order by 1", `"kept",2 "mistaken",2`)
	o.Load("phone.csv", header+"kept,,true,6\n")
	o.expect("select number from phone", `"mistaken"`)
}

const homes = `
tables:
  party: {key: [id], columns: {id: bigint}}
  address: {key: [id], columns: {id: bigint, party: {type: bigint, optional: true}, street: {type: text, pii: true, optional: true}}}
  phone: {key: [id], columns: {id: bigint, address: bigint, number: {type: text, pii: true}}}
documents:
  party:
    table: party
    key: [id]
    nest: {addresses: {many: address, join: {id: party}, nest: {phones: {many: phone, join: {id: address}}}}}
subjects:
  person:
    table: party
    nest: {addresses: {many: address, join: {id: party}, nest: {phones: {many: phone, join: {id: address}}}}}
`

func TestTheNextOwnerOfARowKeepsTheirData(t *testing.T) {
	o := openOffice(t, homes)
	o.Load("party.csv", "id\n1\n2\n", "address.csv", "id,party,street\n5,1,"+Mark("first")+"\n6,2,Elm\n",
		"phone.csv", "id,address,number\n70,5,"+Mark("phone")+"\n")
	o.Load("address.csv", "id,street\n5,"+Mark("second")+"\n6,Oak\n")
	o.Load("address.csv", "id,party,street\n5,2,Birch\n6,1,"+Mark("third")+"\n", "phone.csv", "id,address,number\n71,5,Bob's\n")
	o.Load("address.csv", "id,street\n5,Beech\n")

	o.erase("1")
	o.expect("select id, street from history.address order by id, _delivery", `5,null 5,null 5,"Birch" 5,"Beech" 6,"Elm" 6,"Oak" 6,null`)
	o.expect("select id, number from phone order by id", `70,null 71,"Bob's"`)
	o.hasNoByteOf(Mark("first"), Mark("second"), Mark("third"), Mark("phone"))
	o.Load("address.csv", "id,street\n5,Ash\n6,"+Mark("third")+"\n", "phone.csv", "id,address,number\n72,5,Bob's other\n73,6,"+Mark("phone")+"\n")
	o.expect("select id, street from address order by id", `5,"Ash" 6,null`)
	o.expect("select id, number from phone order by id", `70,null 71,"Bob's" 72,"Bob's other" 73,null`)
	o.Verified("party")
}

func TestRowsGoOnChangingHandsAfterAnErasure(t *testing.T) {
	o := openOffice(t, homes)
	o.Load("party.csv", "id\n1\n2\n", "address.csv", "id,party,street\n5,1,First\n6,1,Second\n", "phone.csv", "id,address,number\n70,5,Ann's\n")
	o.erase("1")

	// The phones come in the same delivery as the addresses that they belong to, and before them.
	o.Load("phone.csv", "id,address,number\n71,5,Bob's\n72,9,"+Mark("new")+"\n", "address.csv", "id,party,street\n5,2,Birch\n9,1,"+Mark("new")+"\n")
	o.Load("address.csv", "id,street\n5,Beech\n9,"+Mark("later")+"\n", "phone.csv", "id,address,number\n73,5,Bob's other\n")
	mistake := o.Load("address.csv", "id,party\n6,2\n")
	o.revert(mistake)
	o.Load("phone.csv", "id,address,number\n74,6,"+Mark("later")+"\n")
	expect := func(phones string) {
		t.Helper()
		o.expect("select id, party, street from address order by id", `5,2,"Beech" 6,1,null 9,1,null`)
		o.expect("select id, number from phone order by id", phones)
	}
	const phones = `70,null 71,"Bob's" 72,null 73,"Bob's other" 74,null`
	expect(phones)
	o.UseModel(strings.ReplaceAll(homes, "pii: true", "pii: true, null_if: [none]")) // which reads the originals again
	expect(phones)

	o.erase("2")
	o.Load("phone.csv", "id,address,number\n75,5,"+Mark("Bob")+"\n")
	o.expect("select count(number) from history.phone", "0")
	o.erase("3") // for its purge
	o.hasNoByteOf(Mark("new"), Mark("later"), Mark("Bob"))
	o.Verified("party")
}

func TestAHoldProtectsARowThatSomeoneElseHasToo(t *testing.T) {
	o := openOffice(t, strings.Replace(homes, "    table: party\n    nest: {addr", "    table: party\n    due: select id from party\n    nest: {addr", 1))
	o.Load("party.csv", "id\n1\n2\n3\n", "address.csv", "id,party,street\n5,1,First\n6,3,Elm\n", "phone.csv", "id,address,number\n70,5,Ann's\n")
	o.Load("address.csv", "id,party,street\n5,2,Birch\n")
	o.hold("1")
	harness.Expect(t, o.Request("POST", "/v1/subjects/person/erase", `{"keys": [["3"], ["2"]], "reason": "r"}`), http.StatusConflict, "key 2 of those given")
	if job := expire(t, o.Node, client.NewJob{}); job.Tally.People != 1 {
		t.Errorf("only 3 is due and free: %+v", job)
	}
	o.await(1)
	o.expect("select street, (select number from phone) from address order by id", `"Birch","Ann's" null,"Ann's"`)
}

func TestOnlyRowsThatCountHandAnythingOver(t *testing.T) {
	book := strings.Replace(homes, "address: {key: [id],", "address: {key: [id], mode: replace,", 1)
	o := openOffice(t, book)
	addresses := func(count int, more string) string {
		rows := "id,party,street\n" + more
		for id := 100; id < 100+count; id++ {
			rows += fmt.Sprintf("%d,2,Elm\n", id)
		}
		return rows
	}
	o.Load("party.csv", "id\n1\n2\n", "address.csv", addresses(50, ""))
	o.erase("1")
	held := o.Send("address.csv", addresses(1, "9,1,Wrong\n"))
	o.Load("phone.csv", "id,address,number\n71,9,Bob's\n")
	o.Load("address.csv", addresses(50, "9,2,Birch\n"))
	for held.Status == catalog.Held {
		_, err := o.Release(harness.Context(t), held.ID)
		harness.Check(t, err)
		held = o.Settled(held.ID)
	}
	o.Load("phone.csv", "id,address,number\n72,9,Bob's other\n")
	o.expect("select number from phone order by id", `"Bob's" "Bob's other"`)
}

func TestASmallDeliveryWaitsToLearnWhoseItsRowsAre(t *testing.T) {
	o := openOffice(t, homes)
	o.Load("party.csv", "id\n1\n2\n", "address.csv", "id,party,street\n5,1,First\n")
	o.erase("1")
	var large strings.Builder
	large.WriteString("id,party,street\n")
	for id := 30_000; id >= 5; id-- {
		fmt.Fprintf(&large, "%d,2,Birch\n", id)
	}
	_, err := o.Deliver(harness.Context(t), harness.Uploads("address.csv", large.String()), client.DeliverOptions{})
	harness.Check(t, err)
	o.Load("phone.csv", "id,address,number\n71,5,Bob's\n")
	o.expect("select number from phone", `"Bob's"`)
}

func TestARedactedOriginalLosesEachPersonInTurn(t *testing.T) {
	o := openOffice(t, small+person)
	file := o.Load("party.csv", "Parties\r\nid,name\r\n1,"+Mark("Ann")+"\r\n2,"+Mark("Bob")+"\r\n3,Cy\r\n")
	spanning := o.Load("party.csv", "id,name\n1,\"Ann\n"+Mark("Ann")+"\"\n3,Cy\n")
	o.erase("1")
	o.erase("2")
	harness.Expect(t, o.Request("GET", "/v1/erasures/2", ""), http.StatusOK, "files redacted or removed: 1")
	if got := o.original(file).Body; got != "Parties\r\nid,name\r\n\r\n\r\n3,Cy\r\n" {
		t.Errorf("the original is %q", got)
	}
	harness.Expect(t, o.original(spanning), http.StatusGone)
	harness.Expect(t, o.Request("GET", fmt.Sprint("/v1/deliveries/", file.ID), ""), http.StatusOK, file.Files[0].SHA256, `"redacted":true`, "has been erased")
	o.hasNoByteOf(Mark("Ann"), Mark("Bob"))
}

func TestARowOfTheirsInheritsNoPII(t *testing.T) {
	o := openOffice(t, homes)
	o.Load("party.csv", "id\n1\n2\n", "address.csv", "id,party,street\n5,2,Elm\n6,2,Oak\n")
	o.Load("address.csv", "id,party\n5,1\n")
	o.expect("select street from address where party = 1", `"Elm"`)
	o.erase("1")
	o.Load("address.csv", "id,party\n6,1\n")
	o.expect("select id, party, street from address order by id", "5,1,null 6,1,null")
	o.expect("select street from history.address where party = 2 order by id", `"Elm" "Oak"`)
}

func TestOldVersionsOfOtherDocumentsKeepTheirViews(t *testing.T) {
	o := openOffice(t, `
tables:
  party: {key: [id], columns: {id: bigint, name: {type: text, pii: true}, sex: {type: text, pii: true}, town: {type: text, pii: true}}}
  policy: {key: [id], columns: {id: bigint, holder: bigint}}
views:
  holder:
    layer: reporting
    materialize: true
    key: [id]
    sql: select policy.id, reverse(name) as name, sex, town from policy join party on party.id = policy.holder
documents:
  policy: {table: policy, key: [id], nest: {who: {one: holder, join: {id: id}, columns: [name, sex, town]}}}
subjects: {person: {table: party}}
`)
	const header = "id,name,sex,town\n"
	o.Load("party.csv", header+"1,Ann,F,\n2,Bea,F,York\n3,Cat,F,Leeds\n", "policy.csv", "id,holder\n10,1\n20,2\n30,3\n")
	first := o.now()
	o.Load("party.csv", header+"1,Anna,F,Leeds\n2,Beatrice,X,York\n3,Cathy,F,Leeds\n")
	request := o.ask("1")
	o.Await("the tables are being erased", func(s *state.State) bool { return !s.IsErasing(catalog.ErasingOriginals) })
	o.Load("party.csv", header+"3,Catherine,F,Leeds\n")
	o.await(request)
	harness.Has(t, o.exported("policy", first),
		`{"name":null,"sex":null,"town":null}`, "!nnA", `{"name":"aeB","sex":"F","town":"York"}`, `{"name":"taC","sex":"F","town":"Leeds"}`)
}

func TestALaterFileDoesNotNameThemAsAGroup(t *testing.T) {
	o := openOffice(t, `
tables:
  party: {key: [email], columns: {email: {type: text, pii: true}}}
  cover: {key: [email, code], replace_by: [email], columns: {email: {type: text, pii: true}, code: text}}
subjects: {person: {table: party, nest: {covers: {many: cover, join: {email: email}}}}}
`)
	o.Load("cover.csv", "email,code\n"+Mark("email")+",fire\nbob,fire\n")
	o.erase(Mark("email"))
	o.Load("cover.csv", "email,code\n"+Mark("email")+",flood\nbob,flood\n")
	o.erase("nobody") // for its purge
	o.expect("select * from cover", `"bob","flood"`)
	o.hasNoByteOf(Mark("email"))
}

func TestBadRowsAndOriginalsGoAsThePreviewSays(t *testing.T) {
	o := openOffice(t, `
tables:
  party: {key: [id], bad_rows: quarantine, columns: {id: bigint, name: {type: text, pii: true}, town: {type: text, pii: true}}}
  note: {key: [id], columns: {id: bigint, party: bigint, text: {type: text, pii: true}}}
subjects: {person: {table: party, nest: {notes: {many: note, join: {id: party}}}}}
`)
	const header = "id,name,town\n"
	o.Load("party_2026-01-01.csv", header+"1001,Annabel,Leeds\n2,Bob,Leeds\n")
	neighbour := o.Load("party_2026-01-02.csv", header+"bad,Cyril,Leeds\n4,Di,York\n")
	own := o.Load("party_2026-01-03.csv", header+"bad,Annabel,Hull\n5,Ed,York\n")
	o.Send("note.csv", "id,party,text\nbad,1001,Hello\n")

	preview, err := o.PreviewErasure(harness.Context(t), "person", client.People{Keys: [][]string{{"1001"}}})
	harness.Check(t, err)
	harness.Has(t, fmt.Sprint(preview.Files), "party_2026-01-01.csv", "party_2026-01-03.csv", "note.csv", "!party_2026-01-02.csv")
	badRows := func(d client.Delivery) harness.Response {
		return o.Request("GET", fmt.Sprintf("/v1/deliveries/%d/bad-rows/values", d.ID), "")
	}
	harness.Expect(t, badRows(own), http.StatusOK, "Annabel")

	o.erase("1001")
	harness.Expect(t, badRows(neighbour), http.StatusOK, "Cyril", "Leeds")
	harness.Expect(t, badRows(own), http.StatusOK, "!Annabel", "!Hull")
	for id := uint64(1); id <= own.ID+1; id++ {
		isListed := slices.ContainsFunc(preview.Files, func(d client.SubjectDelivery) bool { return d.ID == id })
		if removed := o.Settled(id).Files[0].Removed; isListed != (removed != "") {
			t.Errorf("delivery %d is in the preview: %t, and its file is removed for %q", id, isListed, removed)
		}
	}
}

func TestOriginalsAreReadAgainWithoutThem(t *testing.T) {
	o := openOffice(t, small+person)
	o.Load("party.csv", "id,name\n3,Cy\n")
	reverted := o.Load("party.csv", "id,name\n1,Ann\n2,Bob\n")
	inForce := time.Now()
	o.revert(reverted)
	o.UseModel(strings.Replace(small, "id: bigint, name: {type: text,", "id: bigint, name: {type: text, null_if: [none],", 1) + person)
	o.erase("1")
	harness.Expect(t, o.Request("POST", "/v1/sql", fmt.Sprintf(`{"query": "select * from party", "as_of": %q}`, inForce.Format(time.RFC3339Nano))),
		http.StatusUnprocessableEntity, "has been removed")

	rejected := o.Send("party.csv", "id,name\n1,Ann\n2,Bob\nbad,Cy\n")
	harness.Expect(t, o.Request("GET", fmt.Sprintf("/v1/deliveries/%d/preview", rejected.ID), ""), http.StatusOK, "Bob", "!Ann")
}

func TestAModelIsRefusedWhileAnErasureWaitsForAReplica(t *testing.T) {
	var isSlow, wasCalled atomic.Bool
	answer := make(chan struct{})
	letAnswer := sync.OnceFunc(func() { close(answer) })
	replica := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		if isSlow.Load() {
			<-answer
		}
		wasCalled.Store(true)
	}))
	t.Cleanup(replica.Close)
	defer letAnswer()
	book := fmt.Sprintf(`
sources: {web: {webhook: {secret_file: %s}}}
tables:
  party: {key: [email], columns: {email: {type: text, pii: true}}}
  quote: {from: web, key: [id], columns: {id: bigint}}
documents: {party: {table: party, key: [email]}}
replicas: {crm: {document: party, pii: true, webhook: {url: %q}}}
subjects: {person: {table: party}}
`, harness.SecretFile(t, "whsec_YSBrZXkgZm9yIHRlc3Rz"), replica.URL)
	o := openOffice(t, book)
	o.Load("party.csv", "email\n"+Mark("email")+"\nbob\n")
	nested := strings.Replace(book, "key: [email]}", "key: [email], nest: {self: {one: party, join: {email: email}}}}", 1)
	next := []model.File{{Name: "model.yaml", Text: nested}}
	harness.Eventually(t, "the replica has been called", wasCalled.Load)
	isSlow.Store(true)
	request := o.ask(Mark("email"))
	o.Await("the erasure waits for the replica", func(s *state.State) bool { return !s.IsErasing(catalog.ErasingViews) })

	_, applyErr := o.Apply(harness.Context(t), next, false)
	_, tryErr := o.Try(harness.Context(t), next, false)
	harness.Has(t, fmt.Sprint(applyErr), "being erased")
	harness.Has(t, fmt.Sprint(tryErr), "being erased")
	harness.Expect(t, o.Request("POST", "/v1/sources/quote/replay", ""), http.StatusConflict, "being erased")
	letAnswer()
	o.await(request)
	o.hasNoByteOf(Mark("email"))
	o.UseModel(nested)
}
