package convert

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/ingest/quarantine"
	"dossier/model"
	"dossier/model/value"
)

// binding matches a file's fields to a table's columns.
type binding struct {
	reading
	header *format.Header
	bound  int // how many of the header's names it covers; -1 before the first update
	// problem says why it cannot cover them.
	problem *catalog.Problem

	// fields lists, by slot, the fields that fill a column. Only JSON has
	// several: one name may come in different letter cases on different lines.
	fields [][]int
	// fillers says, by slot, what else it takes to get a column's value.
	fillers []filler
	// number counts the rows that a record repeats from 1, and numbered lists the columns whose fields have that in their names.
	number     int
	numbered   []*model.Column
	undeclared []undeclaredField // in the header's order

	absent []byte // the IDs of the columns that the header lacks, as JSON

	// These last between updates, so that a new name costs the same however many came before it.
	byName map[string][]int
	taken  map[string]bool // the names of the undeclared fields
	found  [][]int         // for each of the table's columns, the fields of its best candidate

	inRecord []undeclaredField // the buffer of undeclaredIn
}

// filler is a column's constant, or the path to its value inside a field; and its rule.
type filler struct {
	constant format.Cell
	below    []string
	rule     *rule
}

// newBinding takes the number of one of a record's rows.
func newBinding(how reading, header *format.Header, number int) *binding {
	b := &binding{reading: how, header: header, bound: -1, number: number}
	b.fields, b.fillers = make([][]int, len(how.table.Stored)), make([]filler, len(how.table.Stored))
	if how.first.Repeat > 0 {
		b.reading = how.numbered(number)
	}
	for i, c := range how.table.Columns {
		if how.first.Repeat > 0 && !c.Drop && strings.Contains(how.candidates[i][0].Name, model.Counter) {
			b.numbered = append(b.numbered, c)
		}
		b.setFiller(c, b.candidates[i][0], false)
	}
	return b
}

// setFiller takes the candidate that fills a column, and whether the file has it. It reports whether the column needs no field.
func (b *binding) setFiller(c *model.Column, field model.Field, inFile bool) (isConstant bool) {
	if c.Drop {
		return false
	}
	f := &b.fillers[c.Slot]
	text, isConstant := b.constants[c]
	if !isConstant && !inFile && !field.IsConstant() {
		text, isConstant = b.fallbacks[c]
	}
	switch {
	case isConstant || (!inFile && !field.IsConstant()):
		f.rule = nil
	case f.rule == nil || f.rule.Rule != field.Rule:
		f.rule = newRule(field.Rule)
	}
	if !isConstant && field.IsConstant() {
		text, isConstant = *field.Rule.Value, true
	}
	f.constant = format.Cell{Text: []byte(text), Exact: true}
	return isConstant
}

type undeclaredField struct {
	index  int
	name   string
	quoted []byte
}

// update binds the names that the header has gained. It runs before every record, since a JSON file's header grows as it is read.
func (b *binding) update() *catalog.Problem {
	if len(b.header.Names) != b.bound && len(b.header.Names) > 0 {
		b.problem = b.bindNames()
	}
	return b.problem
}

