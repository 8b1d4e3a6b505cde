package dedupe

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/storage/table"
)

// resolver applies the rules for rows to one key at a time, in order of arrival.
// A batch of deliveries, a single one and a replay of all history go through
// the same steps, so they cannot disagree.
type resolver struct {
	table        *model.Table
	task         *catalog.DedupeTask
	counts       map[uint64]*catalog.Counts
	replacements []replacement
	inScope      int64
	turnover     []catalog.Turnover
	problem      *catalog.Problem

	current *version // the key's row so far
	spare   *version
	// The delivery in hand, the key's row before it, and how many rows it has brought for the key.
	delivery uint64
	by       uint64 // brought them, and is a later one for a correction
	prior    version
	rows     int64
	tally    *catalog.Counts
	tallied  uint64 // the delivery that tally belongs to

	absentText  []byte
	absentSlots []int
	// partialSlot is a record of which only some members are absent.
	partialSlot int
	merged      []byte
}

// Of more scopes than this, some shrink every day, so only their sum is guarded.
const mostScopesCounted = 64

func newResolver(t *model.Table, task *catalog.DedupeTask) *resolver {
	f := &resolver{table: t, task: task, counts: map[uint64]*catalog.Counts{}, replacements: replacementsOf(t, task.Replaces), current: &version{}, spare: &version{}}
	for _, delivery := range task.Count {
		f.counts[delivery] = &catalog.Counts{}
	}
	for _, r := range task.Replaces {
		if f.counts[r.Delivery] != nil && len(r.Scopes) > 1 && len(r.Scopes) <= mostScopesCounted {
			f.turnover = make([]catalog.Turnover, len(r.Scopes))
		}
	}
	return f
}

func (f *resolver) start(stored *version) {
	f.delivery, f.rows = 0, 0
	f.current.clear()
	if !f.task.Replay {
		f.current.set(f.table, stored.row)
	}
}

func (f *resolver) apply(next *incoming) {
	row, fields := next.bytes, next.fields
	system := fields[len(f.table.Stored):]
	if next.delivery != f.delivery || next.by != f.by {
		f.moveTo(next.delivery)
		f.by = next.by
	}
	f.rows++
	f.checkOwner(fields)
	if absent := system[table.Absent]; !absent.IsNull() {
		row = f.keepAbsent(row, fields, absent)
	}
	f.spare.adopt(f.table, row, fields)
	if !f.current.exists() || f.spare.outranks(f.table, f.current) {
		f.current, f.spare = f.spare, f.current
	}
}

// finish returns the key's row after all deliveries.
func (f *resolver) finish() *version {
	f.moveTo(math.MaxUint64)
	return f.current
}

// moveTo ends the delivery in hand. A whole-table delivery on the way, which lacked this key, removes it.
func (f *resolver) moveTo(delivery uint64) {
	f.countDelivery()
	next, _ := slices.BinarySearchFunc(f.replacements, f.delivery+1, func(r replacement, id uint64) int { return cmp.Compare(r.delivery, id) })
	if f.turnover != nil && f.current.live && next > 0 && f.replacements[next-1].delivery == f.delivery && f.counts[f.delivery] != nil {
		if scope, covered := f.replacements[next-1].scopeOf(f.current); covered {
			f.turnover[scope].After++
		}
	}
	whole := false
	for _, r := range f.replacements[next:] {
		if r.delivery > delivery {
			break
		}
		scope, covered := r.scopeOf(f.current)
		if covered && f.current.live && f.counts[r.delivery] != nil {
			f.inScope++
			if f.turnover != nil {
				f.turnover[scope].Before++
			}
		}
		whole = r.delivery == delivery
		if covered && !whole {
			if f.current.live {
				f.countsOf(r.delivery).Deleted++
			}
			f.current.clear()
		}
	}
	f.delivery, f.rows = delivery, 0
	if delivery == math.MaxUint64 {
		return
	}
	// A whole-table delivery is right whatever version was stored before it.
	f.prior.set(f.table, f.current.row)
	if whole {
		f.current.clear()
	}
}

