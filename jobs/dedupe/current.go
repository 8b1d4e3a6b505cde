package dedupe

import (
	"bytes"
	"slices"

	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/table"
)

// currentRow is a copy of one key's row, or empty if the key has none. A row that deletes its key exists, but is not live.
type currentRow struct {
	row    []byte
	fields tuple.Fields
	live   bool
	// The row is its declared columns, its arrival and its undeclared values.
	declared, extra []byte
	delivery        uint64
}

var noRow = &currentRow{}

func (c *currentRow) clear() { c.row, c.live = c.row[:0], false }

func (c *currentRow) exists() bool { return len(c.row) > 0 }

// set copies a current row. A tombstone is no row.
func (c *currentRow) set(t *model.Table, row []byte) {
	c.row = append(c.row[:0], row...)
	c.fields = c.fields.Split(c.row)
	if len(row) == 0 || table.IsTombstone(t, c.fields) {
		c.clear()
	} else {
		c.describe(t)
	}
}

// adopt copies a row that is already split into fields. Of a history row, it leaves out the fields that current rows lack.
func (c *currentRow) adopt(t *model.Table, row []byte, fields tuple.Fields) {
	count := len(t.Stored) + table.Extra + 1
	c.row = append(c.row[:0], row...)
	c.fields = slices.Grow(c.fields[:0], count)[:count]
	end := 0
	for slot, field := range fields[:count] {
		c.fields[slot] = c.row[end : end+len(field)]
		end += len(field)
	}
	c.row = c.row[:end]
	c.describe(t)
}

// describe sets what follows from the row and its fields.
func (c *currentRow) describe(t *model.Table) {
	system := c.fields[len(t.Stored):]
	c.extra = system[table.Extra]
	c.declared = c.row[:len(c.row)-len(system[table.Delivery])-len(system[table.FileIndex])-len(system[table.Line])-len(c.extra)]
	c.live = !table.IsDeleted(t, c.fields)
	c.delivery = uint64(system[table.Delivery].Int())
}

// outranks applies "latest wins": the higher version, with null lowest; then the later delivery, file and line.
// Only corrections of one row can tie, and the one that is applied later wins.
func (c *currentRow) outranks(t *model.Table, other *currentRow) bool {
	if order := c.compareVersion(t, other); order != 0 {
		return order > 0
	}
	return bytes.Compare(c.arrival(), other.arrival()) >= 0
}

// compareVersion takes null for the lowest.
func (c *currentRow) compareVersion(t *model.Table, other *currentRow) int {
	if t.VersionSlot == model.NoSlot {
		return 0
	}
	switch mine, theirs := c.fields[t.VersionSlot], other.fields[t.VersionSlot]; {
	case mine.IsNull() == theirs.IsNull():
		return bytes.Compare(mine, theirs)
	case mine.IsNull():
		return -1
	}
	return 1
}

func (c *currentRow) arrival() []byte { return c.row[len(c.declared) : len(c.row)-len(c.extra)] }
