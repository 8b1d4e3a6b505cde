package convert

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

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
//  3. The winner must give every value that any other gives, and may give more. Otherwise the file is refused, since it reads two ways.
//
// The trial uses the model that first read the file, so a file that is read again gets the same layout.

const trialRecords = 200

// trial is the start of a file in one layout.
type trial struct {
	layout model.Mapping
	// unfit says that the file cannot be read so at all, and bound counts the columns that it has fields for.
	unfit           bool
	bound           int
	rows            []tuple.Fields // nil for a bad one
	bad, undeclared int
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
	var trials []*trial
	for _, layout := range layouts {
		tried, err := j.try(layout, input, m)
		if err != nil {
			return layout, err
		}
		trials = append(trials, tried)
		m.Rewind()
	}
	// If none fits, the nearest one's fault is reported when the file is read.
	nearest := slices.MaxFunc(trials, func(a, b *trial) int { return a.bound - b.bound })
	trials = slices.DeleteFunc(trials, func(t *trial) bool { return t.unfit })
	if len(trials) == 0 {
		return nearest.layout, nil
	}
	fewest := slices.MinFunc(trials, func(a, b *trial) int { return a.badShare() - b.badShare() }).badShare()
	trials = slices.DeleteFunc(trials, func(t *trial) bool { return t.badShare() > fewest+10 })
	least := slices.MinFunc(trials, func(a, b *trial) int { return a.undeclared - b.undeclared }).undeclared
	trials = slices.DeleteFunc(trials, func(t *trial) bool { return t.undeclared > least })
	for _, candidate := range trials {
		if !slices.ContainsFunc(trials, func(other *trial) bool { return !candidate.covers(other) }) {
			return candidate.layout, nil
		}
	}
	return layouts[0], &catalog.Problem{Table: t.ID, Reason: fmt.Sprintf(
		"the file fits layouts %d and %d of table %s, which read it differently; give each a `files` pattern of its own, and name the file so",
		trials[0].layout.Number+1, trials[1].layout.Number+1, t.Name)}
}

func (j Job) try(layout model.Mapping, input catalog.Input, m *unwrap.Member) (*trial, error) {
	t := &trial{layout: layout}
	input.ReadUnder, input.Shared = 0, true
	how := j.readingOf(layout.Table, input, layout, m.Name, false)
	options := how.options(j.Limits)
	options.Records.SkipOthers = true
	file, err := format.OpenShared(m, []format.Options{options})
	if err == nil {
		err = t.read(&reader{file: file, rows: j.newRowBuilder(how, file.Header(0), input)})
	}
	if errors.As(err, new(*catalog.Problem)) {
		t.unfit, err = len(t.rows) == 0, nil
	}
	return t, err
}

func (t *trial) read(r *reader) error {
	first := r.rows.bindings[0]
	defer func() {
		for _, fields := range first.fields {
			t.bound += min(1, len(fields))
		}
		if first.header.Line > 0 && first.first.Repeat == 0 {
			t.undeclared = len(first.undeclared)
		}
	}()
	for range trialRecords {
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
				t.add(tuple.Fields(nil).Split(bytes.Clone(r.rows.declared)))
			}
		}
	}
	return nil
}

func (t *trial) add(row tuple.Fields) {
	t.rows = append(t.rows, row)
	if row == nil {
		t.bad++
	}
}

// badShare is in percent.
func (t *trial) badShare() int { return 100 * t.bad / max(1, len(t.rows)) }

// covers reports whether it has each value of the other's, in the same place.
func (t *trial) covers(other *trial) bool {
	for i, row := range other.rows {
		for slot, field := range row {
			if !field.IsNull() && (i >= len(t.rows) || t.rows[i] == nil || !bytes.Equal(field, t.rows[i][slot])) {
				return false
			}
		}
	}
	return true
}
