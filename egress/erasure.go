package egress

import "dossier/model/tuple"

// Erasure is what a replica must take out of the rows that are no longer current. Dossier's own tables have decided the current ones.
type Erasure struct {
	// IDs are those of the erasures, for catalog.Progress.Purged.
	IDs []uint64
	// Keys are those of the table's key index, or for documents, each key as a tuple of one text. With true, its rows go altogether.
	Keys map[string]bool
	// Matches, if set, chooses rows by their values instead, which takes a scan of all files. MatchesGo says that those go altogether.
	// It asks for a value by its column's ID, and gets nil if the row lacks that column, or has it with an earlier type.
	Matches   func(value func(column int) tuple.Field) bool
	MatchesGo bool
	// Erase gives what stays of a value in a chosen row. Its column is ExtraID for undeclared values, and DocumentID for a document.
	Erase func(column int, value tuple.Field) tuple.Field
}

// DocumentID stands for the column "document" among ChangeColumns, which count from 1.
const DocumentID = 3
