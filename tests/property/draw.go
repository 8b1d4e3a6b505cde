// Package property drives a node with random models and deliveries, and holds its documents against the oracle.
package property

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/tests/oracle"
)

// dice draws from few values, so that keys collide, rows move and joins find partners.
type dice struct {
	*rand.Rand
	linkType string
}

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func (d dice) some(choices []string, most int) []string {
	shuffled := slices.Clone(choices)
	d.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	return shuffled[:1+d.IntN(min(most, len(shuffled)))]
}

// Every table has these columns. The first four share a type, so any can join any.
var (
	links      = []string{"id", "part", "a", "b"}
	allColumns = append(slices.Clone(links), "ver", "gone", "note", "amount", "day")
	// laterColumn is in files from the start, and in a model only once an apply declares it.
	laterColumn = oracle.Column{Name: "rider", Type: "text"}
	// newColumn is in files only while the model declares it, so the first apply that does so need read no file again.
	newColumn = oracle.Column{Name: "zone", Type: "text", Optional: true}
)

func (d dice) sizes() catalog.Sizes {
	if d.chance(20) {
		return catalog.DefaultSizes()
	}
	return catalog.Sizes{
		PageBytes:      pick(d, 1, 100, 1000),
		FileBytes:      pick[int64](d, 300, 1<<20),
		SortBytes:      pick[int64](d, 100, 1<<20),
		HeldBytes:      1 << 20,
		PageIndexBytes: 10_000,
		StoreBytes:     8 << 20,
		PartitionRows:  pick[int64](d, 6, 1000),
		RangeBytes:     pick[int64](d, 50, 500, 1<<20),
		BulkRows:       pick[int64](d, 4, 32, 1000),
		ReplayKeys:     pick[int64](d, 3, 1000, 1000),
		RegionBytes:    1 << 30,
		CompactAfter:   pick(d, 2, 3),
		LedgerFiles:    pick(d, 1, 3, 100),
		PackBytes:      pick[int64](d, 0, 100, 1<<20),
	}
}

func (d dice) model() *oracle.Model {
	m := &oracle.Model{}
	for i := range 2 + d.IntN(4) {
		t := &oracle.Table{Name: fmt.Sprint("t", string(rune('a'+i))), Mode: pick(d, "upsert", "upsert", "upsert", "append", "replace")}
		for _, name := range allColumns {
			kind := map[string]string{"ver": "bigint", "gone": "boolean", "note": "text", "amount": "decimal(6,2)", "day": "date"}[name]
			if kind == "" {
				kind = d.linkType
			}
			isKey := name == "id" || name == "part"
			t.Columns = append(t.Columns, oracle.Column{Name: name, Type: kind, PII: name > "id" && !isKey && d.chance(30), Optional: !isKey && d.chance(6)})
		}
		d.chooseRules(t)
		m.Tables = append(m.Tables, t)
	}
	d.chooseDocuments(m)
	return m
}

func (d dice) chooseRules(t *oracle.Table) {
	t.Key = pick(d, []string{"id"}, []string{"id"}, []string{"id", "part"}, []string{"part", "id"})
	if t.Mode != "append" {
		t.Version, t.Deleted = pick(d, "", "ver", "ver", "day"), pick(d, "", "gone", "gone")
	} else if d.chance(60) {
		t.Key = nil
	}
}

func (d dice) chooseDocuments(m *oracle.Model) {
	m.Documents = nil
	for i := range 1 + d.IntN(2) {
		root := d.place(m, fmt.Sprint("doc", i), pick(d, m.Declared()...), 3)
		root.Key = pick(d, []string{"id"}, []string{"id"}, []string{"a"}, []string{"id", "part"}, []string{"b", "id"})
		if d.chance(60) {
			root.Order = d.order()
		}
		m.Documents = append(m.Documents, root)
	}
}

func (d dice) order() (terms []string) {
	for _, name := range d.some(allColumns, 2) {
		terms = append(terms, pick(d, "", "-")+name)
	}
	return terms
}

func (d dice) place(m *oracle.Model, name string, t *oracle.Table, depth int) *oracle.Place {
	p := &oracle.Place{Name: name, Table: t.Name}
	if d.chance(40) {
		p.Columns = d.some(allColumns, 4)
	}
	for i := range d.IntN(min(depth, 2)+1) + depth/3 {
		below := pick(d, m.Declared()...)
		child := d.place(m, fmt.Sprint("part", i), below, depth-1)
		child.Many = below.Mode == "append" || d.chance(60)
		if !child.Many {
			child.Own = below.Key
		} else {
			child.Own = d.some(links, pick(d, 1, 1, 2))
			if d.chance(50) {
				child.Order = d.order()
			}
			if d.chance(25) {
				child.Limit = 1 + d.IntN(2)
				child.Order = d.order()
			}
			if d.chance(25) {
				child.Versions = d.some([]string{"-1", "0", "1", "300"}, 3)
			}
		}
		for len(child.Parent) != len(child.Own) {
			child.Parent = d.some(links, 2)
		}
		p.Nest = append(p.Nest, child)
	}
	return p
}

