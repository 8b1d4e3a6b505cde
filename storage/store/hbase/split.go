package hbase

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/tsuna/gohbase/pb"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/emptypb"

	"dossier/storage/store/hbase/rpc"
)

const splitTimeout = 5 * time.Minute

// Split implements store.Store. The table exists before its keys are known, since it has a label, so it is split and not made anew.
// Regions without files split at once, and can be split again straight away.
func (s *Store) Split(ctx context.Context, collection string, keys []string) error {
	if len(keys) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, splitTimeout)
	defer cancel()
	err := s.splitAtAll(ctx, s.table(collection), keys)
	if err == nil {
		// The new regions are all on one server until the balancer's next round, which may be minutes away.
		err = s.client.Master(ctx, "Balance", &pb.BalanceRequest{}, &emptypb.Empty{})
	}
	// Both take an administrator's rights. Without them HBase does the same by itself, only later.
	if rpc.IsException(err, accessDenied) {
		return nil
	}
	return s.failure(err)
}

func (s *Store) splitAtAll(ctx context.Context, table string, keys []string) error {
	if len(keys) == 0 {
		return nil
	}
	middle := len(keys) / 2
	if err := s.splitAt(ctx, table, keys[middle]); err != nil {
		return err
	}
	halves, ctx := errgroup.WithContext(ctx)
	halves.Go(func() error { return s.splitAtAll(ctx, table, keys[:middle]) })
	halves.Go(func() error { return s.splitAtAll(ctx, table, keys[middle+1:]) })
	return halves.Wait()
}

var errNotSplit = errors.New("the region has not split yet")

// splitAt asks until a region starts at the key. The master refuses while the region is still opening, or is being split already.
func (s *Store) splitAt(ctx context.Context, table, key string) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		region, err := s.client.Locate(ctx, table, []byte(key))
		if err != nil || string(region.StartKey) == key {
			return struct{}{}, err
		}
		err = s.client.SplitRegion(ctx, region, []byte(key))
		if rpc.IsException(err, accessDenied) {
			return struct{}{}, backoff.Permanent(err)
		}
		return struct{}{}, errors.Join(err, errNotSplit)
	}, backoff.WithBackOff(backoff.NewConstantBackOff(250*time.Millisecond)), backoff.WithMaxElapsedTime(prepareTimeout))
	return err
}
