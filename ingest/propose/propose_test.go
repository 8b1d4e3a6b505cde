package propose

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// written takes names and contents in turn.
func written(t *testing.T, namesAndContents ...string) (in Input) {
	folder := t.TempDir()
	for i := 0; i < len(namesAndContents); i += 2 {
		file := File{filepath.Join(folder, namesAndContents[i]), namesAndContents[i]}
		if err := os.WriteFile(file.Path, []byte(namesAndContents[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
		in.Files = append(in.Files, file)
	}
	return in
}

// has requires each text, or its absence if it starts with "!". Runs of white space count as one space.
func has(t *testing.T, yaml string, texts ...string) {
	t.Helper()
	flat := strings.Join(strings.Fields(yaml), " ")
	for _, text := range texts {
		if wanted, isUnwanted := strings.CutPrefix(text, "!"); strings.Contains(flat, wanted) == isUnwanted {
			t.Errorf("want %q in:\n%s", text, yaml)
		}
	}
}

// proposes requires a model that loads its files.
func proposes(t *testing.T, in Input, texts ...string) {
	t.Helper()
	yaml, err := Model(t.Context(), in)
	if err != nil {
		t.Errorf("%v\n%s", err, yaml)
	}
	has(t, yaml, texts...)
}

func lines(header string, count int, line func(i int, dice *rand.Rand) string) string {
	all, dice := []string{header}, rand.New(rand.NewPCG(1, uint64(count)))
	for i := range count {
		all = append(all, line(i, dice))
	}
	return strings.TrimPrefix(strings.Join(all, "\n"), "\n") + "\n"
}

func TestWhatIsDoubtfulGetsANoteAndStillLoads(t *testing.T) {
	for name, c := range map[string][]string{
		"unnamed":         {",name,,kind\n1,a,1.5,x\n2,b,2.5,y\n", "column_3: {type: 'decimal(", "!header"},
		"title":           {"Claims,Acme,,\nid,name,paid,kind\n1,a,1.5,x\n2,b,2.5,y\n", "line 2 is taken for the header", "!acme"},
		"no header":       {"2026-01-31,7,AB12\n2026-02-01,8,CD34\n2026-02-02,9,EF56\n", "header: false", "column_1: {type: date, from: 1"},
		"years as names":  {"code,2024,2025\nA,1,2\nB,3,4\n", "!header: false}", `"2024": bigint`},
		"one currency":    {"id,paid\n1,\"£1,001.00\"\n2,£12\n", "paid: decimal(18,2)"},
		"two currencies":  {"id,paid\n1,\"£1,001.00\"\n2,12 €\n", "paid: text # Unsure: it is text, since"},
		"not a currency":  {"id,tag\n1,ALL123\n2,TOP100\n", "tag: text"},
		"total row":       {"id,kind,paid\n1,a,10.00\n2,b,15.50\nTotal,,25.50\n", "total_rows: skip", "id: bigint"},
		"note below":      {"id,kind,paid\n1,a,10.00\n2,b,15.50\n\nFigures are provisional,,\n", "notes: skip", "id: bigint"},
		"padded key":      {"claim_no,paid\nC1  ,1\nC22 ,2\n", "trim: true"},
		"short years":     {"id,opened\n1,31-JAN-24\n2,01-FEB-99\n", "years_from:", "opened: date"},
		"julian":          {"id,loss_date\n1,2024031\n2,0000000\n3,2023365\n", "dates: yyyyddd", `loss_date: {type: date, null_if: ["0000000"]}`},
		"dates two ways":  {"id,opened\n1,01/02/2024\n2,03/04/2024\n", "opened: text # Unsure: dates that read two ways"},
		"thousands":       {"id\tpaid\n1\t1.200\n2\t950\n", "paid: text # Unsure: it is text"},
		"NULL":            {"id,paid,kind\n1,NULL,a\n2,3,NULL\n", `kind: {type: text, null_if: ["NULL"]}`},
		"Namibia":         {"id,country\n1,NA\n2,ZA\n", "country: text # Unsure: if NA means"},
		"a formula's end": {"id,kind\n1,#REF!\n2,b\n", "nulls: ['#N/A'"},
		"not UTF-8":       {"id,kind\n1,caf\xe9\n", "encoding: windows-1252"},
	} {
		t.Run(name, func(t *testing.T) { proposes(t, written(t, "claim.csv", c[0]), c[1:]...) })
	}
}

func TestAModelThatDoesNotLoadItsFilesSaysSo(t *testing.T) {
	yaml, err := Model(t.Context(), written(t, "claim.csv", "id,kind\n1,a\n2,b,c\n3,d\n", "old.dat", strings.Repeat("\xD7\xF0\xF0\xF1\x40\x40\x01\x2C", 20)))
	has(t, yaml, "# This does NOT load all its files yet: # claim.csv, line 3: the row has 3 fields", "id: bigint")
	has(t, fmt.Sprint(err), "claim.csv, line 3", "old is left out", "--copybook")
}

func TestNightlyExportsOfTheSameRowsGetTheirKey(t *testing.T) {
	const export = "policy_id|premium\n1|1.200\n2|1.200,50\n"
	proposes(
		t,
		written(t, "policy_2026-01-30.csv", export, "policy_2026-01-31.csv", export),
		"key: [policy_id]",
		"unique only within each file",
		"decimal: ','",
	)
}

func TestRowsWithFieldsOfTheirOwnGetAColumnEach(t *testing.T) {
	content := `{"id":1,"paid!":1}` + "\n" + `{"ID":2,"paid_2":true}` + "\n" + `{"paid?":"2026-01-31","id":3}` + "\n" + `{"id":4,"paid#":"x"}`
	proposes(t, written(t, "claim.ndjson", content), "key: [id]", "paid: {type: bigint", "paid_2: boolean", "paid_3: {type: date", "paid_4: {type: text")
}

func TestKeysAreFoundOnlyWhereTheyAreNoAccident(t *testing.T) {
	for name, c := range map[string][]string{
		"not first": {lines("months,age,policy_number", 50, func(i int, d *rand.Rand) string { return fmt.Sprint(i, ",", d.IntN(9), ",", 500000+i*37) }),
			"key: [policy_number]"},
		"by its shape":   {lines("State,Customer", 50, func(i int, _ *rand.Rand) string { return fmt.Sprintf("AZ,BU%05d", i*i) }), "key: [customer]"},
		"glued name":     {lines("Exposure,IDpol", 50, func(i int, _ *rand.Rand) string { return fmt.Sprint("0.5,", 3*i+1) }), "key: [id_pol]"},
		"as R writes it": {lines("IDpol,Area", 50, func(i int, _ *rand.Rand) string { return fmt.Sprint(i+1, ",A") }) + "1e+05,B\n", "key: [id_pol]"},
		"a triangle": {lines("GRCODE,AccidentYear,DevelopmentLag,EarnedPrem", 25_000, func(i int, _ *rand.Rand) string {
			return fmt.Sprint(40+i/100*7, ",", 1988+i/10%10, ",", 1+i%10, ",", i/10*977)
		}), "key: [grcode, accident_year, development_lag]"},
		"repeated after the sample": {lines("zone,band,rate", 25_001, func(i int, _ *rand.Rand) string { return fmt.Sprint(i%25_000/100, ",", i%100, ",1.5") }),
			"mode: append"},
		"row numbers": {lines(",age,cost", 50, func(i int, d *rand.Rand) string { return fmt.Sprint(i, ",", d.IntN(60), ",", d.IntN(1e8)) }), "mode: append"},
	} {
		t.Run(name, func(t *testing.T) { proposes(t, written(t, "data.csv", c[0]), c[1:]...) })
	}
}

func TestACodeAmongFewRowsIsUniqueOnlyWithItsPolicy(t *testing.T) {
	proposes(t, written(t, "policy.csv", "policy_no\nP1\nP2\n", "cover.csv", "policy_no,cover_code\nP1,FIRE\nP1,GLASS\n"), "key: [policy_no, cover_code]")
}

func TestALinkingTableHasBothItsLinksInItsKey(t *testing.T) {
	ids := func(i int, _ *rand.Rand) string { return fmt.Sprint(i) }
	proposes(t, written(
		t,
		"policy.csv",
		lines("policy_id", 50, ids),
		"party.csv",
		lines("party_id", 100, ids),
		"policy_party.csv",
		lines("policy_id,party_id", 100, func(i int, _ *rand.Rand) string { return fmt.Sprint(i/2, ",", i) }),
	), "key: [policy_id, party_id]")
}

func TestJoinsAreFoundFromValuesWhereNamesDiffer(t *testing.T) {
	in := written(t,
		"policy.csv", lines("PolicyNumber,Office,Doors", 2000, func(i int, d *rand.Rand) string {
			return fmt.Sprintf("PN-%05d,%s,%d", i, []string{"Leeds", "York", "Hull"}[d.IntN(3)], 1+d.IntN(5))
		}),
		"losses.csv", lines("Contract,Paid", 30, func(i int, d *rand.Rand) string { return fmt.Sprintf("PN-%05d,%d.50", i*61, d.IntN(1000)) }),
		"branches.csv", "Town,Staff\nLeeds,4\nYork,9\nHull,2\n",
		"terms.csv", lines("Vertrag,Jahr,Prem", 600, func(i int, d *rand.Rand) string { return fmt.Sprintf("PN-%05d,%d,%d.25", i/3, 2020+i%3, d.IntN(99)) }),
		"fees.csv", lines("Pol,Yr,Fee", 900, func(_ int, d *rand.Rand) string { return fmt.Sprintf("PN-%05d,%d,1.50", d.IntN(200), 2020+d.IntN(3)) }),
		"reason.csv", lines("id,label", 9, func(i int, _ *rand.Rand) string { return fmt.Sprint(i+1, ",x") }),
	)
	proposes(t, in, "many: losses join: {policy_number: contract}", "losses: mode: append", "one: branches join: {office: town}",
		"key: [vertrag, jahr]", "many: terms join: {policy_number: vertrag}", "no join leads from policy to reason", "!doors: id")
	in.Files = in.Files[3:5]
	proposes(t, in, "join: {vertrag: pol, jahr: yr}")
}

func TestTablesWithTheSameKeyAreJoinedOneWay(t *testing.T) {
	ids := func(i int, _ *rand.Rand) string { return fmt.Sprint(i+1, ",5") }
	proposes(t, written(t, "freq.csv", lines("IDpol,ClaimNb", 300, ids), "extra.csv", lines("IDpol,Power", 300, ids),
		"sev.csv", lines("IDpol,Amount", 80, func(_ int, d *rand.Rand) string { return fmt.Sprint(1+d.IntN(305), ",7.50") })),
		"table: freq", "one: extra join: {id_pol: id_pol}", "many: sev join: {id_pol: id_pol}")
}

func TestWhatMayBePersonalIsMarked(t *testing.T) {
	for _, c := range [][3]string{
		{"Surname", "x", "y"}, {"LASTNAME", "x", "y"}, {"lname", "x", "y"}, {"DriversLicence", "D1", "D2"}, {"lic_no", "1", "2"},
		{"Medicare Number", "1", "2"}, {"BENE_HIC_NUM", "1", "2"}, {"bene", "1EG4-TE5-MK73", "2AB3CD4EF56"},
		{"GebDat", "x", "y"}, {"wo", "Hauptstr. 27", "Am Weg 1"}, {"reach", "07700 900606", "020 7946 0000"}, {"SP_CNCR", "1", "2"},
		{"point_latitude", "30.1", "29.5"}, {"LNG", "1.5", "2.5"},

		{"x", "-81.711777", "-81.707664"}, {"where", "POINT (-73.9857 40.7484)", "POINT (-73.9000 40.7000)"},
		{"who", "Ana Chen", "Okafor"},
		{"what", "rear-ended Mrs Chen at the lights", "slipped on the wet floor at work"},
		{"extra", `"{""a"":1}"`, `"{""a"":2}"`}, {"c9", "a@b.org", "none"},
		{"place", "12 Mill Road", "4 High Street"}, {"BENE_BIRTH_DT", "19230501", "19430101"},
	} {
		proposes(t, written(t, "claim.csv", fmt.Sprintf("id,%s\n1,%s\n2,%s\n", c[0], c[1], c[2])), "pii: true", "id: bigint")
	}
	proposes(
		t,
		written(t, "claim.csv", "id,status,product_name,customer_id,paid_ip,rate\n1,Open,Motor Plus,7,1.50,0.12345\n2,Closed,Home,8,2.50,0.54321\n"),
		"!pii: true",
	)
	proposes(t, written(t, "driver.csv", "licence_no,points\nAB123,3\nCD456,0\nEF789,6\n", "fine.csv", "id,offender\n1,AB123\n2,CD456\n3,EF789\n4,AB123\n"),
		"offender: {type: text, pii: true}")
}

func TestFixedWidthFilesGetFields(t *testing.T) {
	surnames := []string{"CHEN", "OKAFOR", "DE LA CRUZ", "SMITH, J"}
	row := func(i int, d *rand.Rand) string {
		return fmt.Sprintf("POL%05d%-12s2026%02d%02d%9.2f A", i, surnames[i%4], 1+d.IntN(12), 1+d.IntN(28), float64(d.IntN(1e5))/10)
	}
	proposes(t, written(t, "policy.txt", lines("", 40, row)),
		"column_1: 1-8", "column_2: 9-20", "column_3: 21-28", "column_2: {type: text, pii: true}", "column_4: decimal(18,2)", "key: [column_1]", "!pol00000")
	proposes(t, written(t, "policy.txt", lines("HDR 20260131", 40, row)+"TRL000040\n"), "header_record: {starts: HDR}", "trailer_record: {starts: TRL}")
	proposes(t, written(t, "policy.txt", lines("POLICY   HOLDER       PREMIUM\n-------- ---------- ---------", 9, func(i int, _ *rand.Rand) string {
		return fmt.Sprintf("P%-7d %-10s %9.2f", i, surnames[i%2], float64(i*i*90))
	})), "policy: text", "holder: {type: text, pii: true}", "premium: decimal(18,2)")
	proposes(t, written(t, "holder.csv", "name\nAna Chen\nBen  Okafor\nCy Ng\n"), "!fields")
}

func TestEachListOfATreeIsATable(t *testing.T) {
	const xml = `<?xml version="1.0"?><Book sent="2026-01-31"><Policies>` +
		`<Policy id="P1"><Premium currency="GBP">1.50</Premium><Tag>a</Tag><Tag>b</Tag>` +
		`<Cover code="A"><Peril><Name>fire</Name></Peril><Peril><Name>flood</Name></Peril></Cover><Cover code="B"/></Policy>` +
		`<Policy id="P2"><Holder><Surname>Chen</Surname></Holder><Cover code="A"/></Policy></Policies></Book>`
	proposes(t, written(t, "book.xml", xml), "each: Book.Policies.Policy columns: id:", "premium: decimal(18,2)", "from: Premium.@currency",
		"holder_surname: {type: text, from: Holder.Surname, pii: true}", "key: [policy_id, code]", "Peril replace_by: [policy_id]", "from: ../../@id",
		"tag: {type: text, from: .}", "not read: Book.@sent", "many: peril join: {policy_id: policy_id, code: cover_code}")
	const policy = `{"ref": "P%d", "holder": {"last": "Chen"}, "tags": ["a"]%s}` + "\n"
	proposes(t, written(t, "policy.ndjson", fmt.Sprintf(policy+policy, 1, `, "covers": [{"code": "A"}]`, 2, "")),
		"each: covers", "policy_ref: {type: text, from: ../ref}", "tags: {type: json")
	proposes(t, written(t, "policy.ndjson", fmt.Sprintf(policy+policy, 1, "", 2, "")), "!each:", "from: holder.last, pii: true")
	proposes(
		t,
		written(t, "visit.json", `[{"day": "2026-01-31", "seen": [{"kind": "a"}]}, {"day": "2026-01-31", "seen": []}]`),
		"seen: {type: json, pii: true}",
	)
}

func TestOneOddValueAmongManyAlikeDecidesTheType(t *testing.T) {
	for odd, want := range map[[2]string]string{
		{"%d.25", "7.2501"}: "x: decimal(18,4)", {"1%d", "012"}: "x: text", {"%d", "1-2"}: "x: text", {"%d", "1.5"}: "x: decimal(18,2)",
		{"2%03d-01-31", "2026-02-30"}: "x: text", {"2%03d-01-31", "31/01/2026"}: "x: date", {"2%03d-01-31", "2026-01-31 10:00"}: "x: timestamp",
	} {
		usual := lines("id,x", 900, func(i int, _ *rand.Rand) string { return fmt.Sprint(i, ",", fmt.Sprintf(odd[0], i)) })
		proposes(t, written(t, "claim.csv", usual+"900,"+odd[1]+"\n"), want)
	}
}
