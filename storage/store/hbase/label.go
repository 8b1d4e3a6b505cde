package hbase

import (
	"context"
	"strconv"

	"github.com/tsuna/gohbase/pb"

	"dossier/storage/store"
)

// A table's label is in a column that no read of documents asks for.
const (
	labelRow    = "\x00"
	labelColumn = "mark"
)

// SetLabel implements store.Store.
func (s *Store) SetLabel(ctx context.Context, collection string, label uint64) error {
	s.prepared.Delete(collection) // its table may have been dropped
	if err := s.Prepare(ctx, collection); err != nil {
		return err
	}
	// It has no timestamp, so that it gets the server's time.
	return s.mutate(ctx, collection, []*pb.Action{newPut(labelRow, nil, pieceFamily, cell(labelColumn, strconv.AppendUint(nil, label, 10)))})
}

// Label implements store.Store.
func (s *Store) Label(ctx context.Context, collection string) (uint64, error) {
	cells, err := s.cells(ctx, collection, newGet(labelRow, columns(pieceFamily, labelColumn), 0, store.Latest))
	if len(cells) == 0 {
		return 0, err
	}
	label, _ := strconv.ParseUint(string(cells[0].Value), 10, 64) // anything else is no label
	return label, nil
}
