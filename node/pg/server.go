// Package pg serves SQL over PostgreSQL's protocol, for psql, drivers and BI tools.
//
// Invariants:
//
//  1. The password is a token. It is checked again before each query, so revoking it takes effect on open connections.
//  2. A statement gives PostgreSQL's answer or an error. Package postgres translates queries, and what it or this package does not list is refused.
//  3. If the server has TLS, it asks for no password without it.
package pg

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"dossier/ingest/accept"
	"dossier/node/auth"
	"dossier/query/sql"
	"dossier/query/sql/postgres/datum"
	"dossier/query/sql/postgres/pgcatalog"
)

const (
	loginTimeout    = 30 * time.Second
	stallTimeout    = 2 * time.Minute
	mostConnections = 500
	longestPassword = 64 << 10
	longestMessage  = 2 << 20
)

// Auth is all that the server asks of the rest of the node. It must be safe for concurrent use.
type Auth interface {
	// Identify finds who presents an Authorization header. It refuses a token with an *auth.UnauthenticatedError.
	Identify(ctx context.Context, header []byte, from net.Addr, reads auth.Freshness) (auth.Caller, error)
	// Query runs SQL as the caller, until the context ends. The result must be closed.
	Query(ctx context.Context, caller *auth.Caller, r sql.Request) (*sql.Result, error)
}

// Server takes a token as the password, and any user name.
type Server struct {
	Auth Auth
	// TLS is nil on loopback. Otherwise clients must use it.
	TLS *tls.Config
	Log *slog.Logger

	// sessions has each *session by its secret key, which a request to cancel a query presents.
	sessions      sync.Map
	lastProcessID atomic.Uint32
}

// Serve runs until the context ends.
func (s *Server) Serve(ctx context.Context, port net.Listener) {
	accept.Serve(ctx, port, mostConnections, s.serveConnection, s.refuseConnection)
}

// refuseConnection waits for the startup message, since clients show no error that comes before TLS. A request to cancel a query still works.
func (s *Server) refuseConnection(ctx context.Context, conn net.Conn) {
	c := &session{Server: s, ctx: ctx, conn: conn}
	_, err := c.greet()
	if err == nil {
		err = datum.Errorf("53300",
			"this node already has %d SQL connections, which is its limit; close some that are idle, or shrink the client's pool", mostConnections)
	}
	c.sendError("FATAL", err)
	_ = c.flush()
}

func (s *Server) serveConnection(ctx context.Context, conn net.Conn) {
	c := &session{
		Server:     s,
		ctx:        ctx,
		conn:       conn,
		processID:  s.lastProcessID.Add(1),
		reported:   map[string]string{},
		types:      pgtype.NewMap(),
		statements: map[string]*statement{},
		portals:    map[string]*portal{},
	}
	defer func() {
		c.closePortals()
		if recover() != nil {
			s.Log.Error("a SQL session crashed", "stack", string(debug.Stack()))
		}
	}()
	_ = conn.SetDeadline(time.Now().Add(loginTimeout)) // a dead connection fails the read
	if err := c.logIn(); err != nil {
		c.sendError("FATAL", err)
		_ = c.flush()
		return
	}
	secret := make([]byte, 4)
	_, _ = rand.Read(secret) // it never fails
	key := string(secret)
	s.sessions.Store(key, c)
	defer s.sessions.Delete(key)
	_ = conn.SetDeadline(time.Time{})
	c.wire.SetMaxBodyLen(longestMessage)
	c.wire.Send(&pgproto3.AuthenticationOk{})
	c.reportSettings()
	c.wire.Send(&pgproto3.BackendKeyData{ProcessID: c.processID, SecretKey: secret})
	c.run()
}

var errHangUp = errors.New("the connection has ended")

// greet answers what comes before the startup message.
func (c *session) greet() (*pgproto3.StartupMessage, error) {
	for secure := false; ; {
		c.wire = pgproto3.NewBackend(c.conn, c.conn) // a new one, so that nothing sent before TLS is read after it
		message, err := c.wire.ReceiveStartupMessage()
		switch m := message.(type) {
		case *pgproto3.StartupMessage:
			if c.TLS != nil && !secure {
				return nil, datum.Errorf("28000", "this port needs TLS; connect with sslmode=verify-full, and the node's ca.pem as sslrootcert")
			}
			return m, nil
		case *pgproto3.CancelRequest:
			if other, found := c.sessions.Load(string(m.SecretKey)); found {
				other.(*session).cancelQuery("the query was cancelled")
			}
			return nil, errHangUp
		case *pgproto3.SSLRequest:
			if c.TLS != nil && !secure {
				_, err = c.conn.Write([]byte{'S'})
				c.conn = tls.Server(c.conn, c.TLS)
				secure = true
				break
			}
			_, err = c.conn.Write([]byte{'N'})
		case *pgproto3.GSSEncRequest:
			_, err = c.conn.Write([]byte{'N'})
		}
		if err != nil {
			return nil, errHangUp
		}
	}
}

func (c *session) logIn() error {
	startup, err := c.greet()
	if err != nil {
		return err
	}
	if name := cmp.Or(startup.Parameters["database"], pgcatalog.Database); name != pgcatalog.Database {
		return datum.Errorf("3D000", "there is no database %.64q; connect to %s", name, pgcatalog.Database)
	}
	if startup.ProtocolVersion != pgproto3.ProtocolVersion30 {
		c.wire.Send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion30})
	}
	c.wire.SetMaxBodyLen(longestPassword)
	c.wire.Send(&pgproto3.AuthenticationCleartextPassword{})
	if errors.Join(c.wire.Flush(), c.wire.SetAuthType(pgproto3.AuthTypeCleartextPassword)) != nil {
		return errHangUp
	}
	message, _ := c.wire.Receive()
	password, ok := message.(*pgproto3.PasswordMessage)
	if !ok {
		return errHangUp
	}
	c.header = []byte("Bearer " + password.Password)
	if _, err := c.identify(); err != nil {
		return err
	}
	c.initial, err = startupSettings(startup.Parameters)
	c.settings = c.initial
	return err
}

// identify comes before each query too, so that a revoked token or a changed role holds at once.
func (c *session) identify() (auth.Caller, error) {
	return c.Auth.Identify(c.ctx, c.header, c.conn.RemoteAddr(), auth.Latest)
}
