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

// The catalog lists this many of a file's undeclared names. History keeps all their values.
const maxReportedNames = 100

// binding matches a file's fields to a table's columns.
type binding struct {
	reading
	header *format.Header
	bound  int // how many of the header's names it covers; -1 before the first update

	// fields lists, by slot, the fields that fill a column. Only JSON has
	// several: one name may come in different letter cases on different lines.
	fields     [][]int
	undeclared []undeclaredField
	// rowField is where a corrections file has the text of a row that could not be cut up, or -1.
	rowField int
	absent   []byte // the IDs of the columns that the header lacks, as JSON
}

type undeclaredField struct {
	index  int
	name   string
	quoted []byte
}

// update binds again if the header has grown.
func (b *binding) update() *catalog.Problem {
	names := b.header.Names
	if len(names) == b.bound || len(names) == 0 {
		return nil
	}
	b.bound, b.fields = len(names), make([][]int, len(b.table.Stored))
	byName := map[string][]int{}
	for i, name := range names {
		byName[model.Fold(name)] = append(byName[model.Fold(name)], i)
	}
	declared := make([]bool, len(names))
	if b.rowField = -1; b.corrections {
		for _, name := range quarantine.NoteColumns {
			for _, field := range byName[name] {
				if declared[field] = true; name == quarantine.RowColumn {
					b.rowField = field
				}
			}
		}
	}
	var absent []int
	var missing []string
	for i, c := range b.table.Columns {
		fields := b.find(b.sources[i], byName)
		for _, field := range fields {
			declared[field] = true
		}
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
		case len(fields) == 0 && (c.Optional || b.again):
			absent = append(absent, c.ID)
		case len(fields) == 0:
			missing = append(missing, b.sources[i][0].String())
		}
		b.fields[c.Slot] = fields
	}
	if len(missing) > 0 && len(b.named) == 0 && strings.Contains(b.pattern, "{") && !b.corrections {
		return &catalog.Problem{Line: b.header.Line, Reason: fmt.Sprintf("the header lacks %s, and the file's name is not like %s; rename it, or add what is missing",
			strings.Join(missing, ", "), b.pattern)}
	} else if len(missing) > 0 {
		return &catalog.Problem{Line: b.header.Line, Reason: fmt.Sprintf(
			"the header lacks %s, which table %s declares; add what is missing, give its name in the file with `from`, or mark it `optional`",
			strings.Join(missing, ", "), b.table.Name)}
	}
	if absent != nil {
		b.absent, _ = json.Marshal(absent)
	}
	b.nameUndeclared(declared)
	return nil
}

// unmatched finds JSON that has nothing for the table, which no header could give away.
func (b *binding) unmatched() *catalog.Problem {
	if !b.header.Grows || len(b.undeclared) == 0 || len(b.undeclared) < len(b.header.Names) {
		return nil
	}
	return &catalog.Problem{Reason: fmt.Sprintf("no object has a field that table %s declares; if the rows are an array inside another object, send that array alone", b.table.Name)}
}

func (b *binding) find(sources []model.Source, byName map[string][]int) []int {
	for _, source := range sources {
		if source.Position > 0 && source.Position <= len(b.header.Names) && !b.header.Grows {
			return []int{source.Position - 1}
		}
		if fields := byName[model.Fold(source.Name)]; source.Name != "" && fields != nil {
			return fields
		}
	}
	return nil
}

// nameUndeclared gives each leftover field a name of its own, even one that has none or shares one.
func (b *binding) nameUndeclared(declared []bool) {
	b.undeclared = nil
	taken := map[string]bool{}
	for i, name := range b.header.Names {
		if declared[i] {
			continue
		}
		for name == "" || taken[name] {
			name = strings.TrimSpace(fmt.Sprintf("%s (field %d)", name, i+1))
		}
		taken[name] = true
		b.undeclared = append(b.undeclared, undeclaredField{i, name, value.AppendString(nil, name)})
	}
}

func (b *binding) undeclaredNames() []string {
	var names []string
	for _, field := range b.undeclared {
		// A spare delimiter at the end of a header is not worth reporting.
		if b.header.Names[field.index] != "" || field.index < b.bound-1 {
			names = append(names, field.name)
		}
	}
	return slices.Clip(names[:min(len(names), maxReportedNames)])
}
