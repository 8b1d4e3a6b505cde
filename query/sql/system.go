package sql

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"dossier/model"
	"dossier/query/sql/engine"
)

// systemTable takes its columns as "name type" or "name type pii", with commas between them.
func systemTable(name, description, columns string) *model.Table {
	t := &model.Table{ID: -2, Name: name, Description: description}
	for column := range strings.SplitSeq(columns, ", ") {
		words := strings.Fields(column)
		kind, _ := model.ParseType(words[1])
		t.Columns = append(t.Columns, &model.Column{Name: words[0], Type: kind, PII: len(words) > 2})
	}
	return t
}

// Request.System must write each row's values in the order of these columns.
var systemTables = map[string]*model.Table{
	"audit": model.Audit, "dead_letters": model.DeadLetters,
	"checks": systemTable("checks", "The latest result of each check.",
		"relation text, name text, status text, failing_rows bigint, checked_at timestamptz, error text pii, sql text"),
	"deliveries": systemTable("deliveries", "Every delivery.",
		"id bigint, status text, sender text, sent_by text, accepted_at timestamptz, settled_at timestamptz, files json pii, tables json, "+
			"new bigint, changed bigint, unchanged bigint, deleted bigint, superseded bigint, bad bigint, error text pii"),
	"jobs": systemTable("jobs", "Running and recent jobs.",
		"id bigint, kind text, subject text, status text, engine text, opened_at timestamptz, ended_at timestamptz, "+
			"tasks bigint, retries bigint, error text pii"),
	"views": systemTable("views", "The model's views, and how fresh the materialised ones are.",
		"name text, layer text, materialized boolean, rows bigint, refreshed_at timestamptz, is_current boolean, error text pii, "+
			"lag_seconds double, is_incremental boolean, upkeep text"),
}

// systemRelation reads a system table as a history if it is stored in the lake, as the audit log is. The others come from Request.System.
func systemRelation(name string) relation {
	return relation{systemTables[name], systemTables[name].Stored != nil}
}

// defineSystem writes a system table's rows for the session. The role has no row filters, and System leaves out what it may not see.
func (q *query) defineSystem(s *Script, r relation) error {
	file, err := q.work.TempFile()
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	if err := errors.Join(q.System(r.Name, out), out.Flush()); err != nil {
		return err
	}
	name := r.Name + ".json"
	if q.opened[name], err = os.Open(file.Name()); err != nil {
		return err
	}
	s.localFiles = append(s.localFiles, name)
	var values []string
	for i, c := range r.Columns {
		values = append(values, fmt.Sprintf("CAST(json ->> %d AS %s) AS %s", i, duckType(c.Type), quotedName(c)))
	}
	s.add(r, fmt.Sprintf("SELECT %s FROM (SELECT %s FROM read_ndjson_objects(%s))", q.masked(r, q.Access), strings.Join(values, ", "), engine.Path(name)))
	return nil
}
