package api

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/valyala/fasthttp"

	"dossier/client"
	"dossier/model/value"
	"dossier/query/sql"
	"dossier/query/sql/syntax"
)

// An answer up to this size is held back, so that a query which fails in it gets an error status.
const heldBytes = 256 << 10

func parameterOf(text json.RawMessage) (p syntax.Parameter) {
	if jsontext.Value(text).Kind() == '0' {
		return syntax.Number(string(text))
	} else if json.Unmarshal(text, &p.Value) != nil {
		p.Value = new(string(text))
	}
	if jsontext.Value(text).Kind() == '[' {
		p.List = string(text)
	}
	return p
}

func (s *Server) postSQL(r *request) error {
	var sent client.Query
	if err := r.readJSON(&sent); err != nil {
		return err
	}
	format := cmp.Or(r.query("format"), "json")
	if format != "json" && format != "csv" {
		return problem(fasthttp.StatusBadRequest, "format must be json or csv")
	}
	asked := sql.Request{Text: sent.Query}
	for _, text := range sent.Parameters {
		asked.Parameters = append(asked.Parameters, parameterOf(text))
	}
	ctx, cancel := whileConnected(s.working, r.Conn())
	result, err := s.Auth.Query(ctx, &r.Caller, asked)
	if err != nil {
		cancel()
		return err
	}
	rows := newRowStream(result, format == "csv", cancel)
	rows.fill(heldBytes)
	if result.Ended() && result.Err() != nil {
		_ = rows.Close()
		return result.Err()
	}
	s.setLagHeader(r, result.Views)
	r.Response.Header.Set("X-Content-Type-Options", "nosniff")
	r.SetContentType("application/json")
	if rows.csv != nil {
		r.SetContentType("text/csv; charset=utf-8")
	}
	r.SetStatusCode(fasthttp.StatusOK)
	r.SetBodyStream(rows, -1)
	return nil
}

// rowStream reads a result as JSON or CSV.
type rowStream struct {
	*sql.Result
	cancel    func()
	columns   []client.ResultColumn
	parser    *value.Parser
	ready     bytes.Buffer
	csv       *csv.Writer // nil for JSON
	separator string
	field     []byte
}

func newRowStream(result *sql.Result, asCSV bool, cancel func()) *rowStream {
	s := &rowStream{Result: result, cancel: cancel, parser: sql.NewParser(), separator: "\n"}
	for _, c := range result.Columns {
		s.columns = append(s.columns, client.ResultColumn{Name: c.Name, Type: c.Type()})
	}
	if asCSV {
		s.ready.WriteString("\uFEFF") // Excel reads UTF-8 only after this
		s.csv = csv.NewWriter(&s.ready)
		_ = s.csv.Write(client.CSVHeader(s.columns)) // it writes to memory
	} else {
		text, _ := json.Marshal(s.columns)
		s.ready.WriteString(`{"columns":` + string(text) + `,"rows":[`)
	}
	return s
}

func (s *rowStream) fill(size int) {
	for s.ready.Len() < size && !s.Ended() {
		switch more := s.Next(); {
		case more && s.csv != nil:
			cells := make([]json.RawMessage, len(s.Values))
			for i := range cells {
				cells[i] = s.appendCell(nil, i)
			}
			_ = s.csv.Write(client.CSVRecord(s.columns, cells))
		case more:
			s.ready.Write(s.appendRow(s.ready.AvailableBuffer()))
		case s.csv != nil:
			s.csv.Flush()
		case s.Err() == nil:
			s.ready.WriteString("\n]}\n")
		default: // the object is left open, so that no reader takes some rows for all
			text, _ := json.Marshal(problemOf(s.Err()))
			s.ready.WriteString("\n],\"error\":" + string(text) + "\n")
		}
	}
}

func (s *rowStream) appendRow(dst []byte) []byte {
	dst = append(dst, s.separator...)
	s.separator = ",\n"
	for i := range s.Values {
		dst = s.appendCell(append(dst, "[,"[min(i, 1)]), i)
	}
	return append(dst, ']')
}

// appendCell spells values as documents do. One that the model's types cannot hold, such as an infinite date, is text.
func (s *rowStream) appendCell(dst []byte, i int) []byte {
	var err error
	if s.field, err = sql.AppendField(s.field[:0], s.parser, s.columns[i].Type, s.Values[i]); err != nil {
		return value.AppendString(dst, s.Values[i])
	}
	return value.AppendJSON(dst, s.columns[i].Type, s.field)
}

func (s *rowStream) Read(p []byte) (int, error) {
	s.fill(len(p))
	if s.ready.Len() > 0 {
		return s.ready.Read(p)
	} else if s.csv != nil && s.Err() != nil { // CSV has no way to give an error, so the answer is broken off
		return 0, errors.New("the query failed")
	}
	return 0, io.EOF
}

func (s *rowStream) Close() error {
	s.Result.Close()
	s.cancel()
	return nil
}
