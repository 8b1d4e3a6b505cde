package oracle

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Row has the text of each column that its file had. Empty is null.
type Row map[string]string

// File is one file of a delivery.
type File struct {
	Table, Name, Bytes string
	Rows               []Row
	Bad                bool
	whole              bool // its table was a replace table when it was applied
	// Once a delivery is reverted, what it was the latest to bring is no longer remembered.
	nameForgotten, bytesForgotten bool
}

// Delivery is a delivery, and what has become of it.
type Delivery struct {
	Files  []File
	Status string
	waived map[string]bool
	heldBy string
}

// Ledger is all deliveries, in order of acceptance.
type Ledger struct {
	Model      *Model
	Deliveries []*Delivery
}

// Deliver adds a delivery and decides its status.
func (l *Ledger) Deliver(files []File) *Delivery {
	d := &Delivery{Files: slices.Clone(files), waived: map[string]bool{}, Status: "accepted"}
	repeats := !slices.ContainsFunc(files, func(f File) bool { return !l.isLastUnderItsName(f, nil) })
	l.Deliveries = append(l.Deliveries, d)
	switch {
	case repeats:
		d.Status = "duplicate"
	case slices.ContainsFunc(files, func(f File) bool { return f.Bad }):
		d.Status = "rejected"
	default:
		l.apply(d)
	}
	return d
}

// Snapshot keeps what has become of each delivery so far. It shares the model, and so follows that when it changes.
func (l *Ledger) Snapshot() *Ledger {
	then := &Ledger{Model: l.Model}
	for _, d := range l.Deliveries {
		then.Deliveries = append(then.Deliveries, &Delivery{Files: slices.Clone(d.Files), Status: d.Status})
	}
	return then
}

// Received lists the rows of a table's served files, as they were sent.
func (l *Ledger) Received(table string) (rows []Row) {
	for _, d := range l.Deliveries {
		for _, f := range d.Files {
			if d.Status == "served" && f.Table == table {
				rows = append(rows, f.Rows...)
			}
		}
	}
	return rows
}

// Release lets a held delivery past the guard that holds it.
func (l *Ledger) Release(d *Delivery) {
	d.waived[d.heldBy] = true
	l.apply(d)
}

// Revert undoes a served delivery. Its files may then be sent again.
func (l *Ledger) Revert(d *Delivery) {
	for _, f := range d.Files {
		l.forget(d, func(other *File) *bool {
			return flagIf(other.Table == f.Table && other.Name == f.Name, &other.nameForgotten)
		})
		l.forget(d, func(other *File) *bool {
			return flagIf(other.Table == f.Table && other.Bytes == f.Bytes, &other.bytesForgotten)
		})
	}
	d.Status = "reverted"
}

func flagIf(matches bool, flag *bool) *bool {
	if matches {
		return flag
	}
	return nil
}

// forget sets the flags of all matching files, if the delivery is the last served one that has such a file.
func (l *Ledger) forget(d *Delivery, flagOf func(*File) *bool) {
	var flags []*bool
	var last *Delivery
	for _, other := range l.Deliveries {
		for i := range other.Files {
			if flag := flagOf(&other.Files[i]); flag != nil && other.Status == "served" {
				flags, last = append(flags, flag), other
			}
		}
	}
	for _, flag := range flags {
		*flag = *flag || last == d
	}
}

// isLastUnderItsName leaves out the delivery being decided, and held ones that came after it.
func (l *Ledger) isLastUnderItsName(f File, deciding *Delivery) (same bool) {
	past := false
	for _, d := range l.Deliveries {
		past = past || d == deciding
		if d.Status != "served" && (d.Status != "held" || past) {
			continue
		}
		for _, other := range d.Files {
			if other.Table == f.Table && other.Name == f.Name {
				same = other.Bytes == f.Bytes && !other.nameForgotten
			}
		}
	}
	return same
}

