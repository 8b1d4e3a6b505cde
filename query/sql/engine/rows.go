package engine

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"dossier/model"
)

// Column is a column of a result.
type Column struct {
	Name string
	// DuckType is as DESCRIBE gives it.
	DuckType string
}

var modelKinds = map[string]model.Kind{
	"BOOLEAN": model.Boolean, "DATE": model.Date, "FLOAT": model.Double, "DOUBLE": model.Double, "JSON": model.JSON,
	"TIMESTAMP WITH TIME ZONE": model.Timestamptz,
	"TIMESTAMP":                model.Timestamp, "TIMESTAMP_S": model.Timestamp, "TIMESTAMP_MS": model.Timestamp, "TIMESTAMP_NS": model.Timestamp,
	"TINYINT": model.Bigint, "SMALLINT": model.Bigint, "INTEGER": model.Bigint, "BIGINT": model.Bigint, "HUGEINT": model.Bigint,
	"UTINYINT": model.Bigint, "USMALLINT": model.Bigint, "UINTEGER": model.Bigint, "UBIGINT": model.Bigint,
}

func (c Column) isNested() bool {
	kind, _, _ := strings.Cut(c.DuckType, "(")
	return strings.HasSuffix(c.DuckType, "]") || kind == "STRUCT" || kind == "MAP" || kind == "TUPLE"
}

// Type is the nearest that the model has. Lists and structs are json, and what has no match is text.
func (c Column) Type() model.Type {
	if c.isNested() {
		return model.Type{Kind: model.JSON}
	} else if kind := modelKinds[c.DuckType]; kind != 0 {
		return model.Type{Kind: kind}
	} else if decimal, err := model.ParseType(c.DuckType); err == nil && decimal.Kind == model.Decimal {
		return decimal
	}
	return model.Type{Kind: model.Text}
}

// Describe binds a query, and does not run it.
func (s *Session) Describe(query string) (columns []Column, err error) {
	rows, err := s.Run("DESCRIBE (" + query + "\n)")
	for _, row := range rows {
		columns = append(columns, Column{row[0], row[1]})
	}
	return columns, err
}

// Rows streams a result. It comes as CSV through a named pipe, because DuckDB's driver would first hold all of it in memory.
type Rows struct {
	Columns []Column
	// Values has the current row, as DuckDB spells it. A null is nil.
	Values [][]byte

	pipe  *os.File
	input *bufio.Reader
	line  []byte
	done  chan error
	err   error
}

// Stream starts a query with those columns.
func (s *Session) Stream(query string, columns []Column) (*Rows, error) {
	const name = "result"
	if err := syscall.Mkfifo(s.Local(name), 0o600); err != nil {
		return nil, err
	}
	// This process holds the pipe open for writing until the child has replied. Otherwise the reader would see its end before the child had opened it.
	pipe, err := os.OpenFile(s.Local(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	held, err := os.OpenFile(s.Local(name), os.O_WRONLY, 0)
	if err != nil {
		return nil, errors.Join(err, pipe.Close())
	}
	aliases, selected := make([]string, len(columns)), make([]string, len(columns))
	for i, c := range columns {
		aliases[i] = fmt.Sprint("c", i)
		selected[i] = aliases[i]
		if c.isNested() {
			selected[i] = "to_json(" + aliases[i] + ")"
		}
	}
	r := &Rows{Columns: columns, pipe: pipe, input: bufio.NewReaderSize(pipe, 64<<10), line: []byte{}, done: make(chan error, 1)}
	go func() {
		_, err := s.Run(fmt.Sprintf("COPY (SELECT %s FROM (%s\n) result(%s)) TO %s (FORMAT csv, HEADER false, FORCE_QUOTE *, USE_TMP_FILE false)",
			strings.Join(selected, ", "), query, strings.Join(aliases, ", "), Path(name)))
		_ = errors.Join(held.Close(), os.Remove(s.Local(name)))
		r.done <- err
	}()
	return r, nil
}

// Next moves to a row, which lasts until the next call.
func (r *Rows) Next() bool {
	r.line = r.line[:0]
	// Every value is in quotes, so a line feed ends the row only after an even number of them.
	for quotes := 0; len(r.line) == 0 || quotes%2 == 1 || r.line[len(r.line)-1] != '\n'; {
		part, err := r.input.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			r.finish(err)
			return false
		}
		r.line = append(r.line, part...)
		quotes += bytes.Count(part, []byte{'"'})
	}
	r.Values = r.Values[:0]
	for rest := r.line; len(rest) > 0; rest = rest[1:] {
		var value []byte
		if rest[0] == '"' {
			for value = rest[:0]; ; value = append(value, '"') {
				end := 1 + bytes.IndexByte(rest[1:], '"')
				value, rest = append(value, rest[1:end]...), rest[end+1:]
				if rest[0] != '"' {
					break
				}
			}
		}
		r.Values = append(r.Values, value)
	}
	return true
}

func (r *Rows) finish(readErr error) {
	if r.done == nil {
		return
	}
	_ = r.pipe.Close() // a child that still writes gets an error
	r.err = <-r.done
	r.done = nil
	if r.err == nil && !errors.Is(readErr, io.EOF) {
		r.err = readErr
	}
}

// Err says why the rows ended early, if they did.
func (r *Rows) Err() error { return r.err }

// Close waits for the child, so end the session's context first unless all rows have been read.
func (r *Rows) Close() { r.finish(io.EOF) }

// Ended reports whether Next has returned false.
func (r *Rows) Ended() bool { return r.done == nil }
