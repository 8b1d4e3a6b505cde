package iceberg

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/apache/iceberg-go"

	"dossier/egress"
	"dossier/model"
	"dossier/model/access"
)

// contents says what a table's snapshots hold, all of them together. Readers of the files pass no gate, so when the model
// lets out less than that, the files must change: a column is taken out of every snapshot, and for anything else the earlier snapshots go.
type contents struct {
	// Columns are the current snapshot's. Retyped are those that earlier snapshots have with another type.
	Columns []column `json:"columns"`
	Retyped []column `json:"retyped,omitempty"`
	// Marks are the model's columns that show in other ways: in a document, in the rows' keys, or by which rows there are.
	Marks []model.Mark `json:"marks,omitempty"`
	// Filter describes the row filters that documents have passed, and Fields are those that they were cut to.
	Filter string   `json:"filter,omitempty"`
	Fields []string `json:"fields,omitempty"`
	Key    keying   `json:"key"`
	// Month is the first whose end has yet to be tagged.
	Month time.Time `json:"month"`
}

type column struct {
	egress.TableColumn
	// Field is its ID in Iceberg, which is never used again. A column gets a new one with a new type.
	Field int `json:"field"`
	// Marks are the model's columns that its values have come from.
	Marks []model.Mark `json:"marks,omitempty"`
}

// keying says how the keys are made by which data files are sorted.
type keying struct {
	Of string `json:"of,omitempty"`
	// If some of the key's columns may not leave, files have a digest in its place. Secret then identifies what the digests were made with.
	Secret string `json:"secret,omitempty"`
}

// typeOf keeps JSON as a string, since format 2 has no type for it.
func typeOf(t model.Type) iceberg.Type {
	if t.Kind == model.Decimal {
		return iceberg.DecimalTypeOf(t.Precision, t.Scale)
	}
	types := iceberg.PrimitiveTypes
	kinds := map[model.Kind]iceberg.Type{
		model.Bigint: types.Int64, model.Double: types.Float64, model.Boolean: types.Bool,
		model.Date: types.Date, model.Timestamp: types.Timestamp, model.Timestamptz: types.TimestampTz,
	}
	return cmp.Or(kinds[t.Kind], iceberg.Type(types.String))
}

func marksOf(t *model.Table, columnID int) []model.Mark {
	marks := []model.Mark{{Table: t.ID, Column: columnID}}
	if i := slices.IndexFunc(t.Stored, func(c *model.Column) bool { return c.ID == columnID }); i >= 0 {
		marks = append(marks, t.Stored[i].Marks...)
	}
	return marks
}

func union(a, b []model.Mark) []model.Mark {
	all := slices.Concat(a, b)
	slices.SortFunc(all, func(a, b model.Mark) int { return cmp.Or(a.Table-b.Table, a.Column-b.Column) })
	return slices.Compact(all)
}

func filterOf(a *model.Access) string {
	if len(a.Rows) == 0 {
		return ""
	}
	text, _ := json.Marshal([]any{a.Rows, a.Shared}) // it is plain data
	return string(text)
}

// wanted is what a new copy would hold. Its columns have no Field yet.
func (w *writer) wanted() contents {
	if w.Document != nil {
		return w.wantedOfDocuments()
	}
	t := w.Table
	wanted := contents{Key: keying{Of: egress.KeyOf(t)}}
	for _, c := range w.TableColumns() {
		wanted.Columns = append(wanted.Columns, column{TableColumn: c, Marks: marksOf(t, c.ID)})
	}
	if t.View != nil {
		wanted.Marks = t.View.Marks
	}
	if slices.ContainsFunc(t.KeyColumns(), func(c *model.Column) bool { return !w.Replica.Sends(c) }) {
		wanted.Key.Secret = w.secretOfDigests()
		return wanted
	}
	for _, c := range t.KeyColumns() {
		wanted.Marks = union(wanted.Marks, marksOf(t, c.ID))
	}
	return wanted
}

func (w *writer) wantedOfDocuments() contents {
	wanted := contents{Filter: filterOf(w.Replica.Access), Fields: w.Replica.Fields}
	for i, c := range egress.ChangeColumns {
		wanted.Columns = append(wanted.Columns, column{TableColumn: egress.TableColumn{Column: c, ID: i + 1}})
	}
	for _, p := range w.Document.Places {
		for _, slot := range p.Used {
			// The others are masked.
			if marks := marksOf(p.Table, p.Table.Stored[slot].ID); w.mayHold(marks) {
				wanted.Marks = union(wanted.Marks, marks)
			}
		}
	}
	return wanted
}

// mayHold reports whether today's model lets values of these columns go to the replica.
func (w *writer) mayHold(marks []model.Mark) bool {
	return !slices.ContainsFunc(marks, func(mark model.Mark) bool {
		c := w.Declared.ColumnByID(mark.Table, mark.Column)
		return (c != nil && c.Drop) || (!w.Replica.PII && !w.Declared.Shows(mark.Table, mark.Column))
	})
}

// mayKeepSnapshots is false if they hold more than the model lets out, in a way that taking columns out would not mend.
func (w *writer) mayKeepSnapshots(wanted contents) bool {
	had := w.meta.contents
	return had.Filter == wanted.Filter && w.Replica.SelectsAll(had.Fields) && w.mayHold(had.Marks) &&
		slices.ContainsFunc(had.Columns, func(c column) bool { return w.mayKeep(c, wanted) })
}

func (w *writer) mayKeep(had column, wanted contents) bool {
	return w.mayHold(had.Marks) && slices.ContainsFunc(wanted.Columns, func(c column) bool { return c.ID == had.ID })
}

// evolve gives the wanted columns their fields, and adds what earlier snapshots hold. It reports whether the stored rows are still of use.
func (m *metadata) evolve(wanted contents) (continues bool) {
	had := m.contents
	continues = had.Key == wanted.Key
	wanted.Marks, wanted.Retyped, wanted.Month = union(had.Marks, wanted.Marks), had.Retyped, had.Month
	for i := range wanted.Columns {
		c := &wanted.Columns[i]
		at := slices.IndexFunc(had.Columns, func(other column) bool { return other.ID == c.ID })
		if at >= 0 && had.Columns[at].Type == c.Type {
			c.Field, c.Marks = had.Columns[at].Field, union(had.Columns[at].Marks, c.Marks)
			continue
		} else if at >= 0 {
			wanted.Retyped = append(wanted.Retyped, had.Columns[at])
			continues = false
		}
		m.LastField++
		c.Field, c.Marks = m.LastField, union(nil, c.Marks)
	}
	m.contents = wanted
	return continues
}

// hasPII reports whether a role without PII could learn any from some snapshot.
func (c contents) hasPII(v access.Visibility) bool {
	marks := c.Marks
	for _, column := range slices.Concat(c.Columns, c.Retyped) {
		marks = slices.Concat(marks, column.Marks)
	}
	return slices.ContainsFunc(marks, func(mark model.Mark) bool { return !v.ShowsID(mark.Table, mark.Column) })
}
