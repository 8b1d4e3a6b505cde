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

// Table is a declared table, or a view if View is set.
type Table struct {
	ID   int    `json:"id"`
	Name string `json:"name"`
	// Was is its former name. It takes over the rows, history and deliveries of the table that had that name.
	Was         string    `json:"was,omitempty" since:"2"`
	Description string    `json:"description,omitempty"`
	Key         []string  `json:"key,omitempty"`
	Version     string    `json:"version,omitempty"`
	Deleted     string    `json:"deleted,omitempty"`
	Mode        Mode      `json:"mode"`
	Files       string    `json:"files,omitempty"`
	Format      Format    `json:"format,omitzero"`
	Columns     []*Column `json:"columns"`
	// ReplaceBy narrows what a delivery to a replace table replaces.
	// With `replace_by: [carrier]`, a file of ACME's rows replaces all of ACME's rows and leaves other carriers' alone.
	ReplaceBy []string `json:"replace_by,omitempty"`
	// Records applies to files without a sender, and to senders that have none of their own.
	Records *Records `json:"records,omitempty" since:"2"`

	// Quarantine is how many bad rows of a file may be set aside. If it is zero, one bad row rejects the delivery.
	Quarantine BadRowLimit `json:"quarantine,omitzero"`
	Checks     []*Check    `json:"checks,omitempty"`
	View       *View       `json:"view,omitempty"`
	// Valid, if set, says on which days each row is in force.
	Valid  *Validity    `json:"valid,omitempty" since:"2"`
	From   *SourceTable `json:"from,omitempty"`
	Retain Retention    `json:"retain,omitzero" since:"2"`

	// Stored lists the columns that a row holds. A column's position here is its slot.
	// They are sorted by ID, so that reordering them in the model leaves stored rows valid.
	Stored       []*Column `json:"-"`
	KeySlots     []int     `json:"-"`
	ReplaceSlots []int     `json:"-"`
	VersionSlot  int       `json:"-"`
	DeletedSlot  int       `json:"-"`
	// Indexes are those that documents and views need besides the key's.
	Indexes []Index `json:"-"`
	// Groups has an index for each way in which files replace groups of its rows. Its columns are those that the sender sets, and then those of `replace_by`.
	Groups []Index `json:"-"`
	// SetSlots are the columns that any sender or source sets. They say whose a row is. OwnerSlots are those of them outside the key.
	SetSlots, OwnerSlots []int `json:"-"`

	DeclaredAt Location `json:"-"`
}

// BadRowLimit is how many bad rows a file may have: no more than Rows, nor than Percent of all if that is set.
type BadRowLimit struct {
	Rows    int64   `json:"rows"`
	Percent float64 `json:"percent,omitempty"`
}

// MostBadRows bounds any BadRowLimit.
const MostBadRows = 1_000_000

func (l BadRowLimit) String() string {
	switch {
	case l.Percent > 0:
		return strconv.FormatFloat(l.Percent, 'f', -1, 64) + "%"
	case l.Rows > 0:
		return strconv.FormatInt(l.Rows, 10)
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
	// Hidden is for a column that Dossier has added. A document shows it only if it lists it by name.
	Hidden bool `json:"hidden,omitempty"`

	// Origins are the columns that a view's column is computed from. It is PII if one of them is, unless Declared says otherwise.
	Origins  []Origin `json:"origins,omitempty"`
	Declared *bool    `json:"declared_pii,omitempty"`

	Slot int `json:"-"`
	// SaysPII says that the YAML has `pii` for it, true or false. Otherwise a mapping may mark it.
	SaysPII bool `json:"-"`
	// Marks, for a view's column, are the table columns that make it PII if any of them is.
	Marks []Mark `json:"-"`

	DeclaredAt Location `json:"-"`
}

// Column finds a declared column by name, or returns nil.
func (t *Table) Column(name string) *Column {
	return first(t.Columns, func(c *Column) bool { return SameName(c.Name, name) })
}

// KeyColumns lists the columns of the table's key.
func (t *Table) KeyColumns() []*Column {
	columns := make([]*Column, len(t.KeySlots))
	for i, slot := range t.KeySlots {
		columns[i] = t.Stored[slot]
	}
	return columns
}

// AllSlots lists the slots of a row.
func (t *Table) AllSlots() []int {
	slots := make([]int, len(t.Stored))
	for slot := range slots {
		slots[slot] = slot
	}
	return slots
}

// Predecessor finds what a column of a later model was in this table: the one
// with its name, or else the one that it was renamed from.
func (t *Table) Predecessor(later *Column) *Column {
	if same := t.Column(later.Name); same != nil {
		return same
	}
	field := later.Field()
	for _, c := range t.Columns {
		if own := c.Field(); own.Position == field.Position && SameName(own.Name, field.Name) && jsonText(own.Rule) == jsonText(field.Rule) {
			return c
		}
	}
	return t.Column(field.Name)
}

// Commutes reports whether deliveries to the table give the same result in any order.
// They do not if one may replace the table or groups of it, or bring partial rows, which optional columns and every source allow.
func (t *Table) Commutes() bool {
	return t.Mode != Replace && t.From == nil && t.Groups == nil && !slices.ContainsFunc(t.Stored, func(c *Column) bool { return c.Optional })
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

// IsReservedColumn reports whether the name is one of those, which no declared column may have.
func IsReservedColumn(name string) bool {
	return slices.Contains([]string{KeyColumn, DeliveryColumn, FileColumn, LineColumn, ExtraColumn, LoadedAtColumn, AbsentColumn}, Fold(name))
}

// Check is a query that gives the rows at fault.
type Check struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	SQL         string   `json:"sql"`
	Reads       []string `json:"reads,omitempty"`

	DeclaredAt Location `json:"-"`
}

// CheckReads lists what the checks of a table or view read.
func (t *Table) CheckReads() (reads []string) {
	for _, check := range t.Checks {
		reads = append(reads, check.Reads...)
	}
	return reads
}

// Validity names the columns that bound the days on which a row is in force. A bound that is not named, or is null in a row, is open.
type Validity struct {
	From string `json:"from,omitempty"`
	// At most one of these is set. The day in Through counts, and the day in Before does not.
	Before  string `json:"before,omitempty"`
	Through string `json:"through,omitempty"`
}

// Columns lists the names that are set. It also takes nil.
func (v *Validity) Columns() []string {
	if v == nil {
		return nil
	}
	return slices.DeleteFunc([]string{v.From, v.Before, v.Through}, func(name string) bool { return name == "" })
}
