//go:build console

package console

import (
	"testing"

	"dossier/tests/harness"
)

func TestAPersonIsShownHeldAndErased(t *testing.T) {
	n := harness.Start(t)
	n.UseModel(`
tables:
  party: {key: [id], columns: {id: bigint, name: {type: text, pii: true}, limit: "decimal(20,2)"}}
  address: {key: [id], columns: {id: bigint, party: bigint, street: {type: text, pii: true}}}
documents: {party: {table: party, key: [id]}}
subjects: {person: {table: party, nest: {addresses: {many: address, join: {id: party}}}}}`)
	n.Load("party.csv", "id,name,limit\n1,<b>Ann</b>,123456789012345678.90\n2,Bob,1\n", "address.csv", "id,party,street\n5,1,Elm Street\n")
	b := signedIn(t, n)
	b.open("people", "Show what is held")
	b.submit("[name=key]", "one")
	b.sees("bigint")
	b.submit("[name=key]", "1")
	b.sees("<b>Ann</b>", "123456789012345678.90", "Elm Street", "party.csv", "!Bob")
	b.press("Save as a page")
	harness.Has(t, b.downloaded("your-data.html"), "&lt;b&gt;Ann", "Elm Street")

	b.enter("[name=reason]", "case 88")
	b.press("Place a hold")
	b.sees("under a hold", "!See what erasing")
	b.press("List the holds")
	b.sees("Since")
	b.enter("[name=reason]", "settled")
	b.press("Lift the hold")
	b.press("See what erasing")
	b.sees("would be redacted", "undeclared values")
	b.fits("person-laptop", "light", 1440, 900)
	b.fits("person-phone", "dark", 390, 844)

	b.enter("[name=key]", "2") // which is not looked up, and so must not be the one who is erased
	b.enter("[name=reason]", "request 14")
	b.confirm("Erase")
	b.sees("Erasure 1", "request 14", "Ended", "Beyond reach", "!Waiting")
	b.fits("receipt-phone", "dark", 390, 844)
	b.fits("receipt-laptop", "light", 1440, 900)
	harness.Has(t, n.Rows("select name from party order by id"), `null "Bob"`)
	b.open("people", "Erasure 1", "Done")
	b.open("deliveries/1", "has been erased")
	b.press("Download without them")
	harness.Has(t, b.downloaded("redacted-party.csv"), "Bob", "!Ann")
}
