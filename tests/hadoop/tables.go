package hadoop

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/tsuna/gohbase"
	"github.com/tsuna/gohbase/hrpc"
	"github.com/tsuna/gohbase/pb"
	"google.golang.org/protobuf/proto"
)

// disable takes a table out of service, which HBase requires before it drops or truncates one.
func (c *Cluster) disable(ctx context.Context, table string) (gohbase.AdminClient, error) {
	logrus.SetOutput(io.Discard) // gohbase logs every retry
	admin := gohbase.NewAdminClient(c.zooKeeper)
	return admin, admin.DisableTable(hrpc.NewDisableTable(ctx, []byte(table)))
}

// DropTable does what `disable` and `drop` do in HBase's shell.
func (c *Cluster) DropTable(ctx context.Context, table string) error {
	admin, err := c.disable(ctx, table)
	if err != nil {
		return err
	}
	return admin.DeleteTable(hrpc.NewDeleteTable(ctx, []byte(table)))
}

// TruncateTable does what `truncate` does in HBase's shell, and waits until the table serves again.
func (c *Cluster) TruncateTable(ctx context.Context, table string) error {
	admin, err := c.disable(ctx, table)
	if err != nil {
		return err
	}
	if _, err := admin.(gohbase.RPCClient).SendRPC(truncateCall{hrpc.NewDisableTable(ctx, []byte(table))}); err != nil {
		return err
	}
	reader := gohbase.NewClient(c.zooKeeper)
	defer reader.Close()
	for ; ; time.Sleep(100 * time.Millisecond) {
		get, _ := hrpc.NewGetStr(ctx, table, "any") // it fails only on an option
		if _, err := reader.Get(get); !errors.Is(err, gohbase.TableNotFound) {
			return err
		}
	}
}

// truncateCall is a call to the master that gohbase lacks. It borrows all but its messages from another call.
type truncateCall struct{ *hrpc.DisableTable }

// Unlike the other methods of the master, this one starts with a small letter.
func (truncateCall) Name() string { return "truncateTable" }

func (t truncateCall) ToProto() proto.Message {
	return &pb.TruncateTableRequest{TableName: &pb.TableName{Namespace: []byte("default"), Qualifier: t.Table()}}
}

func (truncateCall) NewResponse() proto.Message { return &pb.TruncateTableResponse{} }

// KeysByRegion counts the keys that lie in each region of a table, by the region's first key.
func (c *Cluster) KeysByRegion(ctx context.Context, table string, keys []string) (map[string]int, error) {
	reader, counts := gohbase.NewClient(c.zooKeeper, gohbase.FlushInterval(0)), map[string]int{}
	defer reader.Close()
	for _, key := range keys {
		get, _ := hrpc.NewGetStr(ctx, table, key) // it fails only on an option
		if _, err := reader.Get(get); err != nil {
			return nil, err
		}
		counts[string(get.Region().StartKey())]++
	}
	return counts, nil
}

// Compression gives that of a table's first column family.
func (c *Cluster) Compression(table string) (string, error) {
	reply, err := gohbase.NewAdminClient(c.zooKeeper).(gohbase.RPCClient).SendRPC(describeCall{hrpc.NewDisableTable(context.Background(), []byte(table))})
	if err != nil {
		return "", err
	}
	for _, attribute := range reply.(*pb.GetTableDescriptorsResponse).TableSchema[0].ColumnFamilies[0].Attributes {
		if string(attribute.First) == "COMPRESSION" {
			return string(attribute.Second), nil
		}
	}
	return "NONE", nil
}

// describeCall is like truncateCall.
type describeCall struct{ *hrpc.DisableTable }

func (describeCall) Name() string { return "GetTableDescriptors" }

func (d describeCall) ToProto() proto.Message {
	return &pb.GetTableDescriptorsRequest{TableNames: []*pb.TableName{{Namespace: []byte("default"), Qualifier: d.Table()}}}
}

func (describeCall) NewResponse() proto.Message { return &pb.GetTableDescriptorsResponse{} }
