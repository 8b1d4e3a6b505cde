package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"dossier/model"
	"dossier/model/parse"
)

// dialect is how a peer spells the scheduled job that Dossier replaces: CSV to Parquet, the
// latest row for each key, and each document as JSON. Its documents go to a file, not to a store.
type dialect struct {
	name, quote string
	types       map[model.Kind]string
	// nullable, if set, wraps the type of a column that may be empty.
	nullable string
	// csv makes a view of a file, from its name, path and typed columns. save makes one of a query's rows, through Parquet.
	csv  func(view, path string, columns []string) string
	save func(view, path, query string) []string
	// latest selects the newest row of each key. It is a format of the table, its key, its version and whether a row is deleted.
	latest string
	// object is a row's own columns and then its parts. array aggregates objects in an order.
	object func(own, parts []member) string
	array  func(object string, order []string) string
	// one and many are formats of a part's value after a left join, which may have found nothing. toJSON is a format of a whole document.
	one, many, toJSON string
}

// member is a name in an object, and the SQL for its value.
type member struct{ name, value string }

const latestByWindow = "(SELECT *, row_number() OVER (PARTITION BY %[2]s ORDER BY %[3]s DESC) age FROM %[1]s t) t WHERE age = 1 AND NOT %[4]s"

var duckDB = dialect{
	name: "duckdb", quote: `"`, types: map[model.Kind]string{model.JSON: "text"},
	latest: latestByWindow, one: "%s", many: "coalesce(%s, [])", toJSON: "to_json(%s)",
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
	object: func(own, parts []member) string {
		return "{" + join(slices.Concat(own, parts), func(m member) string { return "'" + m.name + "': " + m.value }) + "}"
	},
	array: func(object string, order []string) string {
		return fmt.Sprintf("list_transform(list_sort(list(struct_pack(%s))), lambda e: e.v)", sortable(order, object, "%[2]s := %[1]s"))
	},
}

var sparkSQL = dialect{
	name: "spark", quote: "`", types: map[model.Kind]string{model.JSON: "string", model.Text: "string", model.Timestamptz: "timestamp"},
	latest: latestByWindow, one: "%s", many: "coalesce(%s, array())", toJSON: "to_json(%s)",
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
	object: func(own, parts []member) string {
		return "named_struct(" + join(slices.Concat(own, parts), func(m member) string { return "'" + m.name + "', " + m.value }) + ")"
	},
	array: func(object string, order []string) string {
		return fmt.Sprintf("sort_array(collect_list(struct(%s))).v", sortable(order, object, "%s AS %s"))
	},
}

