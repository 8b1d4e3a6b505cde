package convert

import (
	"bytes"
	"errors"
	"slices"

	"dossier/ingest/format"
	"dossier/model"
	"dossier/model/tuple"
)

// A column's value is found in three steps: cellOf finds its cell in the record, mapped applies the nulls and the rule, and appendValue checks its type.

var errTwice = errors.New("is given twice, under names that differ only in letter case or spaces; remove one")

var noCell = &format.Cell{}

// appendColumn takes all three steps. With an error, it gives the cell that is at fault.
func (b *rowBuilder) appendColumn(dst []byte, c *model.Column, cells []format.Cell) (_ []byte, raw *format.Cell, err error) {
	if raw, err = b.cellOf(c, cells); err != nil {
		return dst, raw, err
	}
	cell, err := b.mapped(c, raw)
	if err == nil {
		dst, err = b.appendValue(dst, c, cell)
	}
	return dst, raw, err
}

// cellOf returns a column's cell in a record, or else its constant.
func (b *rowBuilder) cellOf(c *model.Column, cells []format.Cell) (*format.Cell, error) {
	fields, filler, cell := b.binding.fields[c.Slot], &b.binding.fillers[c.Slot], noCell
	if len(fields) == 0 {
		return &filler.constant, nil
	}
	if len(fields) > 1 {
		fields = b.binding.filledAmong(fields)
	}
	for _, field := range fields {
		if field >= len(cells) || cells[field].Text == nil && cells[field].JSON == nil {
			continue
		}
		if cell.Text != nil {
			return cell, errTwice
		}
		cell = &cells[field]
	}
	if filler.below != nil {
		return new(cell.Below(filler.below)), nil
	}
	return cell, nil
}

func (b *rowBuilder) mapped(c *model.Column, cell *format.Cell) (*format.Cell, error) {
	rule := b.binding.fillers[c.Slot].rule
	switch {
	case cell.Unreadable:
		return cell, errors.New(string(cell.Text))
	case b.isDeclaredNull(c, cell) || ((rule == nil || rule.Map == nil) && b.doubts.isExportedNull(c, cell)):
		return noCell, nil
	case rule != nil:
		return rule.apply(cell)
	}
	return cell, nil
}

func (b *rowBuilder) isDeclaredNull(c *model.Column, cell *format.Cell) bool {
	nulls := b.binding.format.Nulls
	if len(c.NullIf) == 0 && len(nulls) == 0 {
		return false
	}
	text := string(bytes.TrimSpace(cell.Text))
	return slices.Contains(c.NullIf, text) || slices.Contains(nulls, text)
}

func (b *rowBuilder) appendValue(dst []byte, c *model.Column, cell *format.Cell) ([]byte, error) {
	parser, text := &b.typed, cell.Text
	switch {
	case cell.Merged && b.binding.format.Merged == model.MergedOnce && isAmount(c):
		return tuple.AppendNull(dst), nil
	case cell.Formatted && c.Type.Kind == model.JSON:
	case cell.Formatted && c.Type.Kind != model.Text:
		parser, text = &b.exact, cell.JSON
	case c.Type.Kind == model.JSON && cell.JSON != nil:
		text = cell.JSON
	case cell.AnyZone:
		parser = &b.utc
	case cell.Exact:
		parser = &b.exact
	}
	if b.trims {
		text = bytes.TrimSpace(text)
	}
	if err := b.doubts.checkCell(c, cell, text); err != nil {
		return dst, err
	}
	dst, err := parser.Append(dst, c.Type, text)
	if parser.Currency != "" {
		err = errors.Join(err, b.doubts.checkCurrency(c, parser.Currency))
		parser.Currency = ""
	}
	return dst, err
}

// isAmount reports whether a column is likely to be added up, so that one value must not count for several rows.
func isAmount(c *model.Column) bool {
	return c.Type.Kind == model.Decimal || c.Type.Kind == model.Double
}

// isBlankGroup reports whether the numbered fields of the binding in hand give no row. A mainframe fills an unused number with zeros.
func (b *rowBuilder) isBlankGroup(cells []format.Cell) (blank bool) {
	for _, c := range b.binding.numbered {
		cell, _ := b.cellOf(c, cells)
		switch text := bytes.TrimSpace(cell.Text); {
		case len(text) == 0 || b.isDeclaredNull(c, cell) || b.doubts.isExportedNull(c, cell):
			blank = true
		case cell.Unreadable || len(bytes.Trim(text, "0.,")) > 0 || (c.Type.Kind == model.Text && !cell.Exact):
			return false
		}
	}
	return blank
}
