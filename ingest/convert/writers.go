package convert

import (
	"dossier/catalog"
)

// rowWriter takes the rows of history that a file gives, each with its key.
type rowWriter interface {
	Add(key, row []byte)
	Close() []catalog.File
}

// keysOnly stores nothing.
type keysOnly func(key []byte)

func (visit keysOnly) Add(key, _ []byte) { visit(key) }

func (keysOnly) Close() []catalog.File { return nil }
