package convert

import (
	"dossier/catalog"
)

// rowWriter takes the rows of history that a file gives, each with its key.
type rowWriter interface {
	Add(key, row []byte)
	Close() []catalog.File
}

// rowVisitor stores nothing.
type rowVisitor func(key, row []byte)

var noRows = rowVisitor(func(_, _ []byte) {})

func (visit rowVisitor) Add(key, row []byte) { visit(key, row) }

func (rowVisitor) Close() []catalog.File { return nil }
