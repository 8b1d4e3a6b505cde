package rpc

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
)

// These are fields of the responses in HBase's Admin.proto.
const (
	flushedField, wroteMarkerField protowire.Number = 2, 3 // of FlushRegionResponse
	compactionStateField           protowire.Number = 2    // of GetRegionInfoResponse
	storeFileField                 protowire.Number = 1    // of GetStoreFileResponse
)

const compactionPoll = 200 * time.Millisecond

// Compact returns once each of a table's regions has been flushed, and has had all its files merged. None of those then has a cell that
// was deleted or overwritten before the call. It takes one region at a time, which spares the servers.
func (c *Client) Compact(ctx context.Context, table string, families ...string) error {
	for key := []byte(nil); ; {
		var r *Region
		err := retry(ctx, func() (err error) {
			if r, err = c.readMeta(ctx, table, key); err != nil {
				return err
			}
			return (&regionAdmin{Client: c, region: r, families: families}).compact(ctx)
		})
		if err != nil || len(r.EndKey) == 0 {
			return err
		}
		key = r.EndKey
	}
}

// regionAdmin makes calls about one region. After a failure it makes no more.
type regionAdmin struct {
	*Client
	region   *Region
	families []string
	err      error
}

// call takes the request's fields after the region, and gives the encoded response.
func (a *regionAdmin) call(ctx context.Context, method string, fields ...any) []byte {
	var response emptypb.Empty
	if a.err == nil {
		name, _ := proto.Marshal(a.region.Name) // it has both its fields
		request := Fields(append([]any{name}, fields...)...)
		_, a.err = a.pool.call(ctx, regionTimeout, endpoint{a.region.Server, adminService, Bulk}, method, request, &response)
	}
	return response.ProtoReflect().GetUnknown()
}

// compact goes by the region's files, since a server makes a major compaction a minor one while another is under way.
func (a *regionAdmin) compact(ctx context.Context) error {
	// A server declines a flush while one runs. With nothing to flush it writes a marker instead, if it is asked to.
	if flush := a.call(ctx, "FlushRegion", nil, true); a.err == nil && !isSet(flush, flushedField) && !isSet(flush, wroteMarkerField) {
		return errors.New("a region is busy with a flush")
	}
	a.awaitCompactions(ctx)
	before := a.files(ctx)
	a.call(ctx, "CompactRegion", true)
	a.awaitCompactions(ctx)
	for _, file := range a.files(ctx) {
		if slices.ContainsFunc(before, func(old []byte) bool { return bytes.Equal(old, file) }) {
			return errors.New("a major compaction has left a file as it was; check that compactions are on, with `compaction_switch true` in HBase's shell")
		}
	}
	return a.err
}

func (a *regionAdmin) awaitCompactions(ctx context.Context) {
	for isSet(a.call(ctx, "GetRegionInfo", true), compactionStateField) {
		select {
		case <-ctx.Done():
		case <-time.After(compactionPoll):
		}
	}
}

func (a *regionAdmin) files(ctx context.Context) (names [][]byte) {
	for _, family := range a.families {
		names = append(names, valuesOf(a.call(ctx, "GetStoreFile", []byte(family)), storeFileField)...)
	}
	return names
}
