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

// resolver decides one key at a time. A single delivery, a batch and a replay all take the same steps, so they cannot disagree:
//
//  1. start takes the stored row as the current one. A replay starts with none.
//  2. apply takes each incoming row, in order of arrival. At the first row of a delivery, advanceTo counts the delivery before.
//     It also drops the current row if a replace delivery in between covered it, since that delivery lacked the key.
//     If the new delivery is itself a replace delivery, the current row is set aside, so that its version cannot win.
//     remove does the same for a delivery that replaces only the row's group; see groups.go.
//  3. Optional columns that the row's file lacked are filled from the key's live row.
//  4. The row becomes the current one if it outranks that.
//  5. finish advances past the last delivery, and returns the current row.
//
// For example, with a version column, and a key that is stored with version 5:
//
//	delivery  brings                          current row  counted as
//	7         version 4                       version 5    superseded
//	8         version 6, twice                the second   superseded, changed
//	9         a whole table, without the key  none         deleted
//	10        version 1                       version 1    new
type resolver struct {
	table        *model.Table
	task         *catalog.DedupeTask
	replacements []replacement

	// These add up over all keys, for the task's result.
	counts   map[uint64]*catalog.Counts
	inScope  int64
	outdated int64
	turnover []catalog.Turnover
	problem  *catalog.Problem

	// current is the key's row so far. It and prior point to the stored row, to noRow or to a buffer, and what they point to never changes.
	current *currentRow
	buffers [3]currentRow

	// The delivery being applied, as in incoming; the key's row before it; and how many rows it has brought for the key.
	delivery, broughtBy uint64
	prior               *currentRow
	rows                int64
	// removed says that it has replaced the row's group. isCurrent says that it has brought a row whose version is not below the prior one's.
	removed, isCurrent bool

	// cachedCounts are those of the delivery cachedFor, which saves a map lookup for each row.
	cachedCounts *catalog.Counts
	cachedFor    uint64

	// absentText is the last list of absent columns, and absentSlots and partialSlot what was parsed from it.
	absentText  []byte
	absentSlots []int
	// partialSlot is a JSON column of which only some members are absent.
	partialSlot int
	merged      []byte
}

// Turnover is counted for up to this many scopes. Among more, some shrink every day, so the guard looks only at their sum.
const mostScopesCounted = 64

func newResolver(t *model.Table, task *catalog.DedupeTask) *resolver {
	r := &resolver{
		table: t, task: task, replacements: replacementsOf(t, task.Replaces),
		counts: map[uint64]*catalog.Counts{}, current: noRow, prior: noRow,
	}
	for _, delivery := range task.Count {
		r.counts[delivery] = &catalog.Counts{}
	}
	for _, replace := range task.Replaces {
		if r.counts[replace.Delivery] != nil && len(replace.Scopes) > 1 && len(replace.Scopes) <= mostScopesCounted {
			r.turnover = make([]catalog.Turnover, len(replace.Scopes))
		}
	}
	return r
}

func (r *resolver) start(stored *currentRow) {
	r.delivery, r.rows, r.removed = 0, 0, false
	r.current = stored
	if r.task.Replay {
		r.current = noRow
	}
}

func (r *resolver) freeBuffer() *currentRow {
	at := 0
	for &r.buffers[at] == r.current || &r.buffers[at] == r.prior {
		at++
	}
	return &r.buffers[at]
}

func (r *resolver) apply(next *incoming) {
	row, fields := next.row, next.fields
	system := fields[len(r.table.Stored):]
	if next.delivery != r.delivery || next.broughtBy != r.broughtBy {
		r.advanceTo(next.delivery)
		r.broughtBy = next.broughtBy
	}
	r.rows++
	r.checkOwner(fields)
	if absent := system[table.Absent]; !absent.IsNull() {
		row = r.fillAbsent(row, fields, absent)
	}
	candidate := r.freeBuffer()
	candidate.adopt(r.table, row, fields)
	r.isCurrent = (r.isCurrent && r.rows > 1) || !r.prior.exists() || candidate.compareVersion(r.table, r.prior) >= 0
	if !r.current.exists() || candidate.outranks(r.table, r.current) {
		r.current = candidate
	}
}

// remove sets the current row aside if it is in the group. Unless the delivery then brings the key, the row is gone.
func (r *resolver) remove(group *removal) {
	if group.delivery != r.delivery {
		r.advanceTo(group.delivery)
		r.broughtBy = group.delivery
	}
	var values [64]byte
	if r.current.live && bytes.Equal(r.current.fields.Pick(values[:0], group.slots), group.values) {
		r.current = noRow
		r.removed = true
	}
}

// finish returns the key's row after all deliveries.
func (r *resolver) finish() *currentRow {
	r.advanceTo(math.MaxUint64)
	return r.current
}

