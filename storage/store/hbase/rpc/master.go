package rpc

import (
	"context"
	"errors"
	"strings"

	"github.com/tsuna/gohbase/pb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
)

// Master calls the active master. One that is starting or is a standby refuses, and ZooKeeper is then asked again.
func (c *Client) Master(ctx context.Context, method string, request, response proto.Message) error {
	return retry(ctx, func() error { return c.tryMaster(ctx, method, request, response) })
}

func (c *Client) tryMaster(ctx context.Context, method string, request, response proto.Message) error {
	address, err := c.master.address(ctx)
	if err != nil {
		return err
	}
	if _, err = c.pool.call(ctx, masterTimeout, endpoint{address, masterService, Quick}, method, request, response); err != nil {
		c.master.forget()
	}
	return err
}

var errRunning = errors.New("the master is still at work on it")

// Procedure makes a call that starts work on the master, such as CreateTable, and waits for that work to end.
func (c *Client) Procedure(ctx context.Context, method string, request proto.Message) error {
	// All such responses have the procedure's ID as their first field.
	var started pb.CreateTableResponse
	if err := c.Master(ctx, method, request, &started); err != nil || started.ProcId == nil {
		return err
	}
	return retry(ctx, func() error {
		var result pb.GetProcedureResultResponse
		err := c.tryMaster(ctx, "getProcedureResult", &pb.GetProcedureResultRequest{ProcId: started.ProcId}, &result)
		switch e := result.GetException().GetGenericException(); {
		case err != nil:
			return err
		case e != nil:
			return newException(e.GetClassName(), e.GetMessage(), true)
		case result.GetState() == pb.GetProcedureResultResponse_RUNNING:
			return errRunning
		case result.GetState() == pb.GetProcedureResultResponse_NOT_FOUND:
			return finalError{errors.New("the master has lost track of " + method)}
		}
		return nil
	})
}

// SplitRegion asks for a region to be split at a key. It returns before that is done, and the master refuses while the region is not open.
func (c *Client) SplitRegion(ctx context.Context, r *Region, key []byte) error {
	info, err := proto.Marshal(r.RegionInfo)
	if err != nil {
		return err
	}
	return c.Master(ctx, "SplitRegion", Fields(info, key), &emptypb.Empty{})
}

// TableName is a table's name as the master takes it.
func TableName(table string) *pb.TableName {
	namespace, name, qualified := strings.Cut(table, ":")
	if !qualified {
		namespace, name = "default", table
	}
	return &pb.TableName{Namespace: []byte(namespace), Qualifier: []byte(name)}
}
