package hbase

import (
	"context"
	"errors"

	"dossier/storage/store/hbase/rpc"
)

// Purge implements store.Store. A client can neither read nor remove HBase's logs and its archive.
func (s *Store) Purge(ctx context.Context, collections []string) (left string, _ error) {
	for _, collection := range collections {
		if err := s.client.Compact(ctx, s.table(collection), headFamily, pieceFamily); err != nil && !errors.Is(err, rpc.ErrNoTable) {
			return "", s.failure(err)
		}
	}
	return "HBase removes its write-ahead logs and the files that were compacted by itself: with its default settings, within a few hours", nil
}
