package format

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/parquet-go/parquet-go"

	"dossier/catalog"
	"dossier/ingest/unwrap"
)

const parquetBatchRows = 64

// parquetFile reads a Parquet file. Each top-level field is a cell; a nested one becomes JSON.
type parquetFile struct {
	limits catalog.Limits
	header Header
	fields []*parquetNode
	groups []parquet.RowGroup
	rows   parquet.Rows
	// groupEnd is the number of the last row of the group being read.
	groupEnd, line int64

	batch, unread []parquet.Row
	record        parquetRecord
	cells         []Cell
}

func openParquet(m *unwrap.Member, limits catalog.Limits) (_ Reader, err error) {
	defer asFileFault(&err)
	file, _, err := m.File()
	if err != nil {
		return nil, err
	}
	return OpenParquet(file, limits)
}

// OpenParquet reads a file that is known to be Parquet.
func OpenParquet(file *os.File, limits catalog.Limits) (_ Reader, err error) {
	defer asFileFault(&err)
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	parsed, err := parquet.OpenFile(file, info.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, err
	}
	leaves := len(parsed.Schema().Columns())
	if leaves > limits.Columns {
		return nil, tooManyColumns(0, limits)
	}
	r := &parquetFile{limits: limits, groups: parsed.RowGroups(), batch: make([]parquet.Row, parquetBatchRows)}
	r.record.columns = make([][]parquet.Value, leaves)
	for _, column := range parsed.Root().Columns() {
		r.header.Names, r.fields = append(r.header.Names, column.Name()), append(r.fields, newParquetNode(column))
	}
	r.cells = make([]Cell, len(r.fields))
	return r, nil
}

func (r *parquetFile) Header() *Header { return &r.header }

func (r *parquetFile) Next() (_ []Cell, _ int64, err error) {
	defer asFileFault(&err)
	for len(r.unread) == 0 {
		if err := r.readBatch(); err != nil {
			return nil, r.line, err
		}
	}
	r.line++
	r.record.start(r.unread[0])
	r.unread = r.unread[1:]
	size := 0
	for i, field := range r.fields {
		r.cells[i] = r.record.cell(field)
		size += len(r.cells[i].Text)
	}
	if size > r.limits.LineBytes {
		return nil, r.line, lineTooLong(r.line, r.limits)
	}
	return r.cells, r.line, nil
}

func (r *parquetFile) readBatch() error {
	if r.line == r.groupEnd {
		if r.rows != nil {
			_ = r.rows.Close() // it only returns buffers
		}
		if len(r.groups) == 0 {
			return io.EOF
		}
		r.rows = r.groups[0].Rows()
		r.groupEnd += r.groups[0].NumRows()
		r.groups = r.groups[1:]
		return nil
	}
	n, err := r.rows.ReadRows(r.batch[:min(int64(len(r.batch)), r.groupEnd-r.line)])
	r.unread = r.batch[:n]
	if n == 0 && (err == nil || errors.Is(err, io.EOF)) {
		return fmt.Errorf("it ends at row %d, and its footer promises %d", r.line, r.groupEnd)
	} else if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
