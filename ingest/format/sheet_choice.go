package format

import (
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"dossier/model"
)

// chooseSheets gives one sheet, or for a pattern, all that match it and have any of the table's columns.
func (w *workbook) chooseSheets(o Options) (chosen []sheetEntry, _ error) {
	if !o.Format.HasSeveralSheets() {
		sheet, err := w.chooseSheet(o)
		return []sheetEntry{sheet}, err
	}
	for _, sheet := range w.sheets {
		if matches, _ := path.Match(model.Fold(o.Format.Sheet), model.Fold(sheet.Name)); !matches || sheet.isHidden() {
			continue
		}
		if _, score, err := w.findHeader(sheet, o); err != nil {
			return nil, err
		} else if score > min(1, int64(len(o.Expected))) {
			chosen = append(chosen, sheet)
		}
	}
	if chosen == nil {
		return nil, problem(0, "no sheet that is named like %q has the table's columns; correct the table's format.sheet", o.Format.Sheet)
	}
	return chosen, nil
}

// continued gives the grid's records, and then those of further sheets with the same header.
func (w *workbook) continued(g *grid, further []sheetEntry, o Options) recordSource {
	names, first := slices.Clone(g.header.Names), g.header.Sheet
	return func() (cells []Cell, line int64, err error) {
		for cells, line, err = g.Next(); errors.Is(err, io.EOF) && len(further) > 0; cells, line, err = g.Next() {
			sheet, known := further[0], g.header.Names
			further, g.header.Names = further[1:], nil
			err := w.startGrid(g, sheet, o)
			own := g.header.Names
			g.header.Names = known
			if err != nil {
				return nil, 0, err
			} else if !slices.EqualFunc(own, names, model.SameName) {
				return nil, 0, problem(g.header.Line, "sheet %s has other columns than sheet %s; give them the same header, or narrow the table's format.sheet",
					sheet.Name, first)
			}
		}
		return cells, line, err
	}
}

// sheetsLike describes the sheets that are not read, although they have most of a table's columns.
func (w *workbook) sheetsLike(o Options, read []sheetEntry) (names []string) {
	for _, sheet := range w.sheets {
		if len(o.Expected) == 0 || sheet.isHidden() || slices.Contains(read, sheet) {
			continue
		}
		// A fault in a sheet that is not read is none of the file's.
		if _, score, _ := w.findHeader(sheet, o); score > max(1, int64(len(o.Expected))/2+1) {
			names = append(names, "all of sheet "+sheet.Name)
		}
	}
	return names
}

// chooseSheet takes the one named, or else the one visible sheet that has the most of the table's columns.
func (w *workbook) chooseSheet(o Options) (chosen sheetEntry, err error) {
	var names, tied []string
	best := int64(-1)
	for _, sheet := range w.sheets {
		names = append(names, sheet.Name)
		if wanted := o.Format.Sheet; (wanted != "" && !model.SameName(sheet.Name, wanted)) || (wanted == "" && sheet.isHidden()) {
			continue
		}
		_, score, err := w.findHeader(sheet, o)
		switch {
		case err != nil:
			return chosen, err
		case score > best:
			chosen, best, tied = sheet, score, []string{sheet.Name}
		case score == best && score > 0:
			tied = append(tied, sheet.Name)
		}
	}
	switch {
	case len(tied) > 1:
		err = problem(
			0,
			"the sheets %s could each be the table; name one in the table's format.sheet, or a pattern such as * for all",
			strings.Join(tied, " and "),
		)
	case len(tied) == 0:
		err = problem(0, "the workbook has no sheet %q; set the table's format.sheet to one of %s", o.Format.Sheet, strings.Join(names, ", "))
	}
	return chosen, err
}

// findHeader returns the line of a sheet's header, and a score: 0 for an empty sheet, or else 1 more than the expected names that it has.
func (w *workbook) findHeader(sheet sheetEntry, o Options) (line, score int64, err error) {
	rows, err := w.rows(sheet)
	var candidates []headerCandidate
	for n := 0; err == nil && n < headerRows; n++ {
		var cells []Cell
		cells, line, err = rows.next()
		if err == nil && (n > 0 || o.Format.HeaderRecord == nil) {
			candidates = append(candidates, candidateOf(cells, line, o.Expected))
		}
	}
	if errors.Is(err, io.EOF) || errors.As(err, new(*BadRecord)) {
		err = nil
	}
	line, scores := pickHeader(candidates, o)
	score = int64(min(len(candidates), 1))
	if o.Expected != nil && scores != nil {
		score += scores[0]
	}
	return line, score, err
}
