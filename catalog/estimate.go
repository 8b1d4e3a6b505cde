package catalog

import "dossier/model"

// RowsOf counts the rows that some changes add and remove. An updated row counts twice.
func RowsOf(changes []Change) (rows int64) {
	for _, change := range changes {
		added, _ := Totals(change.Added)
		removed, _ := Totals(change.Removed)
		rows += added + removed
	}
	return rows
}

// RowsPerDocument estimates, for each place, how many rows an average document has there.
func (b *Build) RowsPerDocument(d *model.Document) []float64 {
	rows := make([]float64, len(d.Places))
	for _, p := range d.Places {
		switch {
		case p.Parent == nil:
			rows[p.Number] = 1
		case p.Many:
			rows[p.Number] = rows[p.Parent.Number] * float64(b.Tables[p.Table.ID].Rows) / float64(max(1, b.Tables[p.Parent.Table.ID].Rows))
		default:
			rows[p.Number] = rows[p.Parent.Number]
		}
	}
	return rows
}

// RowsReached estimates the rows of all the documents that the changes touch.
func (b *Build) RowsReached(d *model.Document) int64 {
	perDocument, roots := b.RowsPerDocument(d), float64(b.Tables[d.Root.Table.ID].Rows)
	var rows, documents float64
	for _, p := range d.Places {
		rows += perDocument[p.Number]
		for _, change := range b.Changes {
			if change.Table == p.Table.ID {
				documents += float64(RowsOf([]Change{change})) * roots * perDocument[p.Number] / float64(max(1, b.Tables[p.Table.ID].Rows))
			}
		}
	}
	return int64(rows * min(documents, roots))
}
