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

	// fields lists, by slot, the fields that fill a column. Only JSON has
	// several: one name may come in different letter cases on different lines.
	fields     [][]int
	undeclared []undeclaredField // in the header's order

	absent []byte // the IDs of the columns that the header lacks, as JSON

	// These last between updates, so that a new name costs the same however many came before it.
	byName map[string][]int
	taken  map[string]bool // the names of the undeclared fields
	found  [][]int         // for each of the table's columns, the fields of its best candidate

	inRecord []undeclaredField // the buffer of undeclaredIn
}

type undeclaredField struct {
	index  int
	name   string
	quoted []byte
}

// update binds the names that the header has gained. It runs before every record, since a JSON file's header grows as it is read.
func (b *binding) update() *catalog.Problem {
	names := b.header.Names
	if len(names) == b.bound || len(names) == 0 {
		return nil
	}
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
	var absent []int
	var missing []string
	for i, c := range b.table.Columns {
		fields := b.find(b.candidates[i])
		if b.found[i] != nil && b.found[i][0] != fields[0] {
			// A better candidate has come, which leaves an earlier field undeclared.
			b.bound = -1
			return b.update()
		}
		b.found[i] = fields
		declare(fields)
		_, constant := b.constants[c]
		_, fallback := b.fallbacks[c]
		switch {
		case c.Drop:
			continue
		case constant || (fallback && len(fields) == 0):
			fields = nil
		case b.header.Grows:
		case len(fields) > 1:
			return &catalog.Problem{Line: b.header.Line, Column: c.Name, Reason: fmt.Sprintf(
				"the header has this name twice, as fields %d and %d; rename one, or pick one with `from: %d`", fields[0]+1, fields[1]+1, fields[0]+1)}
		case len(fields) == 0 && (c.Optional || b.lenient):
			absent = append(absent, c.ID)
		case len(fields) == 0:
			missing = append(missing, b.candidates[i][0].String())
		}
		b.fields[c.Slot] = fields
	}
	if len(missing) > 0 {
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
	if len(b.named) == 0 && strings.Contains(b.pattern, "{") && !b.corrections {
		return &catalog.Problem{Line: b.header.Line, Reason: fmt.Sprintf(
			"the header lacks %s, and the file's name is not like %s; rename it, or add what is missing", missing, b.pattern)}
	}
	return &catalog.Problem{Line: b.header.Line, Reason: fmt.Sprintf(
		"the header lacks %s, which table %s declares; add what is missing, give its name in the file with `from`, or mark it `optional`",
		missing, b.table.Name)}
}

// unmatched refuses a JSON file none of whose fields is declared. JSON has no header, so that shows only at its end.
func (b *binding) unmatched() *catalog.Problem {
	if !b.header.Grows || len(b.undeclared) == 0 || len(b.undeclared) < len(b.header.Names) {
		return nil
	}
	return &catalog.Problem{Reason: fmt.Sprintf(
		"no object has a field that table %s declares; if the rows are an array inside another object, send that array alone", b.table.Name)}
}

// find returns the header's fields for the first candidate that it has.
func (b *binding) find(candidates []model.Field) []int {
	for _, field := range candidates {
		if field.Position > 0 && field.Position <= len(b.header.Names) && !b.header.Grows {
			return []int{field.Position - 1}
		}
		if fields := b.byName[model.Fold(field.Name)]; field.Name != "" && fields != nil {
			return fields
		}
	}
	return nil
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

func (b *binding) undeclaredNames() []string {
	var names []string
	for _, field := range b.undeclared {
		// A spare delimiter at the end of a header is not worth reporting.
		if b.header.Names[field.index] != "" || field.index < b.bound-1 {
			names = append(names, field.name)
		}
	}
	return slices.Clip(names[:min(len(names), catalog.MostUndeclared)])
}
