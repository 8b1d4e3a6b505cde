package model

import (
	"slices"
	"strconv"
)

// Mode says what a delivery does to a table.
type Mode string

// The modes.
const (
	Upsert  Mode = "upsert"  // the latest row for each key wins
	Append  Mode = "append"  // every row is kept
	Replace Mode = "replace" // a delivery is the whole table
)

// NoSlot stands for a version or deleted column that a table does not have.
const NoSlot = -1

// Table is one normalised source table, or a view.
type Table struct {
	ID   int    `json:"id"`
	Name string `json:"name"`
	// Was is its former name, whose rows, history and deliveries it has.
	Was         string    `json:"was,omitempty" since:"2"`
	Description string    `json:"description,omitempty"`
	Key         []string  `json:"key,omitempty"`
	Version     string    `json:"version,omitempty"`
	Deleted     string    `json:"deleted,omitempty"`
	Mode        Mode      `json:"mode"`
	Files       string    `json:"files,omitempty"`
	Format      Format    `json:"format,omitzero"`
	Columns     []*Column `json:"columns"`
	// ReplaceBy narrows a replace delivery to the rows that share these columns' values with it.
	ReplaceBy []string `json:"replace_by,omitempty"`
	// Quarantine is zero where one bad row rejects its delivery.
	Quarantine BadRowLimit  `json:"quarantine,omitzero"`
	Checks     []*Check     `json:"checks,omitempty"`
	View       *View        `json:"view,omitempty"`
	From       *SourceTable `json:"from,omitempty"`

	// Stored lists the columns that a row holds, by ID, so that reordering
	// them in the model leaves stored rows valid. A column's place here is its slot.
	Stored       []*Column `json:"-"`
	KeySlots     []int     `json:"-"`
	ReplaceSlots []int     `json:"-"`
	VersionSlot  int       `json:"-"`
	DeletedSlot  int       `json:"-"`
	// Indexes are the sort orders that documents need besides the key's.
	Indexes []Index `json:"-"`
	// OwnerSlots are the columns that senders set and the key lacks. They say whose row it is.
	OwnerSlots []int `json:"-"`

	DeclaredAt Position `json:"-"`
}

// BadRowLimit is how many bad rows a file may have: no more than Rows, nor than Percent of all if that is set.
type BadRowLimit struct {
	Rows    int64   `json:"rows"`
	Percent float64 `json:"percent,omitempty"`
}

// MostBadRows bounds any Ceiling.
const MostBadRows = 1_000_000

func (c BadRowLimit) String() string {
	switch {
	case c.Percent > 0:
		return strconv.FormatFloat(c.Percent, 'f', -1, 64) + "%"
	case c.Rows > 0:
		return strconv.FormatInt(c.Rows, 10)
	}
	return ""
}

// Column is one declared column.
type Column struct {
	ID          int      `json:"id"`
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Type        Type     `json:"type,omitzero"`
	PII         bool     `json:"pii,omitempty"`
	Optional    bool     `json:"optional,omitempty"`
	Drop        bool     `json:"drop,omitempty"`
	From        Field    `json:"from,omitzero"`
	NullIf      []string `json:"null_if,omitempty"`
	// Epoch is the unit of a time that comes as a number: s, ms, us or ns.
	Epoch   string  `json:"epoch,omitempty"`
	Carries Carried `json:"carries,omitempty"`
	// Hidden keeps a column that Dossier has added out of documents that do not list it.
	Hidden bool `json:"hidden,omitempty"`

	// A view's column has Origins, and is PII if one of them is, unless the model has Declared otherwise.
	Origins  []Origin `json:"origins,omitempty"`
	Declared *bool    `json:"declared_pii,omitempty"`

	Slot int `json:"-"`
	// Marks are the marks that a view's column follows.
	Marks []Mark `json:"-"`

	DeclaredAt Position `json:"-"`
}

// Field names a field of a delivered file: by name, or by position from 1.
type Field struct {
	Name     string `json:"name,omitempty"`
	Position int    `json:"position,omitempty"`
}

func (s Field) String() string {
	if s.Position > 0 {
		return "position " + strconv.Itoa(s.Position)
	}
	return s.Name
}

// Field is the field that fills the column.
func (c *Column) Field() Field {
	if c.From != (Field{}) {
		return c.From
	}
	return Field{Name: c.Name}
}

// Column finds a declared column by name, or returns nil.
func (t *Table) Column(name string) *Column {
	return First(t.Columns, func(c *Column) bool { return SameName(c.Name, name) })
}

// KeyColumns lists the columns of the table's key.
func (t *Table) KeyColumns() []*Column {
	columns := make([]*Column, len(t.KeySlots))
	for i, slot := range t.KeySlots {
		columns[i] = t.Stored[slot]
	}
	return columns
}

// Predecessor finds what a column of a later model was in this table: the one
// with its name, or else the one that it was renamed from.
func (t *Table) Predecessor(later *Column) *Column {
	if same := t.Column(later.Name); same != nil {
		return same
	}
	source := later.Field()
	for _, c := range t.Columns {
		if own := c.Field(); own.Position == source.Position && SameName(own.Name, source.Name) {
			return c
		}
	}
	return t.Column(source.Name)
}

// Unmarked finds the column whose values a new one of a later model would show to everyone, although they were PII or dropped.
func (t *Table) Unmarked(later *Column) *Column {
	if renamed := t.Predecessor(later); t.Column(later.Name) == nil && renamed != nil && (renamed.PII || renamed.Drop) && !later.PII && !later.Drop {
		return renamed
	}
	return nil
}

// HasPII reports whether any column is PII or dropped.
func (t *Table) HasPII() bool {
	return slices.ContainsFunc(t.Columns, func(c *Column) bool { return c.PII || c.Drop })
}

// Commutes reports whether deliveries to the table give the same result in
// any order. Whole-table and partial rows, which any source may bring, depend on what came before them.
func (t *Table) Commutes() bool {
	return t.Mode != Replace && t.From == nil && !slices.ContainsFunc(t.Stored, func(c *Column) bool { return c.Optional })
}

// The columns that Dossier adds to stored rows.
const (
	KeyColumn      = "_key"
	DeliveryColumn = "_delivery"
	FileColumn     = "_file"
	LineColumn     = "_line"
	ExtraColumn    = "_extra"
	LoadedAtColumn = "_loaded_at"
	AbsentColumn   = "_absent"
)

var ReservedColumns = []string{KeyColumn, DeliveryColumn, FileColumn, LineColumn, ExtraColumn, LoadedAtColumn, AbsentColumn}