// checkOwner keeps a sender from taking over the row that another has under the same key.
func (f *resolver) checkOwner(fields tuple.Fields) {
	for _, slot := range f.table.OwnerSlots {
		if f.problem != nil || !f.prior.exists() || !slices.Contains(f.task.FromSenders, f.by) {
			return
		}
		if owner := f.prior.fields[slot]; !owner.IsNull() && !bytes.Equal(owner, fields[slot]) {
			name := f.table.Stored[slot].Name
			f.problem = &catalog.Problem{
				Delivery: f.by, Table: f.table.ID, Line: fields[len(f.table.Stored)+table.Line].Int(), Column: strings.Join(f.table.Key, ", "),
				Reason: fmt.Sprintf("a row with this key belongs to another %s; if senders may use the same keys, add %[1]s to the key of table %s", name, f.table.Name),
			}
		}
	}
}

// keepAbsent fills the columns that the row's file lacked from the key's live row.
func (f *resolver) keepAbsent(row []byte, fields tuple.Fields, absent tuple.Field) []byte {
	source := f.current
	if !source.exists() {
		source = &f.prior
	}
	if !source.live {
		return row
	}
	if !bytes.Equal(absent, f.absentText) {
		var ids []int
		_ = json.Unmarshal(absent.Text(), &ids) // convert wrote it, and the page has a checksum
		f.absentText, f.absentSlots, f.partialSlot = bytes.Clone(absent), nil, model.NoSlot
		for _, c := range f.table.Stored {
			if slices.Contains(ids, c.ID) {
				f.absentSlots = append(f.absentSlots, c.Slot)
			} else if slices.Contains(ids, -c.ID) {
				f.partialSlot = c.Slot
			}
		}
	}
	for _, slot := range f.absentSlots {
		fields[slot] = source.fields[slot]
	}
	if slot := f.partialSlot; slot != model.NoSlot && !source.fields[slot].IsNull() {
		fields[slot] = tuple.AppendText(nil, keepUnsent(fields[slot].Text(), source.fields[slot].Text()))
	}
	f.merged = fields.Append(f.merged[:0])
	return f.merged
}

// keepUnsent gives a record's unsent members the values that they had.
func keepUnsent(record, earlier []byte) (whole []byte) {
	for name, inner := range value.Children(record) {
		if string(inner) == `"`+model.Unsent+`"` {
			for other, had := range value.Children(earlier) {
				if bytes.Equal(name, other) {
					inner = had
				}
			}
		}
		whole = append(append(append(append(whole, "{,"[min(len(whole), 1)]), name...), ':'), inner...)
	}
	return append(whole, '}')
}

func (f *resolver) countDelivery() {
	if f.rows == 0 {
		return
	}
	counts, now, before := f.countsOf(f.by), f.current, &f.prior
	counts.Superseded += f.rows - 1
	switch {
	case now.delivery != f.delivery:
		counts.Superseded++
	case !now.live && before.exists() && !before.live:
		counts.Unchanged++
	case !now.live:
		counts.Deleted++
	case !before.live:
		counts.New++
	case bytes.Equal(now.declared, before.declared) && bytes.Equal(now.extra, before.extra):
		counts.Unchanged++
	default:
		counts.Changed++
	}
}

func (f *resolver) countsOf(delivery uint64) *catalog.Counts {
	if delivery != f.tallied {
		f.tallied, f.tally = delivery, f.counts[delivery]
		if f.tally == nil {
			f.tally = &catalog.Counts{} // replayed, and counted long ago
		}
	}
	return f.tally
}

func (f *resolver) counted() map[uint64]catalog.Counts {
	counts := map[uint64]catalog.Counts{}
	for delivery, c := range f.counts {
		counts[delivery] = *c
	}
	return counts
}
