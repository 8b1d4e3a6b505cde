package hbase

import (
	"context"
	"errors"
	"fmt"

	"github.com/tsuna/gohbase"
	"github.com/tsuna/gohbase/hrpc"
	"github.com/tsuna/gohbase/pb"

	"dossier/storage/store"
)

// Scan implements store.Store. Each page is one request that opens and closes its own
// scanner: gohbase repeats a continuation blindly, so a lost reply would skip rows.
func (s *Store) Scan(ctx context.Context, collection string, scan store.Scan) ([]store.Record, error) {
	for start := []byte(scan.After + "\x00"); len(start) > 0; {
		rows, nextRegion, err := s.scanOnce(ctx, s.table(collection), start, scan)
		if err != nil {
			return nil, s.failure(err)
		}
		if len(rows) > 0 {
			return s.readPage(ctx, collection, rows, scan)
		}
		start = nextRegion
	}
	return nil, nil
}

func (s *Store) scanOnce(ctx context.Context, table, start []byte, scan store.Scan) (rows []*pb.Result, nextRegion []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	columns := []string{metaColumn, bodyColumn}
	if scan.NoBodies {
		columns = columns[:1]
	}
	request, err := hrpc.NewScanRange(ctx, table, start, nil,
		hrpc.Families(map[string][]string{headFamily: columns}), hrpc.TimeRangeUint64(0, scan.AsOf+1),
		hrpc.NumberOfRows(uint32(scan.Most())), hrpc.MaxResultSize(store.PageBytes), hrpc.CacheBlocks(false), hrpc.CloseScanner())
	if err != nil {
		return nil, nil, err
	}
	message, err := s.writes.(gohbase.RPCClient).SendRPC(request)
	if errors.Is(err, gohbase.TableNotFound) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	reply := message.(*pb.ScanResponse)
	if len(reply.Results) == 0 && reply.GetMoreResultsInRegion() {
		return nil, nil, fmt.Errorf("a scan of %s ran out of time before its first row", table)
	}
	return reply.Results, request.Region().StopKey(), nil
}

func (s *Store) readPage(ctx context.Context, collection string, rows []*pb.Result, scan store.Scan) ([]store.Record, error) {
	var page []store.Record
	for size := 0; len(page) < len(rows) && size < store.PageBytes; {
		row := rows[len(page)]
		var r store.Record
		var err error
		if row.GetPartial() { // the reply filled up in the middle of its last row
			r, err = s.Get(ctx, collection, string(row.Cell[0].Row), scan.AsOf)
		} else {
			r, err = readHead(hrpc.ToLocalResult(row).Cells)
			if err == nil && !scan.NoBodies {
				err = s.addPieces(ctx, s.table(collection), &r)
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
