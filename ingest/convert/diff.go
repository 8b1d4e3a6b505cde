package convert

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cespare/xxhash/v2"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/storage/extsort"
	"dossier/storage/table"
)

// The diff of a pull is a merge join of the pulled rows with the table's key index:
//
//  1. Add converts each line as a delivery would, so that 1.5 and 1.50 are equal. It sorts the line by key, with a hash of its values.
//  2. A line that cannot be converted is sorted apart. Its key, if that can be read, still joins the others, so that its row is not taken for deleted.
//  3. Drain reports as changed each bad line that is not a dead letter yet. Convert then makes it one.
//  4. It walks the sorted keys beside the stored rows. A line is changed if its key is new, or the stored row has another hash.
//  5. If the pull was complete, each live stored row that the walk passes without a match is gone.
//
// For example, in a complete pull:
//
//	stored    1 a    2 b        3 c     4 d
//	pulled    1 a    2 B                4 (bad)                5 e
//	result           changed    gone    changed, only once     changed

// Differ compares pulled rows with a table, so that history gets only what has changed.
type Differ struct {
	work  *table.Workspace
	table *model.Table
	rows  *rowBuilder
	// sorter has, by key, the hash and then the line of each good row, and an empty entry for each bad one.
	sorter *extsort.Sorter
	// bad has the rows that cannot be read, by their fingerprints.
	bad   *extsort.Sorter
	entry []byte
	dead  map[string]string
	// own tells the source's rows from those of senders that share its table.
	own senderValues
	// padded is the first row whose key has spaces around it.
	padded *catalog.Problem

	// Compared is how many of the source's live rows a complete Drain has met.
	Compared int64
}

// NewDiffer starts a diff of lines whose fields have these names. The caller must close it.
func (j Job) NewDiffer(w *table.Workspace, t *model.Table, names []string) *Differ {
	d := &Differ{work: w, table: t, rows: j.newCopyBuilder(t, catalog.Input{}, names), sorter: w.NewSorter(), bad: w.NewSorter()}
	own, _ := j.Model.Mappings("", t)
	d.own = d.rows.senderValuesOf(own)[0]
	return d
}

// Add takes a line in the format of PostgreSQL's COPY, with its line end.
func (d *Differ) Add(line []byte) {
	d.rows.isPadded = false
	key, row, problem := d.rows.buildCopy(line[:len(line)-1], 0)
	if problem == nil && row == nil { // it is an erased person's
		return
	}
	if problem == nil {
		d.entry = append(binary.BigEndian.AppendUint64(d.entry[:0], d.digest(d.rows.fields, d.rows.row)), line...)
		d.sorter.Add(key, d.entry)
		return
	}
	// Padding is the same in all rows, so it stops the pull, where another fault makes a dead letter.
	if d.rows.isPadded && d.padded == nil {
		d.padded = problem
	}
	d.bad.Add([]byte(fingerprint(line[:len(line)-1])), line)
	d.addBadRowsKey()
}

func (d *Differ) addBadRowsKey() {
	d.entry = d.entry[:0]
	for _, c := range d.table.KeyColumns() {
		var err error
		if d.entry, _, err = d.rows.appendColumn(d.entry, c, d.rows.cells); err != nil {
			return
		}
	}
	d.sorter.Add(d.entry, nil)
}

// digest hashes a row's declared columns. The system columns after them differ from one delivery to the next.
func (d *Differ) digest(fields tuple.Fields, row []byte) uint64 {
	end := 0
	for _, field := range fields[:len(d.table.Stored)] {
		end += len(field)
	}
	return xxhash.Sum64(row[:end])
}

// DiffOptions says what a pull is compared with, and where the differences go.
type DiffOptions struct {
	// Stored is the table's key index, and Dead its dead letters.
	Stored catalog.Runs
	Dead   []catalog.File
	// Complete says that every key of the source was added, so that any other is Gone.
	Complete bool
	// Changed gets a line as it was added. Gone gets a line with only the key's columns.
	Changed, Gone func(line []byte)
}

