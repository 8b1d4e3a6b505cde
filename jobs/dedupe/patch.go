package dedupe

import (
	"bytes"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/extsort"
	"dossier/storage/table"
)

// Patch collects the rows that a view's SQL has given, and those that they replace, in any order.
// A view's rows have no rank, so unlike a table's they need no history, and two with one key are a fault.
type Patch struct {
	work *table.Workspace
	view *model.Table
	// entries has each new row by its key, and an empty value for each old one.
	entries *extsort.Sorter
	fields  tuple.Fields
	key     []byte
	row     []byte
}

// NewPatch starts an empty one. Apply or Discard ends it.
func NewPatch(w *table.Workspace, view *model.Table) *Patch {
	return &Patch{work: w, view: view, entries: w.NewSorter()}
}

// Add takes the declared columns of a new row.
func (p *Patch) Add(declared []byte) {
	// Only a view without a key tells its rows apart by their lines. In any other a line would make an equal row differ.
	line := int64(0)
	if p.view.Mode == model.Append {
		line = p.entries.Len() + 1
	}
	p.row = AppendArrival(append(p.row[:0], declared...), catalog.ViewDelivery, line)
	p.fields = p.fields.Split(p.row)
	p.key = table.AppendKey(p.key[:0], p.view, p.fields)
	p.entries.Add(p.key, p.row)
}

// AppendArrival makes declared columns that came from no file into a current row.
func AppendArrival(declared []byte, delivery, line int64) []byte {
	return tuple.AppendNull(tuple.AppendInt(tuple.AppendInt(tuple.AppendInt(declared, delivery), 0), line))
}

// Remove takes an old row, whose key goes unless a new row has it.
func (p *Patch) Remove(row tuple.Fields) {
	p.key = row.Pick(p.key[:0], p.view.KeySlots)
	p.entries.Add(p.key, nil)
}

// Discard frees its memory and files.
func (p *Patch) Discard() { p.entries.Discard() }

// Apply compares the rows with the view's stored ones. If whole is set they are all its rows, and the new runs replace the stored ones.
// If a key would have two rows, it returns that key instead.
func (p *Patch) Apply(stored catalog.Runs, whole bool) (_ *catalog.Result, repeated []byte) {
	seeks := p.entries.Len()
	if whole {
		seeks = table.Everything
	}
	m := &patchMerge{view: p.view, whole: whole, stored: p.work.NewKeyCursor(p.view, stored, seeks)}
	m.out = newOutput(p.work, p.view, &catalog.DedupeTask{Whole: whole, Stored: stored})
	defer m.stored.Close()
	defer m.out.keyIndex.Wait()
	m.stored.Expect(p.entries.UnsortedKeys)
	m.moreStored = whole && m.stored.Seek(nil)
	for key, row := range p.entries.Drain() {
		if !bytes.Equal(key, m.key) {
			if !m.finish() {
				return nil, m.key
			}
			m.start(key)
		}
		switch {
		case len(row) == 0:
			m.replaces = true
		case m.after.exists():
			return nil, m.key
		default:
			m.after.set(p.view, row)
		}
	}
	if !m.finish() {
		return nil, m.key
	}
	m.dropStored(nil)
	return m.out.close(), nil
}

// patchMerge pairs each key of a patch with its stored row.
type patchMerge struct {
	view       *model.Table
	whole      bool
	stored     *table.Cursor
	moreStored bool
	out        *output

	key           []byte
	before, after currentRow
	// replaces says that the key's stored row is among those that the patch replaces.
	replaces bool
}

func (m *patchMerge) start(key []byte) {
	m.dropStored(key)
	m.key, m.replaces = append(m.key[:0], key...), m.whole
	m.before.clear()
	m.after.clear()
	if !m.whole {
		for _, row := range m.stored.Prefix(key) {
			m.before.set(m.view, row)
			break
		}
	} else if m.moreStored && bytes.Equal(m.stored.Key(), key) {
		m.before.set(m.view, m.stored.Row())
		m.moreStored = m.stored.Next()
	}
}

// dropStored removes the stored rows below the limit, which a whole patch lacks. A nil limit is the end.
func (m *patchMerge) dropStored(limit []byte) {
	for m.after.clear(); m.moreStored && (catalog.KeyRange{To: limit}).Before(m.stored.Key()); m.moreStored = m.stored.Next() {
		m.before.set(m.view, m.stored.Row())
		m.out.add(m.stored.Key(), &m.before, &m.after)
	}
}

// finish is false if a new row has the key of a stored one that stays.
func (m *patchMerge) finish() bool {
	switch {
	case m.key == nil:
		return true
	case m.before.live && !m.replaces:
		return false
	case !m.whole && m.before.live && m.after.live && bytes.Equal(m.before.declared, m.after.declared):
		return true
	}
	m.out.add(m.key, &m.before, &m.after)
	return true
}
