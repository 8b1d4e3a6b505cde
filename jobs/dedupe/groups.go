package dedupe

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"iter"
	"slices"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/extsort"
	"dossier/storage/table"
)

// A file with replace_by stands for all the rows of some groups, such as the covers of the policies that it has.
// History has a row for each such group, so the state does not grow with them. Here those rows become removals of keys:
//
//  1. The groups are sorted by their values, with the latest delivery first.
//  2. If the task has several deliveries, its incoming rows are sorted in among them. Each meets the next delivery that replaces its group.
//  3. A group's stored rows are found in an index. They meet its earliest delivery.
//  4. Each meeting is a removal. The resolver applies it before that delivery's own rows, if the key's row is then still in the group.
//
// For example, with replace_by: [policy], and the cover P1/fire stored:
//
//	delivery  group  rows      removals
//	7         P1     P1/flood  P1/fire
//	8         P1     none      P1/flood
//
// Each row leads to one removal at most, so a replay costs by its rows however often a group has come.

// removal says that a delivery has replaced a group which the key may be in.
type removal struct {
	key      []byte
	delivery uint64
	slots    []int
	values   []byte
}

// grouping is one choice of columns by which rows were replaced.
type grouping struct {
	// note is the table.Group as history has it. The first set of the slots are the sender's own.
	note  []byte
	slots []int
	set   int
	// stored finds a group's stored rows, in that index of those runs.
	stored *table.Rows
	index  model.Index
	runs   catalog.Current
}

// groupJoin takes those steps. Its sorter's keys are the grouping's number, the values, the delivery with its bits flipped, and isGroup or isRow.
type groupJoin struct {
	work      *table.Workspace
	table     *model.Table
	task      *catalog.DedupeTask
	groupings []*grouping
	meetings  *extsort.Sorter
	removals  *extsort.Sorter
	key, tail []byte

	// covered counts the stored rows in the groups of the counted delivery. sender is that delivery's grouping, and senderValues what its sender sets.
	covered      int64
	sender       *grouping
	senderValues []byte
	// split counts the groups that several files of the counted delivery name.
	split int64
}

// groupCounts is what the guards need to know; see catalog.Result.
type groupCounts struct{ sendersRows, split int64 }

// At one delivery a row sorts before the group, so that it meets only later ones.
const (
	isRow byte = iota
	isGroup
	meetingTail = 8 + 1
)

// findRemovals gives a task's removals by key and then by delivery.
func findRemovals(w *table.Workspace, t *model.Table, task *catalog.DedupeTask, rows, groups []catalog.File) (iter.Seq[*removal], groupCounts) {
	spansDeliveries := task.Replay || len(task.Count) > 1
	if len(groups) == 0 || (len(task.Stored) == 0 && !spansDeliveries && areOfOneFile(w, t, groups)) {
		return func(func(*removal) bool) {}, groupCounts{}
	}
	j := &groupJoin{work: w, table: t, task: task, meetings: w.NewSorter(), removals: w.NewSorter()}
	j.addGroups(groups)
	if spansDeliveries {
		for row := range unsortedRows(w, t, task, rows) {
			for number := 0; number < len(j.groupings) && !row.isReverted; number++ {
				j.addMeeting(number, row.fields, row.delivery, isRow, row.key)
			}
		}
	}
	j.meet()
	for _, g := range j.groupings {
		g.stored.Close()
	}
	// Every task sees all groups, so only the first counts.
	if task.Range.From != nil {
		return j.sortedRemovals, groupCounts{}
	}
	return j.sortedRemovals, groupCounts{j.countSendersRows(), j.split}
}

// appendOrigin appends what tells a group's file from the others of its delivery: its part, and the lines of the part before it.
func appendOrigin(dst []byte, t *model.Table, group tuple.Fields) []byte {
	return group[len(t.Stored)+table.FileIndex : len(t.Stored)+table.Line+1].Append(dst)
}

func areOfOneFile(w *table.Workspace, t *model.Table, groups []catalog.File) bool {
	var fields tuple.Fields
	var first, origin []byte
	for row := range (table.History{Work: w, Table: t}).All(groups) {
		fields = fields.Split(row)
		origin = appendOrigin(origin[:0], t, fields)
		if first == nil {
			first = bytes.Clone(origin)
		} else if !bytes.Equal(origin, first) {
			return false
		}
	}
	return true
}

func (j *groupJoin) addGroups(files []catalog.File) {
	seeks, _ := catalog.Totals(files)
	var fields tuple.Fields
	for row := range (table.History{Work: j.work, Table: j.table}).All(files) {
		fields = fields.Split(row)
		system := fields[len(j.table.Stored):]
		delivery := uint64(system[table.Delivery].Int())
		if isAmong(j.task.Reverted, delivery) {
			continue
		}
		number := slices.IndexFunc(j.groupings, func(g *grouping) bool { return bytes.Equal(g.note, system[table.Absent]) })
		if number < 0 {
			number = len(j.groupings)
			j.groupings = append(j.groupings, j.newGrouping(system[table.Absent], seeks))
		}
		if g := j.groupings[number]; j.sender == nil && slices.Contains(j.task.Count, delivery) {
			j.sender, j.senderValues = g, fields.Pick(nil, g.slots[:g.set])
		}
		j.tail = appendOrigin(j.tail[:0], j.table, fields)
		j.addMeeting(number, fields, delivery, isGroup, j.tail)
	}
}