// advanceTo ends the delivery being applied, and starts a later one. It is step 2.
func (r *resolver) advanceTo(delivery uint64) {
	r.countDelivery()
	next, _ := slices.BinarySearchFunc(r.replacements, r.delivery+1, func(replace replacement, id uint64) int {
		return cmp.Compare(replace.delivery, id)
	})
	if r.turnover != nil && r.current.live && next > 0 && r.replacements[next-1].delivery == r.delivery && r.counts[r.delivery] != nil {
		if scope, covered := r.replacements[next-1].scopeOf(r.current); covered {
			r.turnover[scope].After++
		}
	}
	replaces := false
	for _, replace := range r.replacements[next:] {
		if replace.delivery > delivery {
			break
		}
		scope, covered := replace.scopeOf(r.current)
		if covered && r.current.live && r.counts[replace.delivery] != nil {
			r.inScope++
			if r.turnover != nil {
				r.turnover[scope].Before++
			}
		}
		replaces = replace.delivery == delivery
		if covered && !replaces {
			if r.current.live {
				r.countsOf(replace.delivery).Deleted++
			}
			r.current = noRow
		}
	}
	r.delivery, r.rows, r.removed = delivery, 0, false
	if delivery == math.MaxUint64 {
		return
	}
	r.prior = r.current
	if replaces { // its rows win even over a higher version
		r.current = noRow
	}
}

// checkOwner reports a problem if a sender would take over the row that another has under the same key.
func (r *resolver) checkOwner(fields tuple.Fields) {
	for _, slot := range r.table.OwnerSlots {
		if r.problem != nil || !r.prior.exists() || !slices.Contains(r.task.FromSenders, r.broughtBy) {
			return
		}
		if owner := r.prior.fields[slot]; !owner.IsNull() && !bytes.Equal(owner, fields[slot]) {
			const reason = "a row with this key belongs to another %s; if senders may use the same keys, add %[1]s to the key of table %s"
			r.problem = &catalog.Problem{
				Delivery: r.broughtBy, Table: r.table.ID, Line: fields[len(r.table.Stored)+table.Line].Int(),
				Column: strings.Join(r.table.Key, ", "), Reason: fmt.Sprintf(reason, r.table.Stored[slot].Name, r.table.Name),
			}
		}
	}
}

// fillAbsent fills the columns that the row's file lacked from the key's live row.
// absent lists their IDs. A negative ID is that of a JSON column which lacks only some members.
func (r *resolver) fillAbsent(row []byte, fields tuple.Fields, absent tuple.Field) []byte {
	source := r.current
	if !source.exists() {
		source = r.prior
	}
	if !source.live {
		return row
	}
	if !bytes.Equal(absent, r.absentText) {
		var ids []int
		_ = json.Unmarshal(absent.Text(), &ids) // convert wrote it, and the page has a checksum
		r.absentText = bytes.Clone(absent)
		r.absentSlots, r.partialSlot = nil, model.NoSlot
		for _, c := range r.table.Stored {
			if slices.Contains(ids, c.ID) {
				r.absentSlots = append(r.absentSlots, c.Slot)
			} else if slices.Contains(ids, -c.ID) {
				r.partialSlot = c.Slot
			}
		}
	}
	for _, slot := range r.absentSlots {
		fields[slot] = source.fields[slot]
	}
	if slot := r.partialSlot; slot != model.NoSlot && !source.fields[slot].IsNull() && !fields[slot].IsNull() {
		fields[slot] = tuple.AppendText(nil, fillUnsent(fields[slot].Text(), source.fields[slot].Text()))
	}
	r.merged = fields.Append(r.merged[:0])
	return r.merged
}

// fillUnsent gives each member that a source's event left out of a JSON record the value that it had earlier.
func fillUnsent(record, earlier []byte) (whole []byte) {
	for name, inner := range value.Children(record) {
		if string(inner) == `"`+model.Unsent+`"` {
			for other, had := range value.Children(earlier) {
				if bytes.Equal(name, other) {
					inner = had
				}
			}
		}
		whole = append(whole, "{,"[min(len(whole), 1)])
		whole = append(append(append(whole, name...), ':'), inner...)
	}
	return append(whole, '}')
}

// countDelivery counts the rows that the delivery brought for the key. At most one of them has won, and the rest are superseded.
func (r *resolver) countDelivery() {
	if r.rows == 0 {
		if r.removed {
			r.countsOf(r.broughtBy).Deleted++
		}
		return
	}
	counts, now, before := r.countsOf(r.broughtBy), r.current, r.prior
	counts.Superseded += r.rows - 1
	if !r.isCurrent && r.counts[r.broughtBy] != nil {
		r.outdated++
	}
	switch {
	case now.delivery != r.delivery:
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

func (r *resolver) countsOf(delivery uint64) *catalog.Counts {
	if delivery != r.cachedFor {
		r.cachedFor, r.cachedCounts = delivery, r.counts[delivery]
		if r.cachedCounts == nil {
			r.cachedCounts = &catalog.Counts{} // thrown away: a replayed delivery was counted when it was first applied
		}
	}
	return r.cachedCounts
}

func (r *resolver) counted() map[uint64]catalog.Counts {
	counts := map[uint64]catalog.Counts{}
	for delivery, c := range r.counts {
		counts[delivery] = *c
	}
	return counts
}
