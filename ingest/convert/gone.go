package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/erased"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/storage/table"
)

// Where an original has gone, history is the truth. A table that is derived again takes that file's rows from the history that it has:
//
//   - A column keeps its values, also under a new name. Under a new type they are read again from their text.
//   - A new column is read from the row's undeclared values, as those were sent. If it is not among them, the row lacks it.
//   - The values of a column that the model no longer declares become undeclared ones, unless it is dropped.

// Stored is a table as it is before it is derived again.
type Stored struct {
	// Table is its declaration in the last model that had it.
	Table   *model.Table
	History []catalog.File
	// Damage finds what is known to be wrong with a file, or returns nil.
	Damage func(name string) *catalog.Damage
}

// carrier copies rows from one layout of a table to another.
type carrier struct {
	*output
	old *model.Table
	// was has each column's predecessor, by slot, and ids the new ID of each that has one.
	was          []*model.Column
	ids          map[int]int
	typed, exact value.Parser
	judge        *erased.Judge
	expired      uint64
}

// carryOver adds to the output the rows and dead letters of the inputs, whose originals have gone.
func (j Job) carryOver(w *table.Workspace, o *output, task *catalog.ConvertTask, inputs map[catalog.Origin]catalog.Input) *catalog.Problem {
	all := slices.Collect(maps.Values(inputs))
	if j.Stored == nil || all[0].ReadUnder == 0 {
		return &catalog.Problem{File: all[0].Name, Reason: "the file has been removed, since " + all[0].Raw.Gone + "; send it again"}
	}
	stored := j.Stored(task.Table)
	files, problem := soundFiles(w, stored, stored.History, all)
	letters, lettersProblem := soundFiles(w, stored, task.Dead, all)
	if problem != nil || lettersProblem != nil {
		return cmp.Or(problem, lettersProblem)
	}
	c := j.newCarrier(o, stored.Table)
	o.spare = catalog.AnyName()
	var fields tuple.Fields
	for _, file := range files {
		for row := range (table.History{Work: w, Table: c.old}).All([]catalog.File{file}) {
			fields = fields.Split(row)
			input, isWanted := inputs[table.OriginOf(c.old, fields)]
			if !isWanted {
				continue
			}
			if problem := c.add(fields, file.Groups > 0); problem != nil {
				problem.File, problem.Table = fmt.Sprintf("%s of delivery %d", input.Name, input.Delivery), task.Table
				problem.Reason += "; its original has gone, so its rows are taken from history; keep the old declaration, or revert that delivery"
				return problem
			}
		}
	}
	for letter := range lettersIn(w, letters) {
		if _, isWanted := inputs[table.OriginOf(model.DeadLetters, letter)]; isWanted {
			o.dead.out.Add(table.AppendArrival(nil, model.DeadLetters, letter), letter.Append(nil))
		}
	}
	return nil
}

// soundFiles chooses the files that may have the inputs' rows. A damaged one is a problem, since nothing else has them, unless it has been given up.
func soundFiles(w *table.Workspace, stored Stored, listed []catalog.File, inputs []catalog.Input) (files []catalog.File, problem *catalog.Problem) {
	isUsable := func(file catalog.File) bool {
		if file.Last != 0 && !slices.ContainsFunc(inputs, func(in catalog.Input) bool { return file.First <= in.Delivery && in.Delivery <= file.Last }) {
			return false
		}
		damage := stored.Damage(file.Name)
		if damage != nil && !damage.GivenUp {
			problem = &catalog.Problem{Reason: file.Name + " may have the only copy of rows whose original has gone; " +
				"put it back from a copy and run `dossier scrub`, or do without those rows by `dossier scrub --give-up`"}
		}
		return damage == nil
	}
	unusable := func(file catalog.File) bool { return !isUsable(file) }
	files = slices.DeleteFunc(w.Expand(slices.DeleteFunc(slices.Clone(listed), unusable)), unusable)
	return files, problem
}

func (j Job) newCarrier(o *output, old *model.Table) *carrier {
	c := &carrier{
		output: o, old: old, ids: map[int]int{}, judge: j.Erased.Judge(j.Model, o.table.ID),
		typed: value.NewParser(o.table.Format, j.Limits.JSONDepth), exact: value.NewParser(model.Format{}, j.Limits.JSONDepth),
	}
	if j.Expired != nil {
		c.expired = j.Expired(o.table.ID)
	}
	c.exact.Exact, c.exact.DecimalMark = true, '.'
	for _, column := range o.table.Stored {
		was := old.Predecessor(column)
		if was != nil && was.Drop {
			was = nil
		}
		c.was = append(c.was, was)
		if was != nil {
			c.ids[was.ID], c.ids[-was.ID] = column.ID, -column.ID
		}
	}
	return c
}

