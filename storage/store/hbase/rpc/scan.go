package rpc

import (
	"bytes"
	"context"
	"fmt"

	"github.com/tsuna/gohbase/pb"
	"google.golang.org/protobuf/encoding/protowire"
)

// These are fields in HBase's Client.proto.
const (
	needCursorField protowire.Number = 24 // of Scan
	cursorField     protowire.Number = 12 // of ScanResponse
	cursorRowField  protowire.Number = 1  // of Cursor
)

// Page is the first rows of a scan, from one region.
type Page struct {
	Rows [][]Cell
	// CutShort says that the last row lacks some cells.
	CutShort bool
	// Next is the key at which the scan goes on after a page without rows. At the table's end there is none.
	Next []byte
}

// Scan opens and closes a scanner in one request, which can therefore be repeated.
// A page is empty if the region has no such rows, or if the server's time ran out while it passed over others.
func (c *Client) Scan(ctx context.Context, table string, scan *pb.Scan, rows int) (Page, error) {
	scan.ProtoReflect().SetUnknown(protowire.AppendVarint(protowire.AppendTag(nil, needCursorField, protowire.VarintType), 1))
	request := &pb.ScanRequest{
		Scan: scan, NumberOfRows: new(uint32(rows)), CloseScanner: new(true), ClientHandlesPartials: new(true), ClientHandlesHeartbeats: new(true),
	}
	var response pb.ScanResponse
	r, cells, err := c.callRegion(ctx, Bulk, table, scan.StartRow, "Scan", &request.Region, request, &response)
	if err != nil {
		return Page{}, err
	}
	page, err := readPage(&response, cells)
	page.Next = r.EndKey
	if err == nil && len(page.Rows) == 0 && response.GetMoreResultsInRegion() {
		page.Next = bytesField(bytesField(response.ProtoReflect().GetUnknown(), cursorField), cursorRowField)
		if bytes.Compare(page.Next, scan.StartRow) <= 0 {
			return Page{}, fmt.Errorf("a scan of %s ran out of time within one row; check the RegionServer's load", table)
		}
	}
	return page, err
}

func readPage(response *pb.ScanResponse, cells cellBlock) (page Page, err error) {
	// The connection has asked for cells beside the message.
	if len(response.Results) > 0 {
		return page, errMalformed
	}
	for i, count := range response.CellsPerResult {
		row, err := cells.take(int(count))
		if err != nil || len(row) == 0 {
			return Page{}, errMalformed
		}
		page.Rows = append(page.Rows, row)
		page.CutShort = i < len(response.PartialFlagPerResult) && response.PartialFlagPerResult[i]
	}
	return page, nil
}
