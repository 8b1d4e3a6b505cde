package hbase

import (
	"context"
	"errors"

	"github.com/tsuna/gohbase/pb"

	"dossier/storage/store"
	"dossier/storage/store/hbase/rpc"
)

// Scan implements store.Store. No scanner stays open between pages, so a region may move or split meanwhile.
func (s *Store) Scan(ctx context.Context, collection string, scan store.Scan) ([]store.Record, error) {
	request := &pb.Scan{Column: wholeHead, TimeRange: stamps(0, scan.AsOf), MaxResultSize: new(uint64(store.PageBytes)), CacheBlocks: new(false)}
	if scan.NoBodies {
		request.Column = columns(headFamily, metaColumn)
	}
	for request.StartRow = []byte(scan.After + "\x00"); len(request.StartRow) > 0; {
		page, err := s.client.Scan(ctx, s.table(collection), request, scan.Most())
		switch {
		case errors.Is(err, rpc.ErrNoTable):
			return nil, nil
		case err != nil:
			return nil, s.failure(err)
		case len(page.Rows) > 0:
			return s.readPage(ctx, collection, page, scan)
		}
		request.StartRow = page.Next
	}
	return nil, nil
}

func (s *Store) readPage(ctx context.Context, collection string, found rpc.Page, scan store.Scan) ([]store.Record, error) {
	var page []store.Record
	for size := 0; len(page) < len(found.Rows) && size < store.PageBytes; {
		row := found.Rows[len(page)]
		var r store.Record
		var err error
		if found.CutShort && len(page) == len(found.Rows)-1 {
			r, err = s.Get(ctx, collection, string(row[0].Row), scan.AsOf)
		} else {
			r, err = readHead(row)
			if err == nil && !scan.NoBodies {
				err = s.addPieces(ctx, collection, &r)
			}
		}
		if store.EndsPage(err, page) {
			break
		} else if err != nil {
			return nil, err
		}
		page = append(page, r)
		size += len(r.Body)
	}
	return page, nil
}
