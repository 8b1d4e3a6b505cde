package hbase

import (
	"context"
	"strconv"

	"github.com/tsuna/gohbase/hrpc"

	"dossier/storage/store"
)

// A table's mark is in a column that no read of documents asks for.
const (
	markRow    = "\x00"
	markColumn = "mark"
)

// SetLabel implements Store.
func (h *Store) SetLabel(ctx context.Context, collection string, mark uint64) error {
	h.prepared.Delete(collection) // its table may have been dropped
	if err := h.Prepare(ctx, collection); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	cells := map[string]map[string][]byte{pieceFamily: {markColumn: strconv.AppendUint(nil, mark, 10)}}
	put, err := hrpc.NewPut(ctx, h.table(collection), []byte(markRow), cells, hrpc.SkipBatch())
	if err == nil {
		_, err = h.writes.Put(put)
	}
	return h.failure(err)
}

// Label implements Store.
func (h *Store) Label(ctx context.Context, collection string) (uint64, error) {
	cells, err := h.cells(ctx, h.table(collection), markRow, map[string][]string{pieceFamily: {markColumn}}, 0, store.Latest)
	if len(cells) == 0 {
		return 0, err
	}
	mark, _ := strconv.ParseUint(string(cells[0].Value), 10, 64) // anything else is no mark
	return mark, nil
}

// Mend implements Store.
func (h *Store) Mend(context.Context, bool) (int, error) { return 0, nil }
