package google

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2" // the tables' rows are in DuckDB
	bq "google.golang.org/api/bigquery/v2"

	"dossier/tests/harness"
)

// BigQuery has the project "insurer". Its tables hold what was loaded, and its views are evaluated.
type BigQuery struct {
	URL string
	t   testing.TB
	db  *sql.DB

	mu       sync.Mutex
	faults   func() Fault
	datasets map[string]*bq.Dataset
	tables   map[string]*bq.Table // by dataset.table
	jobs     map[string]*job
	uploads  []*upload
	// Seen counts what has happened, by fault, and under "resumable" and "duplicate".
	seen map[Fault]int
}

// StartBigQuery serves on loopback until the test ends.
func StartBigQuery(t testing.TB) *BigQuery {
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false&threads=1")
	harness.Check(t, err)
	_, err = db.Exec("SET GLOBAL TimeZone = 'UTC'; CREATE MACRO DATETIME(t) AS t::TIMESTAMP")
	harness.Check(t, err)
	b := &BigQuery{t: t, db: db, datasets: map[string]*bq.Dataset{}, tables: map[string]*bq.Table{}, jobs: map[string]*job{}, seen: map[Fault]int{}}
	const project, dataset = "/bigquery/v2/projects/insurer", "/bigquery/v2/projects/insurer/datasets/{dataset}"
	routes := http.NewServeMux()
	for pattern, handle := range map[string]http.HandlerFunc{
		"POST " + project + "/datasets": b.insertDataset, "GET " + dataset: b.getDataset,
		"POST " + dataset + "/tables": b.insertTable, "GET " + dataset + "/tables": b.listTables, dataset + "/tables/{table}": b.serveTable,
		"POST /upload" + project + "/jobs": b.startUpload, "/uploads/{number}": b.takeChunk, "GET " + project + "/jobs/{job}": b.getJob,
	} {
		routes.Handle(pattern, handle)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b.mu.Lock()
		defer b.mu.Unlock()
		if Admit(w, r) {
			routes.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(func() { server.Close(); _ = db.Close() })
	b.URL = server.URL
	return b
}

// Settings are those of a replica in the dataset "book".
func (b *BigQuery) Settings() string {
	return fmt.Sprintf(`{project: insurer, dataset: book, location: EU, credentials_file: %s, endpoint: "%s/bigquery/v2/"}`, Credentials(b.t, b.URL), b.URL)
}

func (b *BigQuery) insertDataset(w http.ResponseWriter, r *http.Request) {
	d := &bq.Dataset{}
	_ = json.NewDecoder(r.Body).Decode(d)
	if b.datasets[d.DatasetReference.DatasetId] != nil {
		Refuse(w, http.StatusConflict, "duplicate", "The dataset exists.")
		return
	}
	b.datasets[d.DatasetReference.DatasetId] = d
	Answer(w, d)
}

func (b *BigQuery) getDataset(w http.ResponseWriter, r *http.Request) {
	if d := b.datasets[r.PathValue("dataset")]; d != nil {
		Answer(w, d)
	} else {
		Refuse(w, http.StatusNotFound, "notFound", "No such dataset.")
	}
}

var (
	allowedName  = regexp.MustCompile(`^[A-Za-z_]\w{0,299}$`)
	reservedName = regexp.MustCompile(`(?i)^(_TABLE_|_FILE_|_PARTITION)`)
	// DuckDB has no type as wide as BIGNUMERIC, so those are kept as their digits.
	duckTypes = map[string]string{
		"STRING":     "VARCHAR",
		"INTEGER":    "BIGINT",
		"FLOAT":      "DOUBLE",
		"BOOLEAN":    "BOOLEAN",
		"DATE":       "DATE",
		"TIMESTAMP":  "TIMESTAMPTZ",
		"NUMERIC":    "DECIMAL(38,9)",
		"BIGNUMERIC": "VARCHAR",
	}
)

// define makes DuckDB's table or view follow the resource.
func (b *BigQuery) define(id string, was, t *bq.Table) error {
	name := `"insurer.` + id + `"`
	if t.View != nil {
		_, err := b.db.Exec("CREATE OR REPLACE VIEW " + name + " AS " + strings.ReplaceAll(t.View.Query, "`", `"`))
		return err
	}
	var had []*bq.TableFieldSchema
	if was != nil {
		had = was.Schema.Fields
	}
	statements := ""
	for i, f := range t.Schema.Fields {
		switch {
		case !allowedName.MatchString(f.Name) || reservedName.MatchString(f.Name) || duckTypes[f.Type] == "":
			return fmt.Errorf("invalid field %s of type %s", f.Name, f.Type)
		case i < len(had) && (had[i].Name != f.Name || had[i].Type != f.Type):
			return fmt.Errorf("field %s cannot be changed", had[i].Name)
		case i == 0 && was == nil:
			statements += fmt.Sprintf(`CREATE TABLE %s ("%s" %s);`, name, f.Name, duckTypes[f.Type])
		case i >= len(had):
			statements += fmt.Sprintf(`ALTER TABLE %s ADD "%s" %s;`, name, f.Name, duckTypes[f.Type])
		}
	}
	_, err := b.db.Exec(statements + "SELECT 1")
	return err
}

func (b *BigQuery) put(w http.ResponseWriter, id string, was, t *bq.Table) {
	if err := b.define(id, was, t); err != nil {
		Refuse(w, http.StatusBadRequest, "invalid", err.Error())
		return
	}
	b.tables[id], t.Etag = t, t.Etag+"e"
	Answer(w, t)
}

func (b *BigQuery) insertTable(w http.ResponseWriter, r *http.Request) {
	t := &bq.Table{}
	_ = json.NewDecoder(r.Body).Decode(t)
	if id := r.PathValue("dataset") + "." + t.TableReference.TableId; b.tables[id] != nil {
		Refuse(w, http.StatusConflict, "duplicate", "The table exists.")
	} else {
		b.put(w, id, nil, t)
	}
}

func (b *BigQuery) listTables(w http.ResponseWriter, _ *http.Request) {
	list := &bq.TableList{}
	for _, t := range b.tables {
		list.Tables = append(list.Tables, &bq.TableListTables{TableReference: t.TableReference})
	}
	Answer(w, list)
}

func (b *BigQuery) serveTable(w http.ResponseWriter, r *http.Request) {
	id := r.PathValue("dataset") + "." + r.PathValue("table")
	switch t := b.tables[id]; {
	case t == nil:
		Refuse(w, http.StatusNotFound, "notFound", "No such table.")
	case r.Method == http.MethodGet:
		if t.View == nil {
			_ = b.db.QueryRow(`SELECT count(*) FROM "insurer.` + id + `"`).Scan(&t.NumRows)
		}
		Answer(w, t)
	case r.Method == http.MethodDelete:
		b.drop(id)
		w.WriteHeader(http.StatusNoContent)
	case r.Header.Get("If-Match") != t.Etag:
		Refuse(w, http.StatusPreconditionFailed, "conditionNotMet", "The table has changed.")
	default:
		patched := &bq.Table{}
		text, _ := json.Marshal(t)
		_ = json.Unmarshal(text, patched)
		_ = json.NewDecoder(r.Body).Decode(patched)
		b.put(w, id, t, patched)
	}
}

func (b *BigQuery) drop(id string) {
	kind := "TABLE"
	if b.tables[id].View != nil {
		kind = "VIEW"
	}
	delete(b.tables, id)
	_, _ = b.db.Exec("DROP " + kind + ` "insurer.` + id + `"`)
}

// Delete removes a table or view of the dataset "book", as a person might.
func (b *BigQuery) Delete(name string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.drop("book." + name)
}

// Tables lists the tables and views of all datasets, each with its columns.
func (b *BigQuery) Tables() (text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(b.tables)) {
		text += "\n" + id
		if b.tables[id].Schema != nil {
			for _, f := range b.tables[id].Schema.Fields {
				text += " " + f.Name + ":" + f.Type
			}
		}
	}
	return text
}

var inBraces = regexp.MustCompile(`\{(\w+)\}`)

// Rows runs DuckDB's SQL, in which {name} is a table or view of the dataset "book". Values come as JSON, with commas between them, and rows with spaces.
func (b *BigQuery) Rows(query string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	rows, err := b.db.Query(inBraces.ReplaceAllString(query, `"insurer.book.$1"`))
	if err != nil {
		return err.Error()
	}
	defer rows.Close()
	var lines []string
	for columns, _ := rows.Columns(); rows.Next(); {
		values := make([]any, len(columns))
		for i := range values {
			values[i] = new(any)
		}
		_ = rows.Scan(values...)
		text, _ := json.Marshal(values)
		lines = append(lines, string(text[1:len(text)-1]))
	}
	return strings.Join(lines, " ")
}
