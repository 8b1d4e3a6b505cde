package main

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/parse"
)

// carrierModel is the example of several carriers, with two more: one whose files are the tables themselves, and one that sends JSON.
func carrierModel() []model.File {
	return append(must(parse.ReadFiles("examples/carriers/model")), model.File{Name: "more.yaml", Text: `
senders:
  plain: {set: {carrier: PLAIN}, tables: [policy, party, cover]}
  damson:
    set: {carrier: DAMSON}
    tables:
      policy: {files: "DAMSON_*", each: policies, from: {number: ref, starts_on: term.from, premium: term.premium}}
      party: {files: "DAMSON_*", each: policies, from: {number: ref, role: {value: holder}, surname: holder.last, given_name: holder.first}}
      cover: {files: "DAMSON_*", each: policies.covers, replace_by: [number], from: {number: ../ref, sum_insured: limit}}
`})
}

type madeUpPolicy struct {
	number, status, surname, given string
	starts                         time.Time
	pence                          int
	limits                         []int
}

var coverCodes = []string{"FIRE", "FLOOD", "THEFT"}

func (p madeUpPolicy) premium() string { return fmt.Sprintf("%d.%02d", p.pence/100, p.pence%100) }

// writeLayout writes the same policies each time, until there are so many, or else so many bytes.
func writeLayout(path, head, tail string, policies int, bytes int64, write func(out io.Writer, first bool, p madeUpPolicy)) {
	file := must(os.Create(path))
	out, dice := bufio.NewWriterSize(file, 1<<20), rand.New(rand.NewPCG(1, 1))
	fmt.Fprint(out, head)
	for i := 0; i < policies || (bytes > 0 && (i%1000 != 0 || must(file.Seek(0, io.SeekCurrent)) < bytes)); i++ {
		p := madeUpPolicy{
			number: fmt.Sprintf("P%08d", i), status: []string{"active", "lapsed", "cancelled"}[dice.IntN(3)], pence: dice.IntN(200_000),
			surname: fmt.Sprint("Surname", dice.IntN(50_000)), given: fmt.Sprint("Given", dice.IntN(2000)),
			starts: time.Date(2020, 1, 1+dice.IntN(2000), 0, 0, 0, 0, time.UTC),
		}
		for range 1 + dice.IntN(len(coverCodes)) {
			p.limits = append(p.limits, 1000*(1+dice.IntN(500)))
		}
		write(out, i == 0, p)
	}
	fmt.Fprint(out, tail)
	check(out.Flush())
	check(file.Close())
}

func writePlainTables(folder string, policies int) {
	writeLayout(filepath.Join(folder, "policy.csv"), "number,status,starts_on,premium\n", "", policies, 0, func(out io.Writer, _ bool, p madeUpPolicy) {
		fmt.Fprintf(out, "%s,%s,%s,%s\n", p.number, p.status, p.starts.Format(time.DateOnly), p.premium())
	})
	writeLayout(filepath.Join(folder, "party.csv"), "number,role,surname,given_name\n", "", policies, 0, func(out io.Writer, _ bool, p madeUpPolicy) {
		fmt.Fprintf(out, "%s,holder,%s,%s\n", p.number, p.surname, p.given)
	})
	writeLayout(filepath.Join(folder, "cover.csv"), "number,code,sum_insured\n", "", policies, 0, func(out io.Writer, _ bool, p madeUpPolicy) {
		for i, limit := range p.limits {
			fmt.Fprintf(out, "%s,%s,%d.00\n", p.number, coverCodes[i], limit)
		}
	})
}

func writeWideRow(out io.Writer, _ bool, p madeUpPolicy) {
	fmt.Fprintf(
		out,
		`%s,%s,%s,%d,"%s, %s"`,
		p.number,
		strings.ToUpper(p.status[:1]),
		strings.ToUpper(p.starts.Format("02-Jan-06")),
		p.pence,
		p.surname,
		p.given,
	)
	for i, limit := range p.limits {
		fmt.Fprintf(out, ",%s,%d.00", coverCodes[i], limit)
	}
	fmt.Fprintln(out, strings.Repeat(",,", len(coverCodes)-len(p.limits)))
}

