package propose

import (
	"fmt"
	"testing"

	"dossier/model"
	"dossier/model/parse"
)

var book = Existing{
	Parse: func(files []model.File) (*model.Model, error) { return parse.Model(files, nil) },
	Files: []model.File{{Name: "book.yaml", Text: `
tables:
  policy:
    key: [carrier, number]
    format: {delimiter: "|"}
    columns: {carrier: text, number: text, status: text, starts_on: date, premium: "decimal(12,2)", broker: {type: text, from: Agent}}
  party:
    key: [carrier, number, role]
    columns: {carrier: text, number: text, role: text, surname: {type: text, pii: true}, given_name: {type: text, pii: true}}
  cover: {key: [carrier, number, code], columns: {carrier: text, number: text, code: text, sum_insured: "decimal(12,2)"}}
  claim: {key: [carrier, reference], columns: {carrier: text, reference: text, number: text, status: text, paid: "decimal(12,2)"}}
senders:
  acme:
    set: {carrier: ACME}
    tables:
      policy: {from: {status: {map: {"1": active, "2": lapsed}}}}
      party: {from: {role: {value: holder}}}
`}},
}

func TestANewSendersFilesAreMappedOntoTheModel(t *testing.T) {
	for name, c := range map[string]struct{ files, want []string }{
		"wide": {
			[]string{"BIRCH_1.csv", "Policy No,Stat,Inception,Prem Cents,Insured,Cov1,Lim1,Cov2,Lim2,Colour\n" +
				"P1,A,31-JAN-26,1050,\"Chen, Ana\",FIRE,1.50,THEFT,2.50,red\nP2,L,01-FEB-26,990,\"Ng, Cy\",FIRE,3.00,,,blue\n"},
			[]string{"set: {carrier: BIRCH}", "number: Policy No", "map: {A: active, L: lapsed}", "starts_on: Inception", "{field: Prem Cents, decimals: 2}",
				"years_from:", `broker: {value: ""}`, "role: {value: holder}", "surname: {field: Insured, pattern:", "repeat: 2 replace_by: [number]",
				"code: Cov{n}", "sum_insured: Lim{n}", "for the fields Colour.", "!claim:"},
		},
		"a file for each table": {
			[]string{"pols.csv", "POL_NBR,status,EFF_DT,Gross,broker\nP1,active,2026-01-31,1.50,x\n",
				"losses.csv", "CLM_NO,POL_NBR,STATUS,PAID_AMT\nC1,P1,open,2.50\n"},
			[]string{"policy: files: pols* format: {} from: number: POL_NBR starts_on: EFF_DT premium: Gross # Unsure: by its values alone", "broker: broker",
				"claim: files: losses* from: reference: CLM_NO number: POL_NBR paid: PAID_AMT", "!map:", "!replace_by"},
		},
		"names that mislead": {
			[]string{"b.csv", "PolicyRef,end_date,PremiumTax,NetPremium,GrossPremium\nP1,2027-01-31,0.12,1.00,1.12\n"},
			[]string{`starts_on: {value: ""}`, "premium: NetPremium # Unsure: it may as well be GrossPremium"},
		},
		"nested": {
			[]string{"b.json", `{"policies": [{"ref": "P1", "state": "Lapsed", "holder": {"last": "Ng", "first": "Cy"},
				"covers": [{"code": "A", "limit": 1.5}]}]}`},
			[]string{"each: policies.covers replace_by: [number] from: number: ../ref sum_insured: limit", "surname: holder.last", "map: {Lapsed: lapsed}"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			yaml, err := Sender(t.Context(), "birch", book, written(t, c.files...))
			if err != nil {
				t.Error(err)
			}
			has(t, yaml, c.want...)
		})
	}
}

func TestAMappingThatCannotWorkSaysWhy(t *testing.T) {
	for _, c := range [][3]string{
		{"acme", "number,premium\nP1,1\n", "has a sender acme already"},
		{"birch", "colour,size\nred,1\n", "like those of no table"},
		{"birch", "number,premium\nP1,1\nP1,2\n", "1 rows for table policy have the key of an earlier one"},
		{"birch", "number,inception\nP1,01/02/2026\n", "set the table's format.dates"},
	} {
		_, err := Sender(t.Context(), c[0], book, written(t, "in.csv", c[1]))
		has(t, fmt.Sprint(err), c[2])
	}
}