// slotsOf reads a table.Group from history. It also says how many of the slots, from the first, are those that the sender sets.
func slotsOf(t *model.Table, note tuple.Field) (slots []int, set int) {
	var ids table.Group
	_ = json.Unmarshal(note.Text(), &ids) // convert wrote it, and the page has a checksum
	for _, id := range slices.Concat(ids.Set, ids.Named) {
		slots = append(slots, slices.IndexFunc(t.Stored, func(c *model.Column) bool { return c.ID == id }))
	}
	return slots, len(ids.Set)
}

func (j *groupJoin) newGrouping(note tuple.Field, seeks int64) *grouping {
	g := &grouping{note: bytes.Clone(note)}
	g.slots, g.set = slotsOf(j.table, note)
	// Only a replay has groups of earlier models, which may have no index now. It does not need their stored rows.
	if at := slices.IndexFunc(j.table.Groups, func(index model.Index) bool { return slices.Equal(index.Slots, g.slots) }); at >= 0 {
		g.index, g.runs.Indexes = j.table.Groups[at], j.task.ByGroup
	}
	if g.index.ID == model.KeyIndex {
		g.runs.Indexes = map[string]catalog.Runs{model.KeyIndex: j.task.Stored}
	}
	g.stored = j.work.NewRows(j.table, g.runs, g.index, seeks, nil)
	return g
}

// addMeeting takes a row's key, or a group's origin.
func (j *groupJoin) addMeeting(grouping int, fields tuple.Fields, delivery uint64, kind byte, value []byte) {
	j.key = fields.Pick(binary.BigEndian.AppendUint16(j.key[:0], uint16(grouping)), j.groupings[grouping].slots)
	j.key = append(binary.BigEndian.AppendUint64(j.key, ^delivery), kind)
	j.meetings.Add(j.key, value)
}

func (j *groupJoin) meet() {
	// group is the grouping's number and the values. next is the earliest delivery so far that has replaced it.
	var group, origin []byte
	var next uint64
	counted, isSplit := false, false
	for key, value := range j.meetings.Drain() {
		own, tail := key[:len(key)-meetingTail], key[len(key)-meetingTail:]
		if !bytes.Equal(own, group) {
			j.meetStored(group, next, counted)
			group, next, counted, isSplit = append(group[:0], own...), 0, false, false
		}
		if tail[meetingTail-1] == isRow {
			if next != 0 {
				j.addRemoval(value, next, group)
			}
			continue
		}
		delivery := ^binary.BigEndian.Uint64(tail)
		isCounted := slices.Contains(j.task.Count, delivery)
		if isCounted && !isSplit && delivery == next && !bytes.Equal(value, origin) {
			isSplit = true
			j.split++
		}
		next, origin, counted = delivery, append(origin[:0], value...), counted || isCounted
	}
	j.meetStored(group, next, counted)
}

// meetStored only counts in a replay, which starts without stored rows.
func (j *groupJoin) meetStored(group []byte, earliest uint64, counted bool) {
	if !counted {
		return
	}
	stored := j.groupings[binary.BigEndian.Uint16(group)].stored
	for range stored.With(group[2:]) {
		j.covered++
		if !j.task.Replay && j.task.Range.Contains(stored.Key()) {
			j.addRemoval(stored.Key(), earliest, group)
		}
	}
}

func (j *groupJoin) addRemoval(key []byte, delivery uint64, group []byte) {
	j.tail = binary.BigEndian.AppendUint64(append(j.tail[:0], key...), delivery)
	j.removals.Add(j.tail, group)
}

func (j *groupJoin) sortedRemovals(yield func(*removal) bool) {
	r := &removal{}
	for key, group := range j.removals.Drain() {
		r.key, r.delivery = key[:len(key)-8], binary.BigEndian.Uint64(key[len(key)-8:])
		r.slots, r.values = j.groupings[binary.BigEndian.Uint16(group)].slots, group[2:]
		if !yield(r) {
			return
		}
	}
}

// countSendersRows counts just far enough to tell whether most of them could go.
func (j *groupJoin) countSendersRows() (rows int64) {
	if j.covered == 0 {
		return 0
	}
	stored := j.work.NewRows(j.table, j.sender.runs, j.sender.index, 1, nil)
	defer stored.Close()
	for range stored.With(j.senderValues) {
		rows++
		if rows > 2*j.covered {
			break
		}
	}
	return rows
}
