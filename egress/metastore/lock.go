package metastore

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	hive "github.com/beltran/gohive/hive_metastore"
)

// agent marks Dossier's locks.
const agent = "Dossier"

const lockPoll = 100 * time.Millisecond

// locked runs requests while it holds a table's lock.
//
// A lock outlives a node that is killed, for good if the server has no housekeeping. But no node holds one for longer than the timeout.
// So one of Dossier's that is still there a timeout after it was first seen is taken for left behind, and is released.
// If it had only just been granted, the condition of the write still lets only one change through.
func (c *Client) locked(ctx context.Context, t *Table, requests func(context.Context, *session) error) error {
	return c.call(ctx, "alter "+t.String(), 3*c.timeout, func(ctx context.Context, s *session) error {
		host, _ := os.Hostname()
		component := hive.NewLockComponent()
		component.Type, component.Level, component.OperationType = hive.LockType_EXCLUSIVE, hive.LockLevel_TABLE, hive.DataOperationType_NO_TXN
		component.Dbname, component.Tablename = strings.ToLower(t.Database), new(strings.ToLower(t.Name))
		lock, err := s.Lock(ctx, &hive.LockRequest{Component: []*hive.LockComponent{component}, User: c.user, Hostname: host, AgentInfo: agent})
		if isRefusal(err) {
			return requests(ctx, s)
		} else if err != nil {
			return err
		}
		defer c.unlock(ctx, s, lock.Lockid)
		if err := c.await(ctx, s, lock, component); err != nil {
			return err
		}
		defer time.AfterFunc(c.timeout, func() { _ = s.conn.Close() }).Stop()
		return requests(ctx, s)
	})
}

// unlock takes a new connection if the session's is lost, as it is once the caller has given up. If that fails too, the next to wait releases the lock.
func (c *Client) unlock(ctx context.Context, s *session, id int64) {
	release := func(ctx context.Context, s *session) error { return s.Unlock(ctx, &hive.UnlockRequest{Lockid: id}) }
	if err := release(ctx, s); err != nil && !isRefusal(err) {
		_ = c.call(context.WithoutCancel(ctx), "unlock", c.timeout/6, release)
	}
}

func (c *Client) await(ctx context.Context, s *session, lock *hive.LockResponse, on *hive.LockComponent) error {
	seen := map[int64]time.Time{}
	for start, id := time.Now(), lock.Lockid; lock.State == hive.LockState_WAITING; time.Sleep(lockPoll + time.Since(start)/20) {
		others, err := s.ShowLocks(ctx, &hive.ShowLocksRequest{Dbname: &on.Dbname, Tablename: on.Tablename})
		if err != nil {
			return err
		}
		for _, other := range others.Locks {
			if other.Lockid >= id {
				continue
			}
			if seen[other.Lockid].IsZero() {
				seen[other.Lockid] = time.Now()
			}
			switch waited := time.Since(seen[other.Lockid]); {
			case waited > c.timeout && other.GetAgentInfo() == agent:
				_ = s.Unlock(ctx, &hive.UnlockRequest{Lockid: other.Lockid}) // another node may have been quicker
			case waited > c.timeout:
				return fmt.Errorf("%s on %s has lock %d on it; wait for that work, or end it", other.User, other.Hostname, other.Lockid)
			}
		}
		if lock, err = s.CheckLock(ctx, &hive.CheckLockRequest{Lockid: id}); err != nil {
			return err
		}
	}
	if lock.State != hive.LockState_ACQUIRED {
		return errors.New("the server has refused its lock")
	}
	return nil
}