func (b *binding) bindNames() *catalog.Problem {
	names := b.header.Names
	known := max(b.bound, 0)
	if known == 0 {
		b.byName, b.taken = map[string][]int{}, map[string]bool{}
		b.found = make([][]int, len(b.table.Columns))
		b.undeclared = nil
	}
	b.bound = len(names)
	b.fields = make([][]int, len(b.table.Stored))
	for i := known; i < len(names); i++ {
		b.byName[model.Fold(names[i])] = append(b.byName[model.Fold(names[i])], i)
	}
	declared := make([]bool, len(names)-known) // of the new fields
	declare := func(fields []int) {
		firstNew, _ := slices.BinarySearch(fields, known)
		for _, field := range fields[firstNew:] {
			declared[field-known] = true
		}
	}
	if b.corrections {
		for _, name := range quarantine.NoteColumns {
			declare(b.byName[name])
		}
	}
	for _, name := range b.first.ChosenBy() {
		declare(b.byName[model.Fold(name)])
	}
	var absent []int
	var missing []string
	for i, c := range b.table.Columns {
		field, fields, below := b.find(b.candidates[i])
		if b.found[i] != nil && (fields == nil || b.found[i][0] != fields[0]) {
			// A better candidate has come, which leaves an earlier field undeclared.
			b.bound = -1
			return b.bindNames()
		}
		b.found[i] = fields
		declare(fields)
		switch isConstant := b.setFiller(c, field, fields != nil); {
		case c.Drop:
			continue
		case isConstant:
			fields = nil
		case b.header.Grows:
		case len(fields) > 1:
			return &catalog.Problem{Line: b.header.Line, Column: c.Name, Reason: fmt.Sprintf(
				"the header has this name twice, as fields %d and %d; rename one, or pick one with `from: %d`", fields[0]+1, fields[1]+1, fields[0]+1)}
		case len(fields) == 0 && (c.Optional || b.lenient):
			absent = append(absent, c.ID)
		case len(fields) == 0:
			missing = append(missing, field.Source())
		}
		b.fields[c.Slot], b.fillers[c.Slot].below = fields, below
	}
	// A file may have fewer groups of numbered fields than the model allows for.
	hasField := func(c *model.Column) bool { return b.fields[c.Slot] != nil }
	if len(missing) > 0 && (b.number == 1 || (b.number <= b.first.Repeat && slices.ContainsFunc(b.numbered, hasField))) {
		return b.lacks(strings.Join(missing, ", "))
	}
	if absent != nil {
		b.absent, _ = json.Marshal(absent)
	}
	b.nameUndeclared(known, declared)
	return nil
}

// lacks explains missing columns. If the file's name should have given some values and gave none, the name may be the fault.
func (b *binding) lacks(missing string) *catalog.Problem {
	if len(b.named) == 0 && strings.Contains(b.first.Files, "{") && !b.corrections {
		return &catalog.Problem{Line: b.header.Line, Reason: fmt.Sprintf(
			"the header lacks %s, and the file's name is not like %s; rename it, or add what is missing", missing, b.first.Files)}
	}
	return &catalog.Problem{Line: b.header.Line, Reason: fmt.Sprintf(
		"the header lacks %s, which table %s declares; add what is missing, give its name in the file with `from`, or mark it `optional`",
		missing, b.table.Name)}
}

// unmatched refuses a JSON or XML file none of whose fields is declared, or that never has a column of the key. With no header, that shows only at its end.
func (b *binding) unmatched() *catalog.Problem {
	if !b.header.Grows || len(b.header.Names) == 0 {
		return nil
	}
	if len(b.undeclared) == len(b.header.Names) && b.first.Each == "" {
		return &catalog.Problem{Reason: fmt.Sprintf("no object has a field that table %s declares; "+
			"if the rows are an array inside another object, give the table `each` with its path, or send that array alone", b.table.Name)}
	}
	for i, c := range b.table.Columns {
		if b.first.Each != "" && slices.Contains(b.table.KeySlots, c.Slot) && !c.Drop && b.isLacked(c) && !slices.Contains(b.numbered, c) {
			return &catalog.Problem{Column: c.Name, Reason: fmt.Sprintf(
				"no %s has %s, which is in the key of table %s; correct the column's `from`, in which ../ goes to the enclosing element",
				b.first.Each, b.candidates[i][0].Source(), b.table.Name)}
		}
	}
	return nil
}

// pathTo says where a column's value lies in the record in hand, as far as its line and name do not.
func (b *binding) pathTo(column string) string {
	if b.header.Path != nil {
		return b.header.Path()
	}
	var steps []string
	if b.format.Sheet != "" {
		steps = append(steps, "sheet "+b.header.Sheet)
	}
	at := slices.IndexFunc(b.table.Columns, func(c *model.Column) bool { return c.Name == column })
	if at >= 0 && !b.corrections && (b.first.Repeat > 0 || b.first.HasOwnField(b.table.Columns[at])) {
		if field := b.candidates[at][0].Source(); field != "" && !model.SameName(field, column) {
			steps = append(steps, "field "+field)
		}
	}
	return strings.Join(steps, ", ")
}

// varies reports whether a column differs among the rows of one record.
func (b *binding) varies(slot int) bool {
	return slices.Contains(b.numbered, b.table.Stored[slot]) || (b.fillers[slot].rule != nil && b.fillers[slot].rule.Value != nil)
}

