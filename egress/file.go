package egress

import (
	"errors"
	"io"
	"os"

	"github.com/parquet-go/parquet-go"

	"dossier/model"
	"dossier/model/tuple"
	"dossier/query/lookup"
	"dossier/storage/codec"
	"dossier/storage/table"
)

// Column is a column of a File.
type Column struct {
	Name string     `json:"name"`
	Type model.Type `json:"type"`
}

// File is one Parquet file on local disk, in the types that every reader knows. It lasts as long as its workspace, which gets its failures.
type File struct {
	Rows int64

	work     *table.Workspace
	local    *os.File
	out      *parquet.GenericWriter[any]
	columns  []Column
	leaves   []int
	row      parquet.Row
	buffered int
}

// BigQuery wants row groups of 16 MiB or more.
const groupBytes = 64 << 20

// nodeOf differs from the lake's types where some readers know only the plainer one.
func nodeOf(t model.Type) parquet.Node {
	switch t.Kind {
	case model.Decimal:
		return codec.WideDecimal(t)
	case model.JSON:
		t.Kind = model.Text
	case model.Timestamp:
		t.Kind = model.Timestamptz
	}
	return codec.NodeOf(t)
}

// NewFile starts a file.
func NewFile(work *table.Workspace, columns []Column) (*File, error) {
	local, err := work.TempFile()
	if err != nil {
		return nil, err
	}
	f := &File{work: work, local: local, columns: columns, row: make(parquet.Row, len(columns))}
	group := parquet.Group{}
	for _, c := range columns {
		group[c.Name] = parquet.Optional(nodeOf(c.Type))
	}
	schema := parquet.NewSchema("row", group)
	for _, c := range columns {
		leaf, _ := schema.Lookup(c.Name)
		f.leaves = append(f.leaves, leaf.ColumnIndex)
	}
	f.out = parquet.NewGenericWriter[any](local, schema,
		parquet.Compression(&parquet.Zstd), parquet.DataPageVersion(1), parquet.DefaultEncoding(&parquet.Plain))
	return f, nil
}

func valueOf(t model.Type, field tuple.Field) parquet.Value {
	switch t.Kind {
	case model.Text, model.JSON:
		return parquet.ByteArrayValue(field.Text())
	case model.Decimal:
		wide := field.Wide()
		return parquet.FixedLenByteArrayValue(wide[:])
	case model.Double:
		return parquet.DoubleValue(field.Double())
	case model.Boolean:
		return parquet.BooleanValue(field.Int() != 0)
	case model.Date:
		return parquet.Int32Value(int32(field.Int()))
	}
	return parquet.Int64Value(field.Int())
}

// Add takes a tuple with a field for each column.
func (f *File) Add(row []byte) {
	f.Rows++
	f.buffered += len(row)
	for i, c := range f.columns {
		var field tuple.Field
		field, row = tuple.Next(row)
		if field.IsNull() {
			f.row[f.leaves[i]] = parquet.NullValue().Level(0, 0, f.leaves[i])
		} else {
			f.row[f.leaves[i]] = valueOf(c.Type, field).Level(0, 1, f.leaves[i])
		}
	}
	_, err := f.out.WriteRows([]parquet.Row{f.row})
	f.work.Failed(err)
	if f.buffered >= groupBytes {
		f.buffered = 0
		f.work.Failed(f.out.Flush())
	}
}

// Finish ends the file, and gives its content.
func (f *File) Finish() (*io.SectionReader, error) {
	err := errors.Join(f.work.Err(), f.out.Close())
	size, seekErr := f.local.Seek(0, io.SeekEnd)
	return io.NewSectionReader(f.local, 0, size), errors.Join(err, seekErr)
}

// ChangeColumns are those of a file of documents. A removal has null for both document and error.
var ChangeColumns = []Column{
	{"key", model.Type{Kind: model.Text}},
	{"changed_at", model.Type{Kind: model.Timestamptz}},
	{"document", model.Type{Kind: model.JSON}},
	{"error", model.Type{Kind: model.Text}},
}

// AppendChange appends a row with those columns.
func AppendChange(dst []byte, c *lookup.Changed) []byte {
	dst = tuple.AppendInt(tuple.AppendText(dst, []byte(c.Key)), c.At.UnixMicro())
	switch {
	case c.Body != nil:
		return tuple.AppendNull(tuple.AppendText(dst, c.Body))
	case c.Unservable != nil:
		return tuple.AppendText(tuple.AppendNull(dst), []byte(c.Unservable.Error()))
	}
	return tuple.AppendNull(tuple.AppendNull(dst))
}
