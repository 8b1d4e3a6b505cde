package hadoop

import (
	"context"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/tsuna/gohbase/pb"

	"dossier/storage/store/hbase/rpc"
)

// disable takes a table out of service, which HBase requires before it drops or truncates one.
func (c *Cluster) disable(ctx context.Context, table string) error {
	return c.Admin.Procedure(ctx, "DisableTable", &pb.DisableTableRequest{TableName: rpc.TableName(table)})
}

// DropTable does what `disable` and `drop` do in HBase's shell.
func (c *Cluster) DropTable(ctx context.Context, table string) error {
	if err := c.disable(ctx, table); err != nil {
		return err
	}
	return c.Admin.Procedure(ctx, "DeleteTable", &pb.DeleteTableRequest{TableName: rpc.TableName(table)})
}

// TruncateTable does what `truncate` does in HBase's shell, and waits until the table serves again.
func (c *Cluster) TruncateTable(ctx context.Context, table string) error {
	if err := c.disable(ctx, table); err != nil {
		return err
	}
	// Unlike most methods of the master, this one starts with a small letter.
	return c.Admin.Procedure(ctx, "truncateTable", &pb.TruncateTableRequest{TableName: rpc.TableName(table)})
}

// MoveRegion has the region that holds a key go to another RegionServer, and waits until it is there.
func (c *Cluster) MoveRegion(ctx context.Context, table, key string) error {
	first, err := c.Admin.Locate(ctx, table, []byte(key))
	if err != nil {
		return err
	}
	return c.changeRegion(ctx, table, key, func(r *rpc.Region) (bool, error) {
		if r.Server != first.Server {
			return true, nil
		}
		// The master wants the hash with which the region's name ends, before its last dot.
		name := r.Name.Value
		return false, c.move(ctx, name[len(name)-33:len(name)-1])
	})
}

// MoveMeta has hbase:meta go to another RegionServer. Its one region has the same hash everywhere.
func (c *Cluster) MoveMeta(ctx context.Context) error {
	return c.move(ctx, []byte("1588230740"))
}

func (c *Cluster) move(ctx context.Context, hash []byte) error {
	region := &pb.RegionSpecifier{Type: pb.RegionSpecifier_ENCODED_REGION_NAME.Enum(), Value: hash}
	return c.Admin.Master(ctx, "MoveRegion", &pb.MoveRegionRequest{Region: region}, &pb.MoveRegionResponse{})
}

// SplitRegion waits until a region starts at the key. One that has come of a split can split again only once it has been compacted.
func (c *Cluster) SplitRegion(ctx context.Context, table, key string) error {
	return c.changeRegion(ctx, table, key, func(r *rpc.Region) (bool, error) {
		if string(r.StartKey) == key {
			return true, nil
		}
		return false, c.Admin.SplitRegion(ctx, r, []byte(key))
	})
}

// changeRegion asks for a change until it is done, since the master refuses or ignores one while a region is in transition.
func (c *Cluster) changeRegion(ctx context.Context, table, key string, ask func(*rpc.Region) (done bool, err error)) error {
	_, err := backoff.Retry(ctx, func() (bool, error) {
		r, err := c.Admin.Locate(ctx, table, []byte(key))
		if err != nil {
			return false, err
		}
		if done, err := ask(r); !done {
			return false, fmt.Errorf("the region of %s in %s has not changed: %w", key, table, err)
		}
		return true, nil
	}, backoff.WithBackOff(backoff.NewConstantBackOff(500*time.Millisecond)), backoff.WithMaxElapsedTime(3*time.Minute))
	return err
}

// KeysByRegion counts the keys that lie in each region of a table, by the region's first key.
func (c *Cluster) KeysByRegion(ctx context.Context, table string, keys []string) (map[string]int, error) {
	counts := map[string]int{}
	for _, key := range keys {
		r, err := c.Admin.Locate(ctx, table, []byte(key))
		if err != nil {
			return nil, err
		}
		counts[string(r.StartKey)]++
	}
	return counts, nil
}

// Compression gives that of a table's first column family.
func (c *Cluster) Compression(table string) (string, error) {
	var reply pb.GetTableDescriptorsResponse
	request := &pb.GetTableDescriptorsRequest{TableNames: []*pb.TableName{rpc.TableName(table)}}
	if err := c.Admin.Master(context.Background(), "GetTableDescriptors", request, &reply); err != nil {
		return "", err
	}
	for _, attribute := range reply.TableSchema[0].ColumnFamilies[0].Attributes {
		if string(attribute.First) == "COMPRESSION" {
			return string(attribute.Second), nil
		}
	}
	return "NONE", nil
}
