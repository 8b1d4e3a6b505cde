// Package metastore is a client of Hive's metastore, for the tables that Dossier registers there.
//
// Invariants:
//
//  1. Each call has a connection of its own, to the first server that answers, and ends within the timeout.
//  2. A call is never sent twice. After an error a change may have been made or not, and the caller finds out by trying again.
//  3. A change starts from the server's own record, so what others have set on a database or table stays.
package metastore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/user"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
	hive "github.com/beltran/gohive/hive_metastore"

	"dossier/storage/kerberos"
)

const (
	defaultPort    = "9083"
	defaultTimeout = time.Minute
)

// The errors that callers tell apart.
var (
	ErrNotFound = errors.New("it does not exist")
	ErrExists   = errors.New("it exists already")
	ErrChanged  = errors.New("someone else has changed it")
)

// Config says how to reach a metastore.
type Config struct {
	// URIs are its servers, as in "thrift://hms1:9083,thrift://hms2:9083".
	URIs string
	// Conf is the folder of --hadoop-conf. A hive-site.xml in it says whether the servers ask for Kerberos, and as whom they run.
	Conf        string
	Credentials kerberos.Credentials
	// Principal is the servers' own, if it is not to be taken from there. _HOST in it stands for each one's name.
	Principal string
	// Timeout bounds a call. A server gets a sixth of it to accept a connection. The default is a minute.
	Timeout time.Duration
}

// Client is safe for concurrent use, and holds no connection between calls.
type Client struct {
	addresses []string
	timeout   time.Duration
	user      string
	// login is nil without Kerberos.
	login   *kerberos.Login
	service string
	wanted  []kerberos.Protection
	// first is the index of the server that answered last.
	first atomic.Int64
}

// New checks the configuration. It does not connect. The caller must close the client.
func New(config Config) (*Client, error) {
	c := &Client{timeout: cmp.Or(config.Timeout, defaultTimeout), user: os.Getenv("HADOOP_USER_NAME")}
	if current, err := user.Current(); err == nil {
		c.user = cmp.Or(c.user, current.Username)
	}
	for uri := range strings.SplitSeq(config.URIs, ",") {
		parsed, err := url.Parse(strings.TrimSpace(uri))
		if err != nil || parsed.Scheme != "thrift" || parsed.Hostname() == "" {
			return nil, fmt.Errorf("%q is not the address of a Hive metastore; write thrift://HOST:PORT, with commas between several", uri)
		}
		c.addresses = append(c.addresses, net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), defaultPort)))
	}
	if err := c.configure(config); err != nil {
		return nil, err
	}
	return c, nil
}

// Close ends the renewal of tickets.
func (c *Client) Close() {
	if c.login != nil {
		c.login.Close()
	}
}

// session is one connection.
type session struct {
	*hive.ThriftHiveMetastoreClient
	conn    net.Conn
	address string
}

// call runs some requests on one connection. What says what they do, for an error.
func (c *Client) call(ctx context.Context, what string, timeout time.Duration, requests func(context.Context, *session) error) error {
	s, err := c.connect(ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	defer s.conn.Close()
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %s", timeout))
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = s.conn.Close() })()
	if err := requests(ctx, s); err != nil {
		return fmt.Errorf("%s in the Hive metastore at %s: %w", what, s.address, cmp.Or(context.Cause(ctx), plain(err)))
	}
	return nil
}

func (c *Client) connect(ctx context.Context) (*session, error) {
	var failures []string
	first := int(c.first.Load())
	for i := range c.addresses {
		at := (first + i) % len(c.addresses)
		s, err := c.open(ctx, c.addresses[at])
		if err == nil {
			c.first.Store(int64(at))
			return s, nil
		} else if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		failures = append(failures, fmt.Sprintf("the Hive metastore at %s: %v", c.addresses[at], err))
	}
	return nil, errors.New(strings.Join(failures, "; "))
}

// open waits for the server's first answer, since the kernel also accepts connections for one that is frozen.
func (c *Client) open(ctx context.Context, address string) (*session, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout/6, fmt.Errorf("no answer within %s", c.timeout/6))
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	s := &session{conn: conn, address: address}
	err = c.greet(ctx, s)
	if !stop() || err != nil {
		_ = conn.Close()
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return s, nil
}

func (c *Client) greet(ctx context.Context, s *session) error {
	if c.login != nil {
		stream, err := c.logIn(ctx, s)
		s.use(stream)
		return err
	}
	s.use(s.conn)
	// The server then makes folders as this user, and not as itself.
	if _, err := s.SetUgi(ctx, c.user, []string{}); err != nil && !isRefusal(err) {
		return fmt.Errorf("%w; if it asks for Kerberos, put its hive-site.xml in the folder of --hadoop-conf, and give --keytab", err)
	}
	return nil
}

func (s *session) use(stream io.ReadWriter) {
	protocol := thrift.NewTBinaryProtocolConf(thrift.NewStreamTransportRW(stream), nil)
	s.ThriftHiveMetastoreClient = hive.NewThriftHiveMetastoreClient(thrift.NewTStandardClient(protocol, protocol))
}

// refusal is what all exceptions of the metastore's interface have in common.
type refusal interface {
	error
	GetMessage() string
}

// isRefusal reports whether the server has answered, so that the connection is still good.
func isRefusal(err error) bool {
	_, declared := errors.AsType[refusal](err)
	_, undeclared := errors.AsType[thrift.TApplicationException](err)
	return declared || undeclared
}

// plain turns an exception into its first line. The others are a Java stack trace.
func plain(err error) error {
	exception, _ := errors.AsType[refusal](err)
	switch exception.(type) {
	case nil:
		return err
	case *hive.NoSuchObjectException:
		return ErrNotFound
	case *hive.AlreadyExistsException:
		return ErrExists
	}
	firstLine, _, _ := strings.Cut(exception.GetMessage(), "\n")
	if strings.Contains(firstLine, "The table has been modified") {
		return ErrChanged
	}
	return fmt.Errorf("%.500s", firstLine)
}
