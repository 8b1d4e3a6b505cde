package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/valyala/fasthttp"

	"dossier/client"
	"dossier/model"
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
	p.IsList = jsontext.Value(text).Kind() == '['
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
	for name := range r.QueryArgs().All() {
		if string(name) != "format" && string(name) != "as_of" { // a misspelt as_of would give today's rows
			return problem(fasthttp.StatusBadRequest, "the URL takes only the parameters format and as_of, and not %.64q", name)
		}
	}
	asked := sql.Request{Text: sent.Query, AsOf: sent.AsOf}
	// Lookups take their time in the URL, so one that is given there must not be passed over.
	if inURL, err := r.time("as_of"); err != nil {
		return err
	} else if inURL != nil && !sent.AsOf.IsZero() {
		return problem(fasthttp.StatusBadRequest, "give as_of in the body or in the URL, and not in both")
	} else if inURL != nil {
		asked.AsOf = *inURL
	}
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
	if rows.asCSV {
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
	speller   *sql.Speller
	ready     bytes.Buffer
	asCSV     bool
	separator string
	text      []byte
}

func newRowStream(result *sql.Result, asCSV bool, cancel func()) *rowStream {
	s := &rowStream{Result: result, cancel: cancel, speller: sql.NewSpeller(), asCSV: asCSV, separator: "\n"}
	for _, c := range result.Columns {
		s.columns = append(s.columns, client.ResultColumn{Name: c.Name, Type: c.Type()})
	}
	if asCSV {
		header := []byte(client.CSVStart)
		for _, c := range s.columns {
			header = append(value.AppendCSVText(header, []byte(c.Name), true), ',')
		}
		header[len(header)-1] = '\n'
		s.ready.Write(header)
	} else {
		text, _ := json.Marshal(s.columns)
		s.ready.WriteString(`{"columns":` + string(text) + `,"rows":[`)
	}
	return s
}

func (s *rowStream) fill(size int) {
	for s.ready.Len() < size && !s.Ended() {
		switch more := s.Next(); {
		case more && s.asCSV:
			s.ready.Write(s.appendRecord(s.ready.AvailableBuffer()))
		case more:
			s.ready.Write(s.appendRow(s.ready.AvailableBuffer()))
		case s.asCSV && s.Err() != nil:
			text, _ := json.Marshal(problemOf(s.Err()))
			s.ready.Write(append([]byte{client.CSVFailure}, text...))
		case s.asCSV:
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
	for i, text := range s.Values {
		dst = s.speller.AppendJSON(append(dst, "[,"[min(i, 1)]), s.columns[i].Type, text)
	}
	return append(dst, ']')
}

func (s *rowStream) appendRecord(dst []byte) []byte {
	for i, text := range s.Values {
		switch t := s.columns[i].Type; t.Kind {
		case model.Text, model.JSON:
			s.text = s.speller.AppendText(s.text[:0], t, text)
			dst = value.AppendCSVText(dst, s.text, t.Kind == model.Text)
		default:
			dst = s.speller.AppendText(dst, t, text)
		}
		dst = append(dst, ',')
	}
	dst[len(dst)-1] = '\n'
	return dst
}

// SupportsBodyWriteTo has fasthttp call WriteTo.
func (*rowStream) SupportsBodyWriteTo() bool { return true }

// WriteTo sends larger chunks than fasthttp's own copying would.
func (s *rowStream) WriteTo(to io.Writer) (int64, error) {
	return io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{s}, make([]byte, 64<<10))
}

func (s *rowStream) Read(p []byte) (int, error) {
	s.fill(len(p))
	if s.ready.Len() > 0 {
		return s.ready.Read(p)
	} else if s.asCSV && s.Err() != nil { // the answer is broken off, so that no reader takes some rows for all
		return 0, errors.New("the query failed")
	}
	return 0, io.EOF
}

func (s *rowStream) Close() error {
	s.Result.Close()
	s.cancel()
	return nil
}
