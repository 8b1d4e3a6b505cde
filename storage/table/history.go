package table

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"
	"strconv"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/codec"
)

// History reads a table's history files, none of them a manifest. A row lasts until the next.
//
// A file from before a column was added reads as if its original had been converted again: the column is null, and is listed as absent.
type History struct {
	Work  *Workspace
	Table *model.Table
}

// historyFile is one open file. A search goes through it with a second cursor, which decodes only the columns that it needs.
type historyFile struct {
	History
	file         catalog.File
	rows, search *codec.Cursor
	fields       tuple.Fields
	widened, key []byte
}

// each opens the files in turn, until visit returns false.
func (h History) each(files []catalog.File, searched []int, visit func(*historyFile) bool) {
	declared := len(h.Table.Stored)
	wanted := make([]bool, declared+Absent+1)
	for _, slot := range searched {
		wanted[slot] = true
	}
	for _, file := range files {
		f := &historyFile{History: h, file: file, rows: h.Work.newFileCursor(file, declared, codec.ReadMode{Scan: searched == nil})}
		if searched != nil {
			f.search = h.Work.newFileCursor(file, declared, codec.ReadMode{Wanted: wanted})
		}
		more := !h.Work.Failed(nil) && visit(f)
		f.rows.Close()
		f.search.Close()
		if !more {
			return
		}
	}
}

// yieldRow gives the row that f.rows is at.
func (f *historyFile) yieldRow(yield func([]byte) bool) bool {
	row, ok := f.rows.Value()
	if stored := f.Table.Stored; ok && f.file.Groups == 0 && f.file.Width(len(stored)) < len(stored) {
		row = f.withAbsent(row, stored[f.file.Columns:])
	}
	return ok && yield(row)
}

func (f *historyFile) withAbsent(row []byte, added []*model.Column) []byte {
	f.fields = f.fields.Split(row)
	absent := &f.fields[len(f.Table.Stored)+Absent]
	note, corrects := CorrectionOf(f.Table, f.fields)
	var list []byte
	if corrects {
		list = note.Absent
	} else if !absent.IsNull() {
		list = absent.Text()
	}
	list = bytes.Clone(bytes.TrimSuffix(list, []byte("]")))
	for _, c := range added {
		list = strconv.AppendInt(append(list, "[,"[min(len(list), 1)]), int64(c.ID), 10)
	}
	list = append(list, ']')
	if corrects {
		list, _ = json.Marshal(Correction{Mends: note.Mends, Absent: list})
	}
	*absent = tuple.AppendText(nil, list)
	f.widened = f.fields.Append(f.widened[:0])
	return f.widened
}

// All yields every row, in the order stored.
func (h History) All(files []catalog.File) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		h.each(files, nil, func(f *historyFile) bool {
			more := true
			for more && f.rows.Next() {
				more = f.yieldRow(yield)
			}
			return more
		})
	}
}

// Where yields the rows that pass a test, which sees only the values at the slots. The other columns are read only for those rows.
func (h History) Where(files []catalog.File, slots []int, passes func(tuple.Fields) bool) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		h.each(files, slots, func(f *historyFile) bool { return f.searchPages(0, f.search.Pages(), passes, yield) })
	}
}

// Scan shows visit the values at the slots of each row, for as long as it returns true. No other column is read.
func (h History) Scan(files []catalog.File, slots []int, visit func(tuple.Fields) (more bool)) {
	for range h.Where(files, slots, func(row tuple.Fields) bool { return !visit(row) }) {
		return
	}
}

// From yields the rows that some deliveries have brought.
func (h History) From(files []catalog.File, deliveries []uint64) iter.Seq[[]byte] {
	files = slices.DeleteFunc(slices.Clone(files), func(f catalog.File) bool {
		return f.Last != 0 && !slices.ContainsFunc(deliveries, func(id uint64) bool { return f.First <= id && id <= f.Last })
	})
	slot := len(h.Table.Stored) + Delivery
	return h.Where(files, []int{slot}, func(row tuple.Fields) bool { return slices.Contains(deliveries, uint64(row[slot].Int())) })
}

func (f *historyFile) searchPages(from, to int, passes func(tuple.Fields) bool, yield func([]byte) bool) bool {
	for more := f.search.TurnTo(from); more && f.search.Page() < to; more = f.search.Next() {
		row, ok := f.search.Value()
		f.fields = f.fields.Split(row)
		if !ok || (passes(f.fields) && (!f.rows.MoveTo(f.search) || !f.yieldRow(yield))) {
			return false
		}
	}
	return true
}

// WithKeys yields the rows that have any of the keys, which must be sorted. It passes over a file whose bounds have none of them,
// and in one whose keys ascend, over such pages too. Of any other file it reads the key's columns.
func (h History) WithKeys(files []catalog.File, keys []string) iter.Seq[[]byte] {
	anyIn := func(low, high []byte) bool {
		at, _ := slices.BinarySearch(keys, string(low))
		return at < len(keys) && keys[at] <= string(high)
	}
	files = slices.DeleteFunc(slices.Clone(files), func(f catalog.File) bool { return !anyIn(f.Low, f.High) })
	slots := slices.Clone(h.Table.KeySlots)
	if declared := len(h.Table.Stored); h.Table.Mode == model.Append {
		slots = append(slots, declared+Delivery, declared+FileIndex, declared+Line, declared+Absent)
	}
	return func(yield func([]byte) bool) {
		h.each(files, slots, func(f *historyFile) bool {
			passes := func(row tuple.Fields) bool {
				f.key = AppendKey(f.key[:0], h.Table, row)
				return anyIn(f.key, f.key)
			}
			var bisect func(from, to int, low, high []byte) bool
			bisect = func(from, to int, low, high []byte) bool {
				switch {
				case !anyIn(low, high):
					return true
				case to-from == 1 || !f.file.Ascending:
					return f.searchPages(from, to, passes, yield)
				}
				middle := (from + to) / 2
				first, ok := f.firstKeyOf(middle)
				return ok && bisect(from, middle, low, first) && bisect(middle, to, first, high)
			}
			return bisect(0, f.search.Pages(), f.file.Low, f.file.High)
		})
	}
}

func (f *historyFile) firstKeyOf(page int) (key []byte, ok bool) {
	f.search.TurnTo(page)
	row, ok := f.search.Value()
	if !ok {
		return nil, false
	}
	return AppendKey(nil, f.Table, f.fields.Split(row)), true
}
