package hbase

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/tsuna/gohbase"
	"github.com/tsuna/gohbase/hrpc"
	"github.com/tsuna/gohbase/pb"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
)

const splitTimeout = 5 * time.Minute

// masterCall is a call to the master that gohbase lacks. It borrows all but its name and message from another call, and ignores the reply's content.
type masterCall struct {
	*hrpc.DisableTable
	name    string
	request proto.Message
}

func (c masterCall) Name() string             { return c.name }
func (c masterCall) ToProto() proto.Message   { return c.request }
func (masterCall) NewResponse() proto.Message { return &emptypb.Empty{} }

func (s *Store) callMaster(ctx context.Context, name string, request proto.Message) error {
	_, err := s.admin.(gohbase.RPCClient).SendRPC(masterCall{hrpc.NewDisableTable(ctx, nil), name, request})
	return err
}

// Split implements store.Store. The table exists before its keys are known, since it has a label, so it is split and not made anew.
// Regions without files split at once, and can be split again straight away.
func (s *Store) Split(ctx context.Context, collection string, keys []string) error {
	if len(keys) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, splitTimeout)
	defer cancel()
	if err := s.splitAtAll(ctx, s.table(collection), keys); err != nil {
		return s.failure(err)
	}
	// The new regions are all on one server until the balancer's next round, which may be minutes away.
	return s.failure(s.callMaster(ctx, "Balance", &pb.BalanceRequest{}))
}

func (s *Store) splitAtAll(ctx context.Context, table []byte, keys []string) error {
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
func (s *Store) splitAt(ctx context.Context, table []byte, key string) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		probe, _ := hrpc.NewGet(ctx, table, []byte(key)) // it fails only on an option
		probe.ExistsOnly()
		if _, err := s.writes.Get(probe); err != nil || string(probe.Region().StartKey()) == key {
			return struct{}{}, err
		}
		return struct{}{}, errors.Join(s.callMaster(ctx, "SplitRegion", splitRequest(probe.Region(), key)), errNotSplit)
	}, backoff.WithBackOff(backoff.NewConstantBackOff(250*time.Millisecond)), backoff.WithMaxElapsedTime(writeTimeout))
	return err
}

// splitRequest is HBase's SplitTableRegionRequest, which is newer than gohbase's messages: the region, and then the row.
func splitRequest(region hrpc.RegionInfo, key string) proto.Message {
	info, _ := proto.Marshal(&pb.RegionInfo{ // its required fields are set
		RegionId: new(region.ID()), TableName: &pb.TableName{Namespace: []byte("default"), Qualifier: region.Table()},
		StartKey: region.StartKey(), EndKey: region.StopKey(),
	})
	fields := protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), info)
	request := &emptypb.Empty{}
	request.ProtoReflect().SetUnknown(protowire.AppendString(protowire.AppendTag(fields, 2, protowire.BytesType), key))
	return request
}