func (c *carrier) add(row tuple.Fields, isGroup bool) *catalog.Problem {
	t, system := c.table, slices.Clone(row[len(c.old.Stored):])
	line := system[table.Line].Int()
	var fields tuple.Fields
	var lacked []int
	for slot, column := range t.Stored {
		field, isLacked, err := c.valueOf(column, c.was[slot], row)
		if err != nil {
			return &catalog.Problem{Line: line, Column: column.Name, ColumnID: column.ID, Reason: strings.Split(err.Error(), ";")[0]}
		}
		fields = append(fields, field)
		if isLacked {
			lacked = append(lacked, column.ID)
		}
	}
	if isGroup {
		var group table.Group
		_ = json.Unmarshal(system[table.Absent].Text(), &group) // convert wrote it, and the page has a checksum
		renumbered := table.Group{Set: c.renumber(group.Set), Named: c.renumber(group.Named)}
		if len(renumbered.Set)+len(renumbered.Named) < len(group.Set)+len(group.Named) {
			return &catalog.Problem{Reason: "the file has replaced rows by a column that the table no longer has"}
		}
		note, _ := json.Marshal(renumbered)
		system[table.Absent] = tuple.AppendText(nil, note)
		c.groups.Add(nil, append(fields, system...).Append(nil))
		return nil
	}
	system[table.Extra], system[table.Absent] = appendOptional(nil, c.extraOf(row)), appendOptional(nil, c.absentOf(row, lacked))
	fields = append(fields, system...)
	if c.judge.Takes(fields) {
		if t.HasPIIKey() {
			return nil
		}
		table.Blank(t, fields)
	}
	if len(t.KeySlots) > 0 && fields.Nulls(t.KeySlots) == len(t.KeySlots) {
		if table.IsDeleted(c.old, row) && c.expired >= table.OriginOf(c.old, row).Delivery {
			return nil // it has kept only its old key, and the rows that it has deleted have expired
		}
		return &catalog.Problem{Line: line, Column: strings.Join(t.Key, ", "), Reason: "the row's key is empty"}
	}
	c.empty = slices.DeleteFunc(c.empty, func(column *model.Column) bool { return !fields[column.Slot].IsNull() })
	c.out.Add(table.AppendKey(nil, t, fields), fields.Append(nil))
	return nil
}

func (c *carrier) undeclaredIn(row tuple.Fields) []byte {
	if extra := row[len(c.old.Stored)+table.Extra]; !extra.IsNull() {
		return extra.Text()
	}
	return []byte("{}")
}

func (c *carrier) valueOf(column, was *model.Column, row tuple.Fields) (field tuple.Field, isLacked bool, err error) {
	switch {
	case was != nil && (was.Type == column.Type || row[was.Slot].IsNull()):
		return row[was.Slot], false, nil
	case was != nil:
		field, err = c.exact.Append(nil, column.Type, value.AppendText(nil, was.Type, row[was.Slot]))
		return field, false, err
	}
	sent := value.Find(c.undeclaredIn(row), []string{column.Field().Name})
	// A source's whole record is kept, in the place of undeclared values.
	if state := c.old.Carrier(model.CarriesState); sent == nil && state != nil && !row[state.Slot].IsNull() {
		sent = value.Find(row[state.Slot].Text(), []string{column.Field().Name})
	}
	switch text := value.TextOf(sent); {
	case sent == nil:
		return tuple.Null, true, nil
	case len(text) == 0 || string(sent) == "null" || slices.Contains(column.NullIf, string(text)):
		return tuple.Null, false, nil
	case column.Field().Rule != nil:
		return nil, false, errors.New("cannot be read by a rule")
	case sent[0] != '"':
		field, err = c.exact.Append(nil, column.Type, text)
	default:
		field, err = c.typed.Append(nil, column.Type, text)
	}
	return field, false, err
}

// extraOf gives the row's undeclared values under the new model.
func (c *carrier) extraOf(row tuple.Fields) (extra []byte) {
	add := func(name string, text []byte) {
		if !slices.ContainsFunc(c.table.Columns, func(column *model.Column) bool {
			return model.SameName(column.Field().Name, name) || model.SameName(column.Name, name)
		}) {
			extra = append(append(value.AppendString(append(extra, "{,"[min(len(extra), 1)]), name), ':'), text...)
		}
	}
	for name, text := range value.Children(c.undeclaredIn(row)) {
		add(string(value.TextOf(name)), text)
	}
	for _, was := range c.old.Stored {
		if c.ids[was.ID] == 0 && was.Carries == "" && !row[was.Slot].IsNull() {
			add(cmp.Or(was.Field().Name, was.Name), value.AppendString(nil, value.AppendText(nil, was.Type, row[was.Slot])))
		}
	}
	if extra == nil {
		return nil
	}
	return append(extra, '}')
}

// absentOf gives the row's list of the columns that it lacks, or its note as a correction, with the new IDs.
func (c *carrier) absentOf(row tuple.Fields, lacked []int) (list []byte) {
	note, corrects := table.CorrectionOf(c.old, row)
	if absent := row[len(c.old.Stored)+table.Absent]; corrects {
		list = note.Absent
	} else if !absent.IsNull() {
		list = absent.Text()
	}
	var ids []int
	_ = json.Unmarshal(list, &ids) // no list is no IDs
	list = nil
	if ids := append(c.renumber(ids), lacked...); len(ids) > 0 {
		list, _ = json.Marshal(ids)
	}
	if corrects {
		list, _ = json.Marshal(table.Correction{Mends: note.Mends, Absent: list})
	}
	return list
}

func (c *carrier) renumber(old []int) (ids []int) {
	for _, id := range old {
		if c.ids[id] != 0 {
			ids = append(ids, c.ids[id])
		}
	}
	return ids
}
