package model

import "slices"

// Document is a tree of tables that becomes one JSON value for each key.
type Document struct {
	Name string   `json:"name"`
	Key  []string `json:"key"`
	Root *Place   `json:"root"`
	// Engine, if set, gathers the rows of its large builds. Otherwise each build's size decides.
	Engine Engine `json:"engine,omitempty"`
	// Find lists the fields that the documents can be searched by.
	Find []SearchField `json:"find,omitempty"`

	// Views has the IDs of the materialised views that it is made from, directly or not.
	Views []int `json:"-"`
	// Places lists the tree, parents before children.
	Places     []*Place  `json:"-"`
	KeyColumns []*Column `json:"-"`
}

// Engine is what gathers the rows of a build.
type Engine string

// The engines.
const (
	NodeEngine  Engine = "node"
	SparkEngine Engine = "spark"
)

// Place is one use of a table in a document. A table may have many.
type Place struct {
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	TableName   string `json:"table"`
	Many        bool   `json:"many,omitempty"`
	Join        []Join `json:"join,omitempty"`
	// Order sorts an array. At the root it is the document's `latest`.
	Order   []Sort   `json:"order,omitempty"`
	Columns []string `json:"columns"` // nil means all
	Nest    []*Place `json:"nest,omitempty"`
	// Where leaves out the rows that fail any of its conditions. Their paths are columns of the place's own table.
	Where []Condition `json:"where,omitempty" since:"2"`
	// Limit, if not 0, leaves an array only its first rows, after Where and Order.
	Limit int `json:"limit,omitempty" since:"2"`

	Number int       `json:"-"` // in Document.Places
	Path   string    `json:"-"` // such as policy.claims.payments
	Table  *Table    `json:"-"`
	Parent *Place    `json:"-"`
	Shown  []*Column `json:"-"`
	// Own is the index that finds this place's rows by their join value, or at the root by the document's key.
	// Above is the index that finds the parent's rows by the same join value.
	Own, Above Index `json:"-"`
	// Used has the slots that the place shows, joins, tests or sorts by, and its table's key. A change to any other slot cannot change the document.
	Used []int `json:"-"`

	DeclaredAt Location `json:"-"`
}

// Join pairs a parent's column with a child's.
type Join struct {
	Parent string `json:"parent"`
	Child  string `json:"child"`
}

// Sort is one term of an ordering. Nulls come last in both directions.
type Sort struct {
	Column     string `json:"column"`
	Descending bool   `json:"descending,omitempty"`

	Slot int `json:"-"`
}

// Uses reports whether the table appears anywhere in the document.
func (d *Document) Uses(tableID int) bool {
	return slices.ContainsFunc(d.Places, func(p *Place) bool { return p.Table.ID == tableID })
}

// ShowsColumn reports whether the document has the column at this place. Unlike Shown, it works before the model is linked.
func (p *Place) ShowsColumn(c *Column) bool {
	listed := slices.ContainsFunc(p.Columns, func(name string) bool { return SameName(name, c.Name) })
	return !c.Drop && ((p.Columns == nil && !c.Hidden) || listed)
}

// ChosenBy lists the columns, other than those of its join, whose values decide which rows the place has.
func (p *Place) ChosenBy() (columns []*Column) {
	for _, condition := range p.Where {
		columns = append(columns, p.Table.Column(condition.Path))
	}
	if p.Limit > 0 {
		for _, sort := range p.Order {
			columns = append(columns, p.Table.Column(sort.Column))
		}
	}
	return columns
}
