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
