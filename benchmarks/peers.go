package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/parse"
)

// dialect is how a peer spells the scheduled job that Dossier replaces: CSV to Parquet, the
// latest row for each key, and each document as JSON. Its documents go to a file, not to a store.
type dialect struct {
	name, quote string
	types       map[model.Kind]string
	// csv makes a view of a file, from its name, path and typed columns. save makes one of a query's rows, through Parquet.
	csv  func(view, path string, columns []string) string
	save func(view, path, query string) []string
	// object takes names and values in turn. array aggregates objects in an order. empty is an array of none.
	object func(members []string) string
	array  func(object string, order []string) string
	empty  string
}

var duckDB = dialect{
	name: "duckdb", quote: `"`, types: map[model.Kind]string{model.JSON: "text"}, empty: "[]",
	csv: func(view, path string, columns []string) string {
		typed := strings.NewReplacer(" ", ": '").Replace
		return fmt.Sprintf("CREATE VIEW %s AS FROM read_csv('%s', header = true, auto_detect = false, columns = {%s})",
			view, path, join(columns, func(c string) string { return typed(c) + "'" }))
	},
	save: func(view, path, query string) []string {
		return []string{
			fmt.Sprintf("COPY (%s) TO '%s' (FORMAT parquet, COMPRESSION zstd)", query, path),
			fmt.Sprintf("CREATE VIEW %s AS FROM read_parquet('%s')", view, path),
		}
	},
	object: func(members []string) string {
		var pairs []string
		for i := 0; i < len(members); i += 2 {
			pairs = append(pairs, members[i]+": "+members[i+1])
		}
		return "{" + strings.Join(pairs, ", ") + "}"
	},
	array: func(object string, order []string) string {
		return fmt.Sprintf("list_transform(list_sort(list(struct_pack(%s))), lambda e: e.v)", sortable(order, object, "%[2]s := %[1]s"))
	},
}

var sparkSQL = dialect{
	name: "spark", quote: "`", types: map[model.Kind]string{model.JSON: "string", model.Text: "string", model.Timestamptz: "timestamp"}, empty: "array()",
	csv: func(view, path string, columns []string) string {
		// Reading values that span lines keeps Spark from splitting a file, so only the file that has them asks for it.
		return fmt.Sprintf(`CREATE TEMPORARY VIEW %s (%s) USING csv OPTIONS (path '%s', header true, escape '"', multiLine %t)`,
			view, strings.Join(columns, ", "), path, strings.HasSuffix(path, "claim_note.csv"))
	},
	save: func(view, path, query string) []string {
		return []string{
			fmt.Sprintf("INSERT OVERWRITE DIRECTORY '%s' USING parquet %s", path, query),
			fmt.Sprintf("CREATE TEMPORARY VIEW %s USING parquet OPTIONS (path '%s')", view, path),
		}
	},
	object: func(members []string) string { return "named_struct(" + strings.Join(members, ", ") + ")" },
	array: func(object string, order []string) string {
		return fmt.Sprintf("sort_array(collect_list(struct(%s))).v", sortable(order, object, "%s AS %s"))
	},
}

// sortable names the terms of an order and then the object. Peers sort every array upwards, which costs the same.
func sortable(order []string, object, named string) string {
	var members []string
	for i, term := range order {
		members = append(members, fmt.Sprintf(named, term, fmt.Sprint("o", i)))
	}
	return strings.Join(append(members, fmt.Sprintf(named, object, "v")), ", ")
}

func join[T any](items []T, text func(T) string) string {
	var texts []string
	for _, item := range items {
		texts = append(texts, text(item))
	}
	return strings.Join(texts, ", ")
}

func (d dialect) column(name string) string { return "t." + d.quote + name + d.quote }