// clickHouse is fastest when each row becomes JSON text once and the texts are joined, so its objects and arrays are strings.
// A left join that finds nothing gives it an empty string.
var clickHouse = dialect{
	name: "clickhouse", quote: `"`, nullable: "Nullable(%s)",
	types:  map[model.Kind]string{model.JSON: "String", model.Date: "Date32", model.Timestamptz: "DateTime"},
	latest: "(SELECT * FROM %[1]s t ORDER BY %[3]s DESC LIMIT 1 BY %[2]s) t WHERE NOT %[4]s",
	one:    "if(empty(%[1]s), 'null', %[1]s)", many: "'[', %s, ']'", toJSON: "%s",
	csv: func(view, path string, columns []string) string {
		return fmt.Sprintf("CREATE VIEW %s AS SELECT * FROM file('%s', CSVWithNames, '%s')", view, path, strings.Join(columns, ", "))
	},
	save: func(view, path, query string) []string {
		return []string{
			fmt.Sprintf("INSERT INTO FUNCTION file('%s.parquet', Parquet) %s", path, query),
			fmt.Sprintf("CREATE VIEW %s AS SELECT * FROM file('%s.parquet', Parquet)", view, path),
		}
	},
	object: func(own, parts []member) string {
		row := "formatRowNoNewline('JSONEachRow', " + join(own, func(m member) string { return m.value + ` AS "` + m.name + `"` }) + ")"
		if len(parts) == 0 {
			return row
		}
		return "concat(left(" + row + ", -1), " + join(parts, func(m member) string { return `',"` + m.name + `":', ` + m.value }) + ", '}')"
	},
	array: func(object string, order []string) string {
		return fmt.Sprintf("arrayStringConcat(arraySort(groupArray(tuple(%s))).%d, ',')", strings.Join(append(order, object), ", "), len(order)+1)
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

// typed declares the columns of a table's file. Those that identify a row or its parent are never empty.
func (d dialect) typed(t *model.Table) (columns []string) {
	for _, c := range t.Columns {
		kind := c.Type
		if c.Drop {
			kind = model.Type{Kind: model.Text}
		}
		name := cmp.Or(d.types[kind.Kind], kind.String())
		required := slices.Contains(t.Key, c.Name) || slices.Contains([]string{t.Version, t.Deleted, "policy_id", "invoice_id", "claim_id"}, c.Name)
		if d.nullable != "" && !required {
			name = fmt.Sprintf(d.nullable, name)
		}
		columns = append(columns, d.quote+c.Name+d.quote+" "+name)
	}
	return columns
}

// steps are the statements for history, for the current tables and for the documents.
func (d dialect) steps(book, folder string) [][]string {
	m := must(parse.Model(documentsOnly(), nil))
	save := func(view, query string) []string { return d.save(view, filepath.Join(folder, view), query) }
	var history, current, documents []string
	for _, t := range m.Tables {
		history = append(history, d.csv("csv_"+t.Name, filepath.Join(book, t.Name+".csv"), d.typed(t)))
		kept := join(t.Stored, func(c *model.Column) string { return d.column(c.Name) })
		converted := "SELECT " + kept + " FROM csv_" + t.Name + " t"
		if t.Mode == model.Append {
			history = append(history, save("current_"+t.Name, converted)...)
			continue
		}
		history = append(history, save("history_"+t.Name, converted)...)
		version := "0 + 0" // a bare number would name a column
		if t.Version != "" {
			version = d.column(t.Version)
		}
		latest := "SELECT " + kept + " FROM " + fmt.Sprintf(d.latest, "history_"+t.Name, join(t.Key, d.column), version, cmp.Or(t.Deleted, "false"))
		current = append(current, save("current_"+t.Name, latest)...)
	}
	for _, document := range m.Documents {
		object, from := d.rows(document.Root)
		query := fmt.Sprintf("SELECT %s, %s AS document FROM %s", join(document.Key, d.column), fmt.Sprintf(d.toJSON, object), from)
		documents = append(documents, save("documents_"+document.Name, query)...)
	}
	return [][]string{history, current, documents}
}

// rows joins a place's table to each of its parts, which are grouped first so that siblings do not multiply.
func (d dialect) rows(p *model.Place) (object, from string) {
	var own, parts []member
	for _, c := range p.Shown {
		own = append(own, member{c.Name, d.column(c.Name)})
	}
	from = "current_" + p.Table.Name + " t"
	for i, child := range p.Nest {
		inner, innerFrom := d.rows(child)
		part, grouping := d.one, ""
		if child.Many {
			var order []string
			for _, sort := range child.Order {
				order = append(order, d.column(sort.Column))
			}
			for _, name := range child.Table.Key {
				order = append(order, d.column(name))
			}
			inner, part, grouping = d.array(inner, order), d.many, " GROUP BY 1"
		}
		from += fmt.Sprintf(" LEFT JOIN (SELECT %s AS k, %s AS v FROM %s%s) p%d ON p%[5]d.k = %s",
			d.column(child.Join[0].Child), inner, innerFrom, grouping, i, d.column(child.Join[0].Parent))
		parts = append(parts, member{child.Name, fmt.Sprintf(part, fmt.Sprintf("p%d.v", i))})
	}
	return d.object(own, parts), from
}
