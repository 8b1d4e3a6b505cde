package client

import (
	"encoding/json"

	"dossier/model"
	"dossier/model/value"
)

// Text gives a cell of this column without JSON's quotes. A null is empty.
func (c ResultColumn) Text(cell json.RawMessage) (text string) {
	if c.Type.Kind == model.JSON && string(cell) != "null" || json.Unmarshal(cell, &text) != nil {
		return string(cell)
	}
	return text
}

// CSVHeader gives the columns' names, guarded so that a spreadsheet does not run them as formulas.
func CSVHeader(columns []ResultColumn) (names []string) {
	for _, c := range columns {
		names = append(names, value.EscapeFormula(c.Name))
	}
	return names
}

// CSVRecord gives a row's cells, with text guarded in the same way.
func CSVRecord(columns []ResultColumn, cells []json.RawMessage) []string {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = columns[i].Text(cell)
		if columns[i].Type.Kind == model.Text {
			texts[i] = value.EscapeFormula(texts[i])
		}
	}
	return texts
}
