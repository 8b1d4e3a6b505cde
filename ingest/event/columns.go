package event

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/model"
	"dossier/model/value"
)

// pick is a column, and its path below a member of the record.
type pick struct {
	*model.Column
	// top is the member's name as the model spells it.
	top   string
	below []string
}

// columns finds what is taken from each member.
type columns struct {
	byFolded map[string][]pick
	// byQuoted remembers the names that have come.
	byQuoted map[string][]pick
}

const namesRemembered = 10_000

func columnsOf(t *model.Table) columns {
	all := columns{map[string][]pick{}, map[string][]pick{}}
	for _, c := range t.Columns {
		if name := c.Field().Name; c.Carries == "" && t.IsSent(c) {
			all.byFolded[model.Fold(name)] = append(all.byFolded[model.Fold(name)], pick{c, name, nil})
			if path := strings.Split(name, "."); len(path) > 1 {
				all.byFolded[model.Fold(path[0])] = append(all.byFolded[model.Fold(path[0])], pick{c, path[0], path[1:]})
			}
		}
	}
	return all
}

func (c columns) of(quoted []byte) []pick {
	picks, known := c.byQuoted[string(quoted)]
	if !known {
		picks = c.byFolded[model.Fold(string(value.TextOf(quoted)))]
		if len(c.byQuoted) < namesRemembered {
			c.byQuoted[string(quoted)] = picks
		}
	}
	return picks
}

// without removes what is at a path. Unless the path names an index in an array, it goes through each element.
func without(dst, text []byte, path []string) []byte {
	wanted, notIndex := strconv.Atoi(path[0])
	index := -1
	return rewrite(dst, text, func(dst, name, inner []byte) []byte {
		index++
		switch {
		case name == nil && notIndex != nil:
			return without(dst, inner, path)
		case (name == nil && index != wanted) || (name != nil && !model.SameName(string(value.TextOf(name)), path[0])):
			return append(dst, inner...)
		case len(path) > 1:
			return without(dst, inner, path[1:])
		case name == nil:
			return append(dst, "null"...)
		}
		return dst
	})
}

var unsent = []byte(`"` + model.Unsent + `"`)

// fill makes the row. Without a record it has only the event's key.
func (d *Decoder) fill(op byte, record []byte, s *schema, isChange bool) (problem *catalog.Problem) {
	t, row := d.table, &d.row
	clear(row.Cells)
	row.Op, row.Absent = op, row.Absent[:0]
	keepsAll, keepsSome := op == Delete || record == nil, false
	if record == nil {
		record, s = d.key, nil
		if !isObject(record) || op == Truncate {
			record = []byte("{}")
		}
	}
	d.state = rewrite(d.state[:0], record, func(dst, name, inner []byte) []byte {
		start, picks := len(dst), d.columns.of(name)
		if slices.ContainsFunc(picks, func(p pick) bool { return p.Drop && p.below == nil }) {
			return dst
		}
		switch isUnsent := isChange && d.placeholders.has(inner); {
		case !isUnsent:
			dst = s.of(name).appendPlain(dst, inner)
		case op != Create || t.Mode == model.Append:
			for _, p := range picks {
				row.Absent = append(row.Absent, p.ID)
			}
			keepsSome = true
			return append(dst, unsent...)
		default:
			dst = append(dst, member(d.event.Earlier, string(name))...)
			if len(dst) == start || bytes.Equal(dst[start:], unsent) {
				problem = refuse("its row's key has changed, the database has not sent all its values, " +
					"and the row under the old key is not known; run `dossier sources backfill`")
				return dst
			}
		}
		for _, p := range picks {
			if p.Drop {
				dst = without(dst[:start], bytes.Clone(dst[start:]), p.below)
			}
		}
		for _, p := range picks {
			if !p.Drop && (row.Cells[p.Slot].JSON == nil || string(value.TextOf(name)) == p.top) {
				problem = cmp.Or(problem, d.setCell(p.Column, value.Find(dst[start:], p.below)))
			}
		}
		return dst
	})
	d.fillCarriers(keepsAll, keepsSome)
	return problem
}

func (d *Decoder) fillCarriers(keepsAll, keepsSome bool) {
	t, row := d.table, &d.row
	for slot, c := range t.Stored {
		switch cell := &row.Cells[slot]; c.Carries {
		case model.CarriesID:
			*cell = format.Cell{Text: d.id, Exact: true}
		case model.CarriesOp:
			cell.Text = []byte{row.Op}
		case model.CarriesSourceAt:
			cell.Text = d.at
		case model.CarriesState:
			cell.Text = d.state
			if keepsSome && !keepsAll {
				row.Absent = append(row.Absent, -c.ID)
			}
		}
		// A deleted row keeps its values, for the event that may bring it back under another key.
		holdsData := (c.Carries == "" && t.IsSent(c)) || c.Carries == model.CarriesState
		if keepsAll && holdsData && !slices.Contains(t.KeySlots, slot) && (slot != t.DeletedSlot || row.Op != Delete) {
			row.Absent = append(row.Absent, c.ID)
		}
	}
	if t.DeletedSlot != model.NoSlot && (row.Op == Delete || row.Op == Truncate) {
		row.Cells[t.DeletedSlot] = format.Cell{Text: []byte("true")}
	}
	if row.Op == Truncate || t.Mode == model.Append {
		row.Absent = row.Absent[:0]
	}
}

var epochUnits = map[string]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}

// setCell fills a column's cell from a JSON value. It never guesses what a number means from its size.
func (d *Decoder) setCell(c *model.Column, text []byte) *catalog.Problem {
	text = notNull(text)
	if text == nil {
		return nil
	}
	cell, kind := format.Cell{Text: value.TextOf(text), JSON: text, Exact: !isString(text) || d.raw}, c.Type.Kind
	switch {
	case c.Type.IsTime():
		unit := epochUnits[c.Epoch]
		if unit == 0 && kind == model.Date && d.raw && !isString(text) {
			unit = day
		}
		if n, err := strconv.ParseInt(string(cell.Text), 10, 64); err == nil && unit != 0 {
			cell.Text = appendInstant(nil, n, unit, kind == model.Timestamptz)
		} else if err == nil && !isString(text) {
			return &catalog.Problem{Column: c.Name, Reason: "the value is a number, and the event does not say of what; " +
				"give the column `epoch: s`, ms, us or ns"}
		}
	case !d.raw:
	case kind == model.JSON && isString(text):
		cell.JSON = cell.Text
	case kind != model.Decimal && kind != model.Bigint && kind != model.Double:
	case variableDecimalOf(text) != nil:
		cell.Text = variableDecimalOf(text)
	case d.from.Decimals == "string" || decimalOf(text, []byte("0")) == nil:
	case d.from.Decimals == "bytes" && kind != model.Double:
		cell.Text = decimalOf(text, []byte(strconv.Itoa(c.Type.Scale)))
	default:
		return &catalog.Problem{Column: c.Name, Reason: "the value may be a decimal in base64, and the event has no schema to say; " +
			"add `decimals: bytes` to the table's `from` and declare a decimal with the database's places, or add `decimals: string`"}
	}
	d.row.Cells[c.Slot] = cell
	return nil
}