// alter changes the model in place, in one of the ways that an apply must carry stored rows through.
func (d dice) alter(m *oracle.Model) {
	t := pick(d, m.Declared()...)
	switch d.IntN(11) {
	case 8, 9, 10:
		toggle(t, newColumn)
	case 5:
		t.Was, t.As = t.Called(), t.Called()+"x"
	case 6, 7:
		// Either one that was removed comes back, or this one goes.
		if gone := slices.IndexFunc(m.Tables, func(t *oracle.Table) bool { return t.Removed }); gone >= 0 && d.chance(60) {
			m.Tables[gone].Removed = false
		} else {
			t.Removed = len(m.Declared()) > 1
		}
		d.chooseDocuments(m)
	case 0:
		toggle(t, laterColumn)
	case 1:
		d.chooseRules(t)
		d.chooseDocuments(m)
	case 2:
		if t.Mode != "append" {
			t.Mode = pick(d, "upsert", "replace")
		}
	case 3:
		note := slices.IndexFunc(t.Columns, func(c oracle.Column) bool { return c.Name == "note" })
		t.Columns[note].PII = !t.Columns[note].PII
	default:
		d.chooseDocuments(m)
	}
}

// toggle adds a column to a table, or removes it.
func toggle(t *oracle.Table, column oracle.Column) {
	if t.Column(column.Name).Type == "" {
		t.Columns = append(t.Columns, column)
	} else {
		t.Columns = slices.DeleteFunc(t.Columns, func(c oracle.Column) bool { return c.Name == column.Name })
	}
}

func (d dice) value(name string) string {
	if name != "id" && d.chance(15) {
		return ""
	}
	switch name {
	case "ver":
		return pick(d, "-1", "0", "1", "2", "300")
	case "gone":
		return pick(d, "true", "false", "false", "false")
	case "amount":
		return pick(d, "-10.50", "0.00", "0.05", "9999.99")
	case "day":
		return pick(d, "0001-01-01", "1969-12-31", "2024-02-29", "9999-12-31")
	case "note", "rider", "zone":
		return pick(d, "plain", `a "b", c`, "two\r\nlines", "é\x01\x00", `{"id":[`, `\`, " 007")
	}
	if d.linkType == "text" {
		return pick(d, "1", "10", "a", "a/b", "a%2Fb", "a\x00", strings.Repeat("k", 200)+"1", strings.Repeat("k", 200)+"2")
	}
	return pick(d, "-257", "-1", "0", "1", "2", "10", "256", "70000")
}

func (d dice) file(t *oracle.Table, index int) oracle.File {
	asJSON := d.chance(25)
	f := oracle.File{Table: t.Name, Name: fmt.Sprintf("%s-%d%d.csv", t.Called(), index, d.IntN(3))}
	var header []string
	for _, name := range append(slices.Clone(allColumns), laterColumn.Name) {
		if c := t.Column(name); asJSON || (c.Type != "" && !c.Optional) || d.chance(50) {
			header = append(header, name)
		}
	}
	if t.Column(newColumn.Name).Type != "" && (asJSON || d.chance(70)) {
		header = append(header, newColumn.Name)
	}
	d.Shuffle(len(header), func(i, j int) { header[i], header[j] = header[j], header[i] })
	for range pick(d, 0, 1, 1, 2, 3, 8, 14) {
		row := oracle.Row{}
		for _, name := range header {
			row[name] = d.value(name)
		}
		f.Rows = append(f.Rows, row)
	}
	f.Bad = len(f.Rows) > 0 && d.chance(5)
	if f.Bad {
		pick(d, f.Rows...)["id"] = "\xFF"
	}
	f.Bytes = encodeCSV(header, f.Rows)
	if asJSON && !f.Bad {
		f.Name, f.Bytes = strings.TrimSuffix(f.Name, "csv")+"ndjson", encodeNDJSON(f.Rows)
	} else if d.chance(15) {
		f.Name, f.Bytes = f.Name+".gz", gzipped(f.Bytes)
	}
	return f
}

func encodeCSV(header []string, rows []oracle.Row) string {
	var text bytes.Buffer
	out := csv.NewWriter(&text)
	_ = out.Write(header)
	for _, row := range rows {
		var record []string
		for _, name := range header {
			record = append(record, row[name])
		}
		_ = out.Write(record)
	}
	out.Flush()
	return text.String()
}

func encodeNDJSON(rows []oracle.Row) string {
	var text bytes.Buffer
	for i, row := range rows {
		present := map[string]string{}
		for name, value := range row {
			// The first row names every field, so that none seems to have been renamed.
			if value != "" || i == 0 {
				present[name] = value
			}
		}
		_ = json.NewEncoder(&text).Encode(present)
	}
	return text.String()
}

func gzipped(text string) string {
	var packed bytes.Buffer
	out := gzip.NewWriter(&packed)
	_, _ = out.Write([]byte(text))
	_ = out.Close()
	return packed.String()
}