func (l *Ledger) wouldDouble(d *Delivery, index int) bool {
	f := d.Files[index]
	sameBytes := func(other File) bool { return other.Table == f.Table && other.Bytes == f.Bytes }
	var seen bool
	for _, earlier := range l.Deliveries {
		for _, other := range earlier.Files {
			if earlier.Status == "served" && sameBytes(other) && !other.bytesForgotten {
				seen = true
			}
		}
	}
	return l.Model.Table(f.Table).Mode == "append" && len(f.Rows) > 0 &&
		(slices.ContainsFunc(d.Files[:index], sameBytes) || seen)
}

func (l *Ledger) apply(d *Delivery) {
	for i := range d.Files {
		d.Files[i].whole = l.Model.Table(d.Files[i].Table).Mode == "replace"
		if l.wouldDouble(d, i) && !d.waived["double"] {
			d.Status, d.heldBy = "held", "double"
			return
		}
	}
	for _, f := range d.Files {
		d.Status = "held"
		before := len(l.Current(f.Table))
		d.Status = "served"
		after := len(l.Current(f.Table))
		if f.whole && ((before > 0 && after == 0) || (before-after > 10 && 2*after < before)) && !d.waived["empty"] {
			d.Status, d.heldBy = "held", "empty"
			return
		}
	}
}

func (r Row) pick(columns []string) []string {
	values := make([]string, len(columns))
	for i, name := range columns {
		values[i] = r[name]
	}
	return values
}

// compare orders two values of a column, with null last.
func (c Column) compare(a, b string) int {
	if a == "" || b == "" {
		return cmp.Compare(min(len(b), 1), min(len(a), 1))
	}
	if c.Type == "bigint" || strings.HasPrefix(c.Type, "decimal") {
		x, _ := strconv.ParseFloat(a, 64)
		y, _ := strconv.ParseFloat(b, 64)
		return cmp.Compare(x, y)
	}
	return strings.Compare(a, b)
}

func (t *Table) sorted(rows []Row, order []string) []Row {
	return slices.SortedStableFunc(slices.Values(rows), func(a, b Row) int {
		for _, term := range order {
			name, descending := strings.CutPrefix(term, "-")
			c := t.Column(name).compare(a[name], b[name])
			if descending && a[name] != "" && b[name] != "" {
				c = -c
			}
			if c != 0 {
				return c
			}
		}
		return 0
	})
}

func (t *Table) live(r Row) bool { return r != nil && r[t.Deleted] != "true" }

// Current returns a table's live rows, by key and then arrival.
func (l *Ledger) Current(table string) []Row {
	t, rows, count := l.Model.Table(table), map[string]Row{}, 0
	for _, d := range l.Deliveries {
		before, cleared := maps.Clone(rows), false
		for _, f := range d.Files {
			if d.Status != "served" || f.Table != table {
				continue
			}
			if f.whole && !cleared {
				rows, cleared = map[string]Row{}, true
			}
			for _, sent := range f.Rows {
				key := fmt.Sprintf("%q", sent.pick(t.Key))
				count++
				if t.Mode == "append" {
					key = fmt.Sprintf("%09d", count)
				}
				t.put(rows, before, key, sent)
			}
		}
	}
	var live []Row
	for _, key := range slices.Sorted(maps.Keys(rows)) {
		if t.live(rows[key]) {
			live = append(live, rows[key])
		}
	}
	return t.sorted(live, t.Key)
}

func (t *Table) put(rows, before map[string]Row, key string, sent Row) {
	old, row := rows[key], Row{}
	keptFrom := old
	if old == nil {
		keptFrom = before[key]
	}
	for _, c := range t.Columns {
		value, had := sent[c.Name]
		if !had && t.live(keptFrom) {
			value = keptFrom[c.Name]
		}
		row[c.Name] = value
	}
	mine, theirs := row[t.Version], old[t.Version]
	if theirs == "" || (mine != "" && t.Column(t.Version).compare(mine, theirs) >= 0) {
		rows[key] = row
	}
}
