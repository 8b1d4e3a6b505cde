package rpc

import (
	"cmp"
	"context"
	"sync"

	"github.com/tsuna/gohbase/pb"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"
)

// A batch goes in parts of about this size, since one of a server's handlers works through a request alone.
const (
	partBytes   = 1 << 20
	partActions = 1000
	partsAtOnce = 4
)

// Batch carries out gets and mutations, in no order, and returns the cells of each. If it fails, any of them may have been done.
func (c *Client) Batch(ctx context.Context, table string, actions []*pb.Action) ([][]Cell, error) {
	b := &batch{Client: c, table: table, rows: make([][]Cell, len(actions))}
	parts, ctx := errgroup.WithContext(ctx)
	parts.SetLimit(partsAtOnce)
	for next := 0; next < len(actions); {
		var left []*pb.Action
		for size := 0; next < len(actions) && size < partBytes && len(left) < partActions; next++ {
			actions[next].Index = new(uint32(next))
			left = append(left, actions[next])
			size += proto.Size(actions[next])
		}
		parts.Go(func() error {
			return retry(ctx, func() (err error) { left, err = b.attempt(ctx, left); return err })
		})
	}
	return b.rows, parts.Wait()
}

type batch struct {
	*Client
	table string
	// rows is nil for each action that has not succeeded.
	rows [][]Cell
}

// share is what one server has to do of a part, with the region of each of its RegionActions.
type share struct {
	request pb.MultiRequest
	regions []*Region
}

// attempt sends each server its share, and returns the actions that are still to be done.
func (b *batch) attempt(ctx context.Context, actions []*pb.Action) (left []*pb.Action, err error) {
	if err := ctx.Err(); err != nil {
		return actions, err
	}
	shares, err := b.divide(ctx, actions)
	if err != nil {
		return actions, err
	}
	var servers sync.WaitGroup
	failures := make(chan error, len(shares))
	for address, s := range shares {
		servers.Go(func() { failures <- b.send(ctx, address, s) })
	}
	servers.Wait()
	for range shares {
		err = worse(err, <-failures)
	}
	for _, action := range actions {
		if b.rows[*action.Index] == nil {
			left = append(left, action)
			err = cmp.Or(err, errMalformed) // a server has passed over it without a word
		}
	}
	return left, err
}

// worse prefers a final error, which ends the retries.
func worse(a, b error) error {
	if a == nil || b != nil && isFinal(b) {
		return b
	}
	return a
}

func (b *batch) divide(ctx context.Context, actions []*pb.Action) (map[string]*share, error) {
	shares, byRegion := map[string]*share{}, map[*Region]*pb.RegionAction{}
	for _, action := range actions {
		key := action.Mutation.GetRow()
		if action.Get != nil {
			key = action.Get.Row
		}
		r, err := b.locate(ctx, b.table, key)
		if err != nil {
			return nil, err
		}
		if byRegion[r] == nil {
			s := cmp.Or(shares[r.Server], &share{})
			shares[r.Server], byRegion[r] = s, &pb.RegionAction{Region: r.Name}
			s.request.RegionAction, s.regions = append(s.request.RegionAction, byRegion[r]), append(s.regions, r)
		}
		byRegion[r].Action = append(byRegion[r].Action, action)
	}
	return shares, nil
}

// send notes the rows of the actions that succeed. The call may fail, or a region, or a single action.
func (b *batch) send(ctx context.Context, address string, s *share) error {
	var response pb.MultiResponse
	cells, err := b.pool.call(ctx, regionTimeout, endpoint{address, regionService, Bulk}, "Multi", &s.request, &response)
	if err == nil && len(response.RegionActionResult) != len(s.regions) {
		err = atServer(address, errMalformed)
	}
	var worst error
	for i, r := range s.regions {
		failure := err
		if err == nil {
			if refusal := b.note(response.RegionActionResult[i], &cells); refusal != nil {
				failure = atServer(address, refusal)
			}
		}
		if failure != nil {
			b.cache(b.table).forget(r)
			worst = worse(worst, failure)
		}
	}
	return worst
}

func (b *batch) note(results *pb.RegionActionResult, cells *cellBlock) (err error) {
	if e := results.Exception; e != nil {
		err = newException(e.GetName(), string(e.Value), false)
	}
	for _, result := range results.ResultOrException {
		if e := result.Exception; e != nil {
			err = worse(err, newException(e.GetName(), string(e.Value), false))
			continue
		}
		row, malformed := cells.row(result.Result)
		if malformed != nil || result.Index == nil || int(*result.Index) >= len(b.rows) {
			return finalError{errMalformed}
		}
		b.rows[*result.Index] = row
	}
	return err
}
