package table

import (
	"fmt"
	"path"
	"regexp"

	"github.com/parquet-go/parquet-go/format"

	"dossier/catalog"
	"dossier/model"
	"dossier/storage/codec"
)

// A row is its table's stored columns, then these. Current rows end after
// Extra, history rows after Absent, and rows in other indexes have none of them.
const (
	Delivery = iota // the delivery's ID
	FileIndex
	Line
	Extra    // undeclared values, as a JSON object
	LoadedAt // when the delivery was accepted
	Absent   // the IDs of optional columns that the file lacked, as a JSON array; or a Correction
)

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
	sorted      bool
	columns     []codec.Column
	compression format.CompressionCodec
	// deltas is as in codec.Style, once the cluster writes a format that has them.
	deltas bool
	// pageFactor times Sizes.PageBytes is the size of its pages.
	pageFactor int
	// groups says that its rows name groups.
	groups bool
	// table is set if its rows have that table's declared columns, and system columns after them.
	table *model.Table
}

// Page factors. A keyed read decodes whole pages, so only files that are read in long stretches have large ones.
const (
	typedPages   = 4 // the rows are spread over a page in each column
	workPages    = 16
	historyPages = 64
)

var notInPaths = regexp.MustCompile(`[^a-z0-9_-]+`)

// folderOf gives a table's folder in a zone. A nil table is the ledger.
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

var packedColumns = []codec.Column{codec.KeyColumn, codec.PackedColumn}

// typedColumns gives a table's stored columns, and then the system columns up to lastSystem, which is -1 for none.
func typedColumns(t *model.Table, lastSystem int) []codec.Column {
	var columns []codec.Column
	for _, c := range t.Stored {
		columns = append(columns, codec.Column{Name: c.Name, ID: c.ID, Type: c.Type})
	}
	for i, c := range systemColumns[:lastSystem+1] {
		columns = append(columns, codec.Column{Name: c.Name, ID: codec.FirstSystemID + i, Type: c.Type})
	}
	return columns
}

// HistoryLayout is for rows as received, in typed columns.
func HistoryLayout(t *model.Table) *Layout {
	return &Layout{folder: folderOf(catalog.HistoryZone, t), columns: typedColumns(t, Absent), compression: format.Zstd, pageFactor: historyPages, table: t}
}

// ExcerptLayout is HistoryLayout for rows that a task copies out of history, for its own use.
func ExcerptLayout(t *model.Table) *Layout {
	layout := HistoryLayout(t)
	layout.folder = catalog.WorkZone
	return layout
}

// GroupsLayout is HistoryLayout for rows that each name a group that a delivery has replaced.
// Such a row has only the group's values and its delivery, and in Absent the IDs of the group's columns, as a Group.
func GroupsLayout(t *model.Table) *Layout {
	layout := HistoryLayout(t)
	layout.folder, layout.groups = layout.folder+"/_groups", true
	return layout
}

// Group says by which columns a delivery has replaced rows.
type Group struct {
	// Set are those that its sender sets, and Named those of replace_by.
	Set   []int `json:"set,omitempty"`
	Named []int `json:"named"`
}

// UploadLayout is HistoryLayout for rows that no task writes. They lie among the uploads, whose files the sweeper spares until they can no longer land.
func UploadLayout(t *model.Table) *Layout {
	layout := HistoryLayout(t)
	layout.folder = path.Dir(catalog.NewRawName(0))
	return layout
}

// IndexLayout is for the runs of one of a table's indexes. The key index has typed
// columns, for SQL engines. The others are only read whole rows at a time, so
// they pack each row in one value; an empty one is the tombstone of a row that has moved or gone.
// A nil table is the ledger.
func IndexLayout(t *model.Table, index string) *Layout {
	folder := folderOf(catalog.CurrentZone, t) + "/" + index
	if index == model.KeyIndex {
		columns := append([]codec.Column{codec.KeyColumn}, typedColumns(t, Extra)...)
		return &Layout{folder: folder, sorted: true, columns: columns, compression: format.Snappy, deltas: true, pageFactor: typedPages, table: t}
	}
	if t == nil {
		return &Layout{folder: folder, sorted: true, columns: packedColumns, compression: format.Snappy, pageFactor: 1}
	}
	// Snappy would take only a fifth off small pages of tuples, and double the cost of a keyed read.
	return &Layout{folder: folder, sorted: true, columns: packedColumns, compression: format.Uncompressed, deltas: true, pageFactor: 1}
}

// RootsLayout is for a range's number and a root row's declared columns, which Spark joins from.
func RootsLayout(t *model.Table, folder string) *Layout {
	inRange := codec.Column{Name: model.LineColumn, ID: codec.FirstSystemID - 3, Type: model.Type{Kind: model.Bigint}} // a name that no model may use
	columns := append([]codec.Column{inRange}, typedColumns(t, -1)...)
	return &Layout{folder: folder, columns: columns, compression: format.Zstd, pageFactor: historyPages}
}

// SliceLayout is for the declared columns of some rows, which a task hands to its own SQL engine.
func SliceLayout(t *model.Table) *Layout {
	return &Layout{folder: catalog.WorkZone, columns: typedColumns(t, -1), compression: format.Uncompressed, pageFactor: historyPages}
}

// ReplicaLayout is for sorted files that other engines read. Its columns start with codec.KeyColumn.
func ReplicaLayout(folder string, columns []codec.Column) *Layout {
	return &Layout{folder: folder, sorted: true, columns: columns, compression: format.Zstd, pageFactor: historyPages}
}

// WorkLayout is for packed rows that one job hands to the next.
var WorkLayout = &Layout{folder: catalog.WorkZone, sorted: true, columns: packedColumns, compression: format.Uncompressed, pageFactor: workPages}
