package table

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/parquet-go/parquet-go"

	"dossier/catalog"
	"dossier/model"
)

// A row is its table's stored columns, then these. Current rows end after
// Extra, history rows after Absent, and rows in other orders have none of them.
const (
	Delivery = iota // the delivery's ID
	FileIndex
	Line
	Extra    // undeclared values, as a JSON object
	LoadedAt // when the delivery was accepted
	Absent   // the IDs of optional columns that the file lacked, as a JSON array
)

// System columns have field IDs above any that a model will reach.
const firstSystemID = 1_000_000_000

var systemColumns = []model.Column{
	Delivery:  {Name: model.DeliveryColumn, Type: model.Type{Kind: model.Bigint}},
	FileIndex: {Name: model.FileColumn, Type: model.Type{Kind: model.Bigint}},
	Line:      {Name: model.LineColumn, Type: model.Type{Kind: model.Bigint}},
	Extra:     {Name: model.ExtraColumn, Type: model.Type{Kind: model.JSON}},
	LoadedAt:  {Name: model.LoadedAtColumn, Type: model.Type{Kind: model.Timestamptz}},
	Absent:    {Name: model.AbsentColumn, Type: model.Type{Kind: model.JSON}},
}

// Layout says how rows are laid out in a kind of file, and where such files go.
type Layout struct {
	folder string
	// A sorted file starts with the _key column, whose page index serves keyed reads.
	sorted  bool
	columns []column
	schema  *parquet.Schema
}

// column is one Parquet column. One without a type holds raw bytes.
type column struct {
	name string
	id   int
	typ  model.Type
}

var (
	keyColumn    = column{name: model.KeyColumn, id: firstSystemID - 1}
	packedColumn = column{name: "_row", id: firstSystemID - 2}
	notInPaths   = regexp.MustCompile(`[^a-z0-9_-]+`)
)

// folderOf takes nil for the ledger.
func folderOf(zone string, t *model.Table) string {
	if t == nil {
		return catalog.LedgerZone
	}
	name := notInPaths.ReplaceAllString(model.Fold(t.Name), "_")
	if name != model.Fold(t.Name) || len(name) > 100 {
		name = fmt.Sprintf("%.100s.%d", name, t.ID)
	}
	return zone + "/" + name
}

func typedColumns(t *model.Table, lastSystem int) []column {
	var columns []column
	for _, c := range t.Stored {
		columns = append(columns, column{c.Name, c.ID, c.Type})
	}
	for i, c := range systemColumns[:lastSystem+1] {
		columns = append(columns, column{c.Name, firstSystemID + i, c.Type})
	}
	return columns
}

// HistoryLayout is for rows as received, in typed columns.
func HistoryLayout(t *model.Table) *Layout {
	return newLayout(folderOf(catalog.HistoryZone, t), false, typedColumns(t, Absent))
}

// OrderLayout is for a table's runs in one order. The key order has typed
// columns, for SQL engines. The others are only read whole rows at a time, so
// they pack each row in one value; an empty one marks a row that has left.
// A nil table is the ledger.
func OrderLayout(t *model.Table, order string) *Layout {
	folder := folderOf(catalog.CurrentZone, t) + "/" + order
	if order == model.KeyOrder {
		return newLayout(folder, true, append([]column{keyColumn}, typedColumns(t, Extra)...))
	}
	return newLayout(folder, true, []column{keyColumn, packedColumn})
}

// WorkLayout is for packed rows that one job hands to the next.
var WorkLayout = newLayout(catalog.WorkZone, true, []column{keyColumn, packedColumn})

func newLayout(folder string, sorted bool, columns []column) *Layout {
	root := inOrder{Group: parquet.Group{}}
	for _, c := range columns {
		root.Group[c.name] = parquet.FieldID(c.node(), c.id)
	}
	place := map[string]int{}
	for i, c := range columns {
		place[c.name] = i
	}
	root.fields = root.Group.Fields()
	slices.SortFunc(root.fields, func(a, b parquet.Field) int { return place[a.Name()] - place[b.Name()] })
	return &Layout{folder, sorted, columns, parquet.NewSchema("row", root)}
}

// inOrder is a group that keeps its columns' order; parquet.Group sorts them by name.
type inOrder struct {
	parquet.Group
	fields []parquet.Field
}

func (g inOrder) Fields() []parquet.Field { return g.fields }

func (c column) node() parquet.Node {
	var node parquet.Node
	switch t := c.typ; t.Kind {
	case model.Text:
		node = parquet.String()
	case model.JSON:
		node = parquet.JSON()
	case model.Bigint:
		node = parquet.Int(64)
	case model.Double:
		node = parquet.Leaf(parquet.DoubleType)
	case model.Boolean:
		node = parquet.Leaf(parquet.BooleanType)
	case model.Date:
		node = parquet.Date()
	case model.Timestamp, model.Timestamptz:
		node = parquet.TimestampAdjusted(parquet.Microsecond, t.Kind == model.Timestamptz)
	case model.Decimal:
		node = parquet.Decimal(t.Scale, t.Precision, decimalStorage(t.Precision))
	default:
		return parquet.Leaf(parquet.ByteArrayType)
	}
	return parquet.Optional(node)
}

func decimalStorage(precision int) parquet.Type {
	switch {
	case precision <= 9:
		return parquet.Int32Type
	case precision <= 18:
		return parquet.Int64Type
	}
	return parquet.FixedLenByteArrayType(16)
}
