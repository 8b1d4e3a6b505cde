package convert

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/ingest/unwrap"
	"dossier/model"
	"dossier/model/tuple"
)

// A sender may have several layouts for a table. If the file's name does not tell them apart, its first records are tried in each:
//
//  1. A layout is out if the header lacks its columns, or if it makes clearly more bad rows than another.
//  2. Of those that are left, one is out if it leaves more of the header's fields undeclared.
//  3. If several are left, they are tried again on the whole file, which may show only later how they differ.
//  4. The winner must give every column that any other gives, and may give more. Otherwise the file is refused, since it reads two ways.
//
// The trial uses the model that first read the file, so a file that is read again gets the same layout.

const trialRecords = 200

// trial is the start of a file in one layout.
type trial struct {
	layout model.Mapping
	// unfit says that the file cannot be read so at all, and bound counts the columns that it has fields for.
	unfit                 bool
	bound                 int
	rows, bad, undeclared int
	// digests has, by slot, a hash of all the values and their places. It is 0 for a column without any.
	digests []uint64
}

// chooseLayout takes a table of the job's model, and leaves the file at its start.
func (j Job) chooseLayout(t *model.Table, input catalog.Input, m *unwrap.Member) (model.Mapping, error) {
	layouts := j.Model.MappingsFor(input.Sender, t, m.Name)
	if len(layouts) == 1 {
		return layouts[0], nil
	}
	if _, _, err := m.File(); err != nil {
		return layouts[0], err
	}
	trials, err := j.narrow(layouts, trialRecords, input, m)
	if len(trials) > 1 {
		layouts = nil
		for _, tried := range trials {
			layouts = append(layouts, tried.layout)
		}
		trials, err = j.narrow(layouts, math.MaxInt, input, m)
	}
	if err != nil {
		return layouts[0], err
	}
	for _, candidate := range trials {
		if !slices.ContainsFunc(trials, func(other *trial) bool { return !candidate.covers(other) }) {
			return candidate.layout, nil
		}
	}
	return layouts[0], &catalog.Problem{Table: t.ID, Reason: fmt.Sprintf(
		"the file fits layouts %d and %d of table %s, which read it differently; give each a `files` pattern of its own, and name the file so",
		trials[0].layout.Number+1, trials[1].layout.Number+1, t.Name)}
}

// narrow is steps 1 and 2, on so many records. If none fits it gives the nearest, whose fault is then reported when the file is read.
func (j Job) narrow(layouts []model.Mapping, records int, input catalog.Input, m *unwrap.Member) (trials []*trial, _ error) {
	for _, layout := range layouts {
		tried, err := j.try(layout, records, input, m)
		if err != nil {
			return nil, err
		}
		trials = append(trials, tried)
		m.Rewind()
	}
	nearest := slices.MaxFunc(trials, func(a, b *trial) int { return a.bound - b.bound })
	trials = slices.DeleteFunc(trials, func(t *trial) bool { return t.unfit })
	if len(trials) == 0 {
		return []*trial{nearest}, nil
	}
	fewest := slices.MinFunc(trials, func(a, b *trial) int { return a.badShare() - b.badShare() }).badShare()
	trials = slices.DeleteFunc(trials, func(t *trial) bool { return t.badShare() > fewest+10 })
	least := slices.MinFunc(trials, func(a, b *trial) int { return a.undeclared - b.undeclared }).undeclared
	return slices.DeleteFunc(trials, func(t *trial) bool { return t.undeclared > least }), nil
}

func (j Job) try(layout model.Mapping, records int, input catalog.Input, m *unwrap.Member) (*trial, error) {
	t := &trial{layout: layout, digests: make([]uint64, len(layout.Table.Stored))}
	input.ReadUnder, input.Shared = 0, true
	how := j.readingOf(layout.Table, input, layout, m.Name, false)
	options := how.options(j.Limits)
	options.Records.SkipOthers = true
	file, err := format.OpenShared(m, []format.Options{options})
	if err == nil {
		err = t.read(&reader{file: file, rows: j.newRowBuilder(how, file.Header(0), input)}, records)
	}
	if errors.As(err, new(*catalog.Problem)) {
		t.unfit, err = t.rows == 0, nil
	}
	return t, err
}

func (t *trial) read(r *reader, records int) error {
	first := r.rows.bindings[0]
	defer func() {
		for _, fields := range first.fields {
			t.bound += min(1, len(fields))
		}
		if first.header.Line > 0 && first.first.Repeat == 0 {
			t.undeclared = len(first.undeclared)
		}
	}()
	for range records {
		_, cells, line, err := r.file.Next()
		if problem := r.rows.bind(); problem != nil {
			return problem
		}
		if errors.As(err, new(*format.BadRecord)) {
			t.add(nil)
			continue
		} else if err != nil {
			return ignoreEOF(err)
		}
		for problem := range r.eachRow(cells, line) {
			if problem == nil {
				_, _, problem = r.rows.build(cells, line, line)
			}
			if problem != nil {
				t.add(nil)
			} else {
				t.add(r.rows.fields[:len(t.digests)])
			}
		}
	}
	return nil
}

// add takes nil for a bad row.
func (t *trial) add(row tuple.Fields) {
	t.rows++
	if row == nil {
		t.bad++
	}
	for slot, field := range row {
		if !field.IsNull() {
			t.digests[slot] += xxhash.Sum64(field) * uint64(2*t.rows+1)
		}
	}
}

// badShare is in percent.
func (t *trial) badShare() int { return 100 * t.bad / max(1, t.rows) }

// covers reports whether it has each column that the other has values in, with the same ones.
func (t *trial) covers(other *trial) bool {
	for slot, digest := range other.digests {
		if digest != 0 && digest != t.digests[slot] {
			return false
		}
	}
	return true
}