// declares reports whether it reads the header's field of that name, or chooses records by it.
func (b *binding) declares(name string) bool {
	fields := b.byName[model.Fold(name)]
	return fields != nil && !slices.ContainsFunc(b.undeclared, func(field undeclaredField) bool { return field.index == fields[0] })
}

// isLacked reports whether the file has had neither a field nor a constant for a column.
func (b *binding) isLacked(c *model.Column) bool {
	return len(b.fields[c.Slot]) == 0 && len(b.fillers[c.Slot].constant.Text) == 0
}

// find returns the first candidate that the header has, or else the best, with its fields and the path below them.
func (b *binding) find(candidates []model.Field) (_ model.Field, fields []int, below []string) {
	for _, field := range candidates {
		if field.IsConstant() {
			return field, nil, nil
		}
		if field.Position > 0 && field.Position <= len(b.header.Names) && !b.header.Grows {
			return field, []int{field.Position - 1}, nil
		}
		if fields := b.byName[model.Fold(field.Name)]; field.Name != "" && fields != nil {
			return field, fields, nil
		}
		// A tree has been read by its paths already, and a table that people write has nothing inside its fields.
		if top, path, isPath := strings.Cut(field.Name, "."); isPath && b.header.Path == nil && !b.header.Typed && b.byName[model.Fold(top)] != nil {
			return field, b.byName[model.Fold(top)], strings.Split(path, ".")
		}
	}
	return candidates[0], nil, nil
}

// nameUndeclared gives each new leftover field a name of its own, even one that has none or shares one.
func (b *binding) nameUndeclared(known int, declared []bool) {
	for i := known; i < len(b.header.Names); i++ {
		if declared[i-known] {
			continue
		}
		name := b.header.Names[i]
		for name == "" || b.taken[name] {
			name = strings.TrimSpace(fmt.Sprintf("%s (field %d)", name, i+1))
		}
		b.taken[name] = true
		b.undeclared = append(b.undeclared, undeclaredField{i, name, value.AppendString(nil, name)})
	}
}

// undeclaredIn lists the undeclared fields that may have a value in the record. The list lasts until the next call.
func (b *binding) undeclaredIn(cells []format.Cell) []undeclaredField {
	search := func(index int) (int, bool) {
		return slices.BinarySearchFunc(b.undeclared, index, func(f undeclaredField, index int) int { return f.index - index })
	}
	if b.header.Filled == nil || cells == nil || b.undeclared == nil {
		end, _ := search(len(cells))
		return b.undeclared[:end]
	}
	b.inRecord = b.inRecord[:0]
	for _, index := range b.header.Filled {
		if at, found := search(index); found {
			b.inRecord = append(b.inRecord, b.undeclared[at])
		}
	}
	return b.inRecord
}

// filledAmong narrows a column's fields to those that the record in hand fills.
// A JSON file may spell one name in thousands of ways, and each record must not cost that much.
func (b *binding) filledAmong(fields []int) (filled []int) {
	if b.header.Filled == nil || len(fields) <= len(b.header.Filled) {
		return fields
	}
	for _, field := range b.header.Filled {
		if _, found := slices.BinarySearch(fields, field); found {
			filled = append(filled, field)
		}
	}
	return filled
}

// undeclaredNames lists the fields that neither it nor any of the others declares.
func (b *binding) undeclaredNames(others []*binding) []string {
	isAnothers := func(field undeclaredField) bool {
		return slices.ContainsFunc(others, func(other *binding) bool {
			if other.header != b.header {
				return other.format.Fields != nil && other.declares(field.name)
			}
			_, isUndeclared := slices.BinarySearchFunc(other.undeclared, field.index, func(f undeclaredField, index int) int { return f.index - index })
			return !isUndeclared
		})
	}
	var names []string
	for _, field := range b.undeclared {
		// A spare delimiter at the end of a header is not worth reporting.
		if (b.header.Names[field.index] != "" || field.index < b.bound-1) && !isAnothers(field) {
			names = append(names, field.name)
		}
		if len(names) == catalog.MostUndeclared {
			break
		}
	}
	return names
}