func writeXMLPolicy(out io.Writer, _ bool, p madeUpPolicy) {
	fmt.Fprintf(out, `<Policy id=%q><Status>%s</Status><Term><Start>%s</Start><Premium>%s</Premium></Term>`+
		`<Insured role="holder"><Surname>%s</Surname><Given>%s</Given></Insured>`,
		p.number, p.status, p.starts.Format(time.DateOnly), p.premium(), p.surname, p.given)
	for i, limit := range p.limits {
		fmt.Fprintf(out, `<Cover code=%q><Limit>%d.00</Limit></Cover>`, coverCodes[i], limit)
	}
	fmt.Fprintln(out, "</Policy>")
}

// writeJSONPolicy writes no line end, so that the whole file is one line.
func writeJSONPolicy(out io.Writer, first bool, p madeUpPolicy) {
	if !first {
		fmt.Fprint(out, ",")
	}
	var covers []string
	for i, limit := range p.limits {
		covers = append(covers, fmt.Sprintf(`{"code":%q,"limit":%d.00}`, coverCodes[i], limit))
	}
	fmt.Fprintf(out, `{"ref":%q,"status":%q,"term":{"from":%q,"premium":%s},"holder":{"last":%q,"first":%q},"covers":[%s]}`,
		p.number, p.status, p.starts.Format(time.DateOnly), p.premium(), p.surname, p.given, strings.Join(covers, ","))
}

// loadAs gives the rows a second of one delivery to a new node, and the node's peak memory.
func (r *run) loadAs(sender, path string, flags ...string) (rate float64, peak int64) {
	n := r.newNode(carrierModel(), flags...)
	defer n.close()
	took := n.command("load", "--sender", sender, path)
	return float64(must(n.Delivery(ctx, 1)).Rows.New) / took.Seconds(), n.peakMemory()
}

func (r *run) layouts() {
	folder, policies := must(os.MkdirTemp(r.folder, "layouts-")), 5*r.policies
	defer os.RemoveAll(folder)
	plain, wide := must(os.MkdirTemp(folder, "")), filepath.Join(folder, "ALDER_1.csv")
	writePlainTables(plain, policies)
	writeLayout(wide, "Policy No,Stat,Inception,Prem Pence,Insured,Cover1,Limit1,Cover2,Limit2,Cover3,Limit3\n", "", policies, 0, writeWideRow)
	var plainRates, wideRates []float64
	for range 3 {
		plainRate, _ := r.loadAs("plain", plain)
		wideRate, _ := r.loadAs("alder", wide)
		plainRates, wideRates = append(plainRates, plainRate), append(wideRates, wideRate)
	}
	r.rates("Rows from a mapped wide file, over plain CSV", median(wideRates), median(plainRates), atLeast(0.7))

	bytes := int64(r.policies) * 10_000
	for _, tree := range []struct {
		kind, sender, head, tail string
		write                    func(io.Writer, bool, madeUpPolicy)
	}{{"XML", "cedar", "<Book>\n", "</Book>\n", writeXMLPolicy}, {"JSON", "damson", `{"policies":[`, "]}", writeJSONPolicy}} {
		path := filepath.Join(folder, tree.sender+"_1."+strings.ToLower(tree.kind))
		writeLayout(path, tree.head, tree.tail, 0, bytes, tree.write)
		rate, peak := r.loadAs(tree.sender, path, "--memory", fmt.Sprint(catalog.LeastMemory))
		r.sizes(fmt.Sprintf("Peak memory for %d MB of %s, over the least budget", bytes/1e6, tree.kind), peak, catalog.LeastMemory, atMost(1))
		r.rates("Rows from that "+tree.kind+", over plain CSV", rate, median(plainRates), target{})
		check(os.Remove(path))
	}
}
