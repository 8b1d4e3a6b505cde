package format

import (
	"bytes"
	"compress/bzip2"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
	"github.com/ulikunitz/xz"

	"dossier/catalog"
	"dossier/ingest/unwrap"
	"dossier/model/value"
)

// avroFile reads an Avro container. Each field of its record is a cell; a nested one becomes JSON.
type avroFile struct {
	records *ocf.Reader
	root    *avro.SchemaNode
	named   map[string]*avro.SchemaNode
	limits  catalog.Limits
	header  Header
	line    int64
	cells   []Cell
}

func openAvro(m *unwrap.Member, limits catalog.Limits) (_ Reader, err error) {
	defer asFileFault(&err)
	records, err := ocf.NewReader(m, ocf.WithMaxBlockBytes(int64(limits.LineBytes)), ocf.WithMaxDecompressedBlockBytes(int64(limits.LineBytes)),
		ocf.WithCodec(readCodec{"bzip2", func(packed io.Reader) (io.Reader, error) { return bzip2.NewReader(packed), nil }}),
		ocf.WithCodec(readCodec{"xz", func(packed io.Reader) (io.Reader, error) { return xz.NewReader(packed) }}))
	if err != nil {
		return nil, err
	}
	r := &avroFile{records: records, root: records.Schema().Root(), named: map[string]*avro.SchemaNode{}, limits: limits}
	r.index(r.root)
	r.root = r.resolve(r.root, map[string]any{})
	if r.root.Type != "record" {
		return nil, problem(0, "the Avro file holds values that are not records; write a record for each row")
	}
	if len(r.root.Fields) > limits.Columns {
		return nil, tooManyColumns(0, limits)
	}
	for _, field := range r.root.Fields {
		r.header.Names = append(r.header.Names, field.Name)
	}
	return r, nil
}

// readCodec adds one of Avro's optional compressions.
type readCodec struct {
	name string
	open func(io.Reader) (io.Reader, error)
}

func (c readCodec) Name() string                    { return c.name }
func (c readCodec) Close() error                    { return nil }
func (c readCodec) Compress([]byte) ([]byte, error) { return nil, errors.ErrUnsupported }
func (c readCodec) Decompress(packed []byte) ([]byte, error) {
	return c.DecompressBounded(packed, math.MaxInt32)
}

func (c readCodec) DecompressBounded(packed []byte, most int64) ([]byte, error) {
	content, err := c.open(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	block, err := io.ReadAll(io.LimitReader(content, most+1))
	if int64(len(block)) > most {
		err = errors.New("a block is larger than --max-line-size")
	}
	return block, err
}

func (r *avroFile) index(node *avro.SchemaNode) {
	if node == nil {
		return
	}
	if node.Name != "" {
		r.named[node.Name], r.named[node.Namespace+"."+node.Name] = node, node
	}
	for i := range node.Fields {
		r.index(&node.Fields[i].Type)
	}
	for i := range node.Branches {
		r.index(&node.Branches[i])
	}
	r.index(node.Items)
	r.index(node.Values)
}

// resolve follows a name to its type, and a union to the branch that the value is of.
func (r *avroFile) resolve(node *avro.SchemaNode, v any) *avro.SchemaNode {
	if named := r.named[node.Type]; named != nil && node.Name == "" {
		return named
	}
	for i := range node.Branches {
		branch, fits := r.resolve(&node.Branches[i], v), false
		switch v := v.(type) {
		case map[string]any:
			absent := func(f avro.SchemaField) bool { _, found := v[f.Name]; return !found }
			hasFields := len(v) == 0 || (len(v) == len(branch.Fields) && !slices.ContainsFunc(branch.Fields, absent))
			fits = branch.Type == "map" || (branch.Type == "record" && hasFields)
		case []any:
			fits = branch.Type == "array"
		case time.Time:
			fits = branch.LogicalType == "date" || strings.Contains(branch.LogicalType, "timestamp")
		case *big.Rat:
			fits = branch.LogicalType == "decimal"
		}
		if fits {
			return branch
		}
	}
	return node
}

func (r *avroFile) Header() *Header { return &r.header }

func (r *avroFile) Next() (_ []Cell, _ int64, err error) {
	defer asFileFault(&err)
	var decoded any
	if err := r.records.Decode(&decoded); err != nil {
		return nil, r.line, err
	}
	r.line++
	record, _ := decoded.(map[string]any)
	r.cells = r.cells[:0]
	for i, field := range r.root.Fields {
		r.cells = append(r.cells, r.cell(&r.root.Fields[i].Type, record[field.Name]))
	}
	return r.cells, r.line, nil
}

func floatCell(v float64, bits int) Cell {
	text := appendFloat(nil, v, bits)
	return Cell{Text: bytes.Trim(text, `"`), JSON: text, Exact: true}
}

func (r *avroFile) cell(node *avro.SchemaNode, v any) Cell {
	node = r.resolve(node, v)
	switch v := v.(type) {
	case nil:
		return Cell{}
	case string:
		return textCell(v)
	case []byte:
		if utf8.Valid(v) {
			return textCell(string(v))
		}
		return Cell{Text: v, JSON: value.AppendString(nil, base64.StdEncoding.EncodeToString(v))}
	case [16]byte:
		return textCell(uuid.UUID(v).String())
	case float32:
		return floatCell(float64(v), 32)
	case float64:
		return floatCell(v, 64)
	case *big.Rat:
		places, _ := v.FloatPrec()
		return exactCell([]byte(v.FloatString(max(places, node.Scale))))
	case time.Time:
		return textCell(avroTime(v, node.LogicalType))
	case time.Duration:
		return textCell(time.Time{}.Add(v).Format("15:04:05.999999"))
	case avro.Duration:
		return exactCell(fmt.Appendf(nil, `{"months":%d,"days":%d,"milliseconds":%d}`, v.Months, v.Days, v.Milliseconds))
	case []any:
		var items [][]byte
		for _, item := range v {
			items = append(items, r.json(node.Items, item))
		}
		return exactCell(slices.Concat([]byte("["), bytes.Join(items, []byte(",")), []byte("]")))
	case map[string]any:
		return r.object(node, v)
	case bool:
		return exactCell(strconv.AppendBool(nil, v))
	}
	return exactCell(fmt.Append(nil, v))
}

func avroTime(t time.Time, logicalType string) string {
	switch {
	case logicalType == "date":
		return t.Format(time.DateOnly)
	case strings.HasPrefix(logicalType, "local-"):
		return t.Format("2006-01-02T15:04:05.999999999")
	}
	return t.UTC().Format(time.RFC3339Nano)
}

func (r *avroFile) json(node *avro.SchemaNode, v any) []byte {
	if v == nil {
		return []byte("null")
	}
	return r.cell(node, v).JSON
}

// object keeps a record's fields in their order. A map has none, so it goes by its keys.
func (r *avroFile) object(node *avro.SchemaNode, v map[string]any) Cell {
	var members [][]byte
	add := func(name string, node *avro.SchemaNode) {
		members = append(members, slices.Concat(value.AppendString(nil, name), []byte(":"), r.json(node, v[name])))
	}
	if node.Type == "map" {
		for _, name := range slices.Sorted(maps.Keys(v)) {
			add(name, node.Values)
		}
	}
	for i, field := range node.Fields {
		add(field.Name, &node.Fields[i].Type)
	}
	return exactCell(slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}")))
}
