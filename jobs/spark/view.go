package spark

import (
	"fmt"
	"regexp"
	"strings"

	"dossier/catalog"
	"dossier/model"
	"dossier/storage/sparkconnect"
	"dossier/storage/table"
)

// QueryError says that Spark refuses a view's SQL, or that it fails on the data. It may quote values.
type QueryError struct{ Detail string }

func (e *QueryError) Error() string { return e.Detail }

// The classes of SQLSTATE for data, syntax and unsupported features.
var queryFault = regexp.MustCompile(`SQLSTATE: (22|21|42|0A)`)

// Evaluate has Spark write a view's rows into a folder of the lake.
func (e *Engine) Evaluate(w *table.Workspace, m *model.Model, view *model.Table, tables map[int]*catalog.Table) ([]catalog.File, error) {
	folder := w.NewFolder()
	statements := &script{work: w, lake: e.Lake}
	for _, t := range append(m.Expanded(view.View.Reads), view) {
		var runs catalog.Runs
		if stored := tables[t.ID]; stored != nil {
			runs = stored.Indexes[model.KeyIndex]
		}
		switch {
		case t == view || !t.IsStored():
			names := joinEach(t.Columns, ", ", func(_ int, c *model.Column) string { return sparkconnect.QuoteName(c.Name) })
			statements.addView(sparkconnect.QuoteName(t.Name)+" ("+names+")", strings.TrimRight(t.View.SQL, "; \n\r\t"))
		case len(runs) == 0:
			nulls := declared(t, func(c *model.Column) string { return "CAST(NULL AS " + typeName(c.Type) + ")" })
			statements.addView(sparkconnect.QuoteName(t.Name), "SELECT "+nulls+" LIMIT 0")
		default:
			statements.addTable(t, runs)
			values := declared(t, func(c *model.Column) string { return fmt.Sprint("c", c.Slot) })
			statements.addView(sparkconnect.QuoteName(t.Name), fmt.Sprintf("SELECT %s FROM t%d", values, t.ID))
		}
	}
	if err := w.Err(); err != nil {
		return nil, err
	}
	s := e.connect(w.Context())
	s.Run("SET spark.sql.ansi.enabled = true")
	s.Run("SET spark.sql.ansi.doubleQuotedIdentifiers = true")
	s.Run("SET spark.sql.parquet.outputTimestampType = TIMESTAMP_MICROS")
	for _, statement := range statements.views {
		s.Run(statement)
	}
	values := joinEach(view.Columns, ", ", func(i int, c *model.Column) string { return fmt.Sprintf("%s c%d", sparkconnect.QuoteName(c.Name), i) })
	s.Run(fmt.Sprintf("INSERT OVERWRITE DIRECTORY %s USING parquet SELECT %s FROM %s",
		sparkconnect.Quote(e.Lake+"/"+folder+"/rows"), values, sparkconnect.QuoteName(view.Name)))
	var written []writtenFile
	s.Collect(statements.written(folder+"/rows"), &written)
	var files []catalog.File
	for _, f := range written {
		files = append(files, f.in(folder+"/rows"))
	}
	statements.count(s, nil)
	refused := s.Err != nil && queryFault.MatchString(s.Err.Error()) && !strings.Contains(s.Err.Error(), "PATH_NOT_FOUND")
	err := s.Close()
	if refused {
		err = &QueryError{err.Error()}
	}
	return files, err
}

// declared selects a table's columns in their declared order.
func declared(t *model.Table, value func(*model.Column) string) string {
	var columns []string
	for _, c := range t.Columns {
		if !c.Drop {
			columns = append(columns, value(c)+" "+sparkconnect.QuoteName(c.Name))
		}
	}
	return strings.Join(columns, ", ")
}

func typeName(t model.Type) string {
	switch t.Kind {
	case model.Text, model.JSON:
		return "STRING"
	case model.Timestamp:
		return "TIMESTAMP_NTZ"
	case model.Timestamptz:
		return "TIMESTAMP"
	}
	return t.String()
}