// ErrRepeatedKey says that the declared key is not unique in the source.
var ErrRepeatedKey = errors.New("two of its rows have the same key; declare a `key` that tells them apart")

// Drain reports the differences, once all lines have been added.
func (d *Differ) Drain(o DiffOptions) error {
	if d.padded != nil {
		return d.padded
	}
	d.drainBad(o)
	seeks := d.sorter.Len()
	if o.Complete {
		seeks = table.Everything
	}
	stored := d.work.NewKeyCursor(d.table, o.Stored, seeks)
	defer stored.Close()
	var fields tuple.Fields
	more := o.Complete && stored.Seek(nil)
	reportGoneBefore := func(key []byte) {
		for ; more && (key == nil || bytes.Compare(stored.Key(), key) < 0); more = stored.Next() {
			fields = fields.Split(stored.Row())
			if d.work.Failed(nil) || table.IsDeleted(d.table, fields) || !d.own.match(fields) {
				continue
			}
			d.Compared++
			if line := d.keyLine(fields); !d.breaksView(o, line) {
				o.Gone(line)
			}
		}
	}
	var last, row []byte
	var hadRow bool
	for key, entry := range d.sorter.Drain() {
		if !bytes.Equal(key, last) {
			last = append(last[:0], key...)
			hadRow = false
			if o.Complete {
				reportGoneBefore(key)
			} else {
				more = stored.Seek(key)
			}
			row = row[:0]
			if more && bytes.Equal(stored.Key(), key) {
				row = append(row, stored.Row()...)
				fields = fields.Split(row)
				more = stored.Next()
				if !table.IsDeleted(d.table, fields) {
					d.Compared++
				}
			}
		}
		if len(entry) == 0 {
			continue // a bad row, which drainBad has reported
		}
		if hadRow {
			return ErrRepeatedKey
		}
		hadRow = true
		differs := len(row) == 0 || d.digest(fields, row) != binary.BigEndian.Uint64(entry)
		if differs && !d.breaksView(o, entry[8:]) {
			o.Changed(entry[8:])
		}
	}
	if o.Complete {
		reportGoneBefore(nil)
	}
	return d.work.Err()
}

// drainBad leaves out the bad rows that are dead letters already, so that each becomes one only once, however often it is pulled.
func (d *Differ) drainBad(o DiffOptions) {
	for hash, line := range d.bad.Drain() {
		if _, known := d.deadLetters(o)[string(hash)]; !known {
			o.Changed(line)
		}
	}
}

// breaksView reports whether a line is a dead letter already although it can be read.
func (d *Differ) breaksView(o DiffOptions, line []byte) bool {
	return len(o.Dead) > 0 && d.deadLetters(o)[fingerprint(line[:len(line)-1])] == wholeRow
}

// deadLetters maps the fingerprint of each to its column.
func (d *Differ) deadLetters(o DiffOptions) map[string]string {
	if d.dead == nil {
		d.dead = map[string]string{}
		for letter := range lettersIn(d.work, o.Dead) {
			d.dead[letterText(letter, "fingerprint")] = letterText(letter, "column_name")
		}
	}
	return d.dead
}

// Close frees the memory and files of the sorts.
func (d *Differ) Close() {
	d.sorter.Discard()
	d.bad.Discard()
}

// sentKey lists the columns of the key that the source sends.
func (d *Differ) sentKey() []*model.Column {
	return slices.DeleteFunc(d.table.KeyColumns(), func(c *model.Column) bool { return !d.table.IsSent(c) })
}

// GoneHeader names the fields of the lines that Gone gets. Those have stored values, so a column with a rule is under its own name.
func (d *Differ) GoneHeader() []byte {
	var names []string
	for _, c := range d.sentKey() {
		names = append(names, storedField(c, c.Field()).Name)
	}
	return format.CopyLine(names)
}

func (d *Differ) keyLine(fields tuple.Fields) []byte {
	var texts []string
	for _, c := range d.sentKey() {
		texts = append(texts, string(value.AppendText(nil, c.Type, fields[c.Slot])))
	}
	return format.CopyLine(texts)
}