// steps are the statements for history, for the current tables and for the documents.
func (d dialect) steps(book, folder string) [][]string {
	m := must(parse.Model(documentsOnly(), nil))
	var history, current, documents []string
	for _, t := range m.Tables {
		var typed []string
		for _, c := range t.Columns {
			kind := map[bool]model.Type{true: {Kind: model.Text}, false: c.Type}[c.Drop]
			typed = append(typed, d.quote+c.Name+d.quote+" "+cmp.Or(d.types[kind.Kind], kind.String()))
		}
		history = append(history, d.csv("csv_"+t.Name, filepath.Join(book, t.Name+".csv"), typed))
		kept := join(t.Stored, func(c *model.Column) string { return d.column(c.Name) })
		if t.Mode == model.Append {
			history = append(history, d.save("current_"+t.Name, filepath.Join(folder, t.Name), "SELECT "+kept+" FROM csv_"+t.Name+" t")...)
			continue
		}
		history = append(history, d.save("history_"+t.Name, filepath.Join(folder, t.Name), "SELECT "+kept+" FROM csv_"+t.Name+" t")...)
		latest := fmt.Sprintf("SELECT %s FROM (SELECT *, row_number() OVER (PARTITION BY %s ORDER BY %s DESC) age FROM history_%s t) t "+
			"WHERE age = 1 AND NOT %s",
			kept, join(t.Key, d.column), d.column(cmp.Or(t.Version, t.Key[0])), t.Name, cmp.Or(t.Deleted, "false"))
		current = append(current, d.save("current_"+t.Name, filepath.Join(folder, "current_"+t.Name), latest)...)
	}
	for _, document := range m.Documents {
		object, from := d.rows(document.Root)
		query := fmt.Sprintf("SELECT %s, to_json(%s) AS document FROM %s", join(document.Key, d.column), object, from)
		documents = append(documents, d.save("documents_"+document.Name, filepath.Join(folder, "documents_"+document.Name), query)...)
	}
	return [][]string{history, current, documents}
}

// rows joins a place's table to each of its parts, which are grouped first so that siblings do not multiply.
func (d dialect) rows(p *model.Place) (object, from string) {
	var members []string
	for _, c := range p.Shown {
		members = append(members, "'"+c.Name+"'", d.column(c.Name))
	}
	from = "current_" + p.Table.Name + " t"
	for i, child := range p.Nest {
		inner, innerFrom := d.rows(child)
		part, grouping := fmt.Sprintf("p%d.v", i), ""
		if child.Many {
			var order []string
			for _, sort := range child.Order {
				order = append(order, d.column(sort.Column))
			}
			for _, name := range child.Table.Key {
				order = append(order, d.column(name))
			}
			inner, part, grouping = d.array(inner, order), fmt.Sprintf("coalesce(%s, %s)", part, d.empty), " GROUP BY 1"
		}
		from += fmt.Sprintf(" LEFT JOIN (SELECT %s AS k, %s AS v FROM %s%s) p%d ON p%[5]d.k = %s",
			d.column(child.Join[0].Child), inner, innerFrom, grouping, i, d.column(child.Join[0].Parent))
		members = append(members, "'"+child.Name+"'", part)
	}
	return d.object(members), from
}

// inPeer times each step, and gives the first value of a last query.
func (r *run) inPeer(d dialect, folder string, steps [][]string, last string) (took []time.Duration, value int) {
	c := command(r.python, "benchmarks/peers.py", d.name, folder)
	c.Stdin = bytes.NewReader(must(json.Marshal(append(steps, []string{last}))))
	var result struct {
		Nanoseconds []time.Duration
		Value       int
	}
	check(json.Unmarshal(output(c), &result))
	return result.Nanoseconds, result.Value
}

func (r *run) peer(d dialect) (history, all time.Duration) {
	folder := must(os.MkdirTemp(r.folder, d.name))
	defer os.RemoveAll(folder)
	took, documents := r.inPeer(d, folder, d.steps(r.book(r.policies), folder), "SELECT count(*) FROM documents_policy")
	expect(documents == r.policies, "%s built %d documents", d.name, documents)
	return took[0], took[0] + took[1] + took[2]
}

// peers takes Dossier and DuckDB in turn, so that a slow spell of the machine falls on both.
func (r *run) peers() {
	var first, convert, duck, duckConvert []time.Duration
	for range 3 {
		l := r.load(r.policies)
		first, convert = append(first, l.first), append(convert, l.took(catalog.ConvertJob))
		l.close()
		history, all := r.peer(duckDB)
		duck, duckConvert = append(duck, all), append(duckConvert, history)
	}
	_, spark := r.peer(sparkSQL)
	r.times("Files to documents, DuckDB over Dossier", median(duck), median(first), atLeast(2))
	r.times("Files to documents, Spark over Dossier", spark, median(first), atLeast(5))
	r.times("CSV to history, DuckDB over Dossier", median(duckConvert), median(convert), atLeast(1))
	r.bars = append(r.bars, bar{"Spark SQL, everything", spark, true}, bar{"DuckDB, everything", median(duck), true},
		bar{label: "Dossier, first load", took: median(first)})
}
