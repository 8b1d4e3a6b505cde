package hdfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"

	"dossier/storage/kerberos"
)

// The client library can log in by itself, but then sends its requests as they are, at any level of protection, and the NameNode takes them.
// So the library is set up as for an HDFS without Kerberos, and gets connections that are logged in already and protect all that passes.
const (
	plainGreeting = "hrpc\x09\x00\x00"
	saslGreeting  = "hrpc\x09\x00\xdf"
	// loginFailed starts the errors of a login, which have their remedy already.
	loginFailed = "log in to the NameNode"
)

var errNoKerberos = errors.New("it does not use Kerberos; check that --hadoop-conf is that of the HDFS in --lake")

// nameNodeLogin makes connections to NameNodes that require Kerberos.
type nameNodeLogin struct {
	*kerberos.Login
	// service is dfs.namenode.kerberos.principal, and wanted is hadoop.rpc.protection.
	service string
	wanted  []kerberos.Protection
	// agreed is the kerberos.Protection of the latest connection.
	agreed atomic.Uint32
}

func (l *nameNodeLogin) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, ioTimeout)
	defer cancel()
	session, err := l.handshake(ctx, conn, kerberos.OnHost(l.service, hostName(ctx, address)))
	if errors.Is(err, kerberos.ErrWeakProtection) {
		err = fmt.Errorf("%w; give hadoop.rpc.protection the same value on both", err)
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("%s: %w", loginFailed, err)
	}
	l.agreed.Store(uint32(session.Protection()))
	return &protectedConn{Conn: conn, session: session}, nil
}

// hostName is what _HOST stands for. As in Hadoop, a name is taken as it is, and an address gives the name that leads back to it.
func hostName(ctx context.Context, address string) string {
	host, _, _ := net.SplitHostPort(address)
	if ip := net.ParseIP(host); ip != nil {
		names, _ := net.DefaultResolver.LookupAddr(ctx, host)
		for _, name := range names {
			name = strings.TrimSuffix(name, ".")
			if ips, _ := net.DefaultResolver.LookupIP(ctx, "ip", name); slices.ContainsFunc(ips, ip.Equal) {
				return name
			}
		}
	}
	return host
}

func (l *nameNodeLogin) handshake(ctx context.Context, conn net.Conn, service string) (*kerberos.Session, error) {
	exchange := func(request []byte) (message, error) {
		if _, err := conn.Write(request); err != nil {
			return message{}, err
		}
		return readSASL(conn)
	}
	offer, err := exchange(append([]byte(saslGreeting), saslFrame(stateNegotiate, nil, nil)...))
	if err != nil {
		return nil, err
	}
	mechanisms := offer.texts[saslMechanisms]
	chosen := slices.IndexFunc(mechanisms, func(encoded []byte) bool {
		mechanism, _ := decode(encoded)
		return string(mechanism.text(mechanismMethod)) == "KERBEROS"
	})
	if chosen < 0 {
		return nil, errNoKerberos
	}
	handshake, token, err := l.Start(ctx, service, l.wanted)
	if err != nil {
		return nil, err
	}
	answer, err := exchange(saslFrame(stateInitiate, token, mechanisms[chosen]))
	if errors.Is(err, errRefused) {
		l.DropTickets()
	}
	for err == nil && answer.numbers[saslState] == stateChallenge {
		if token, err = handshake.Step(answer.text(saslToken)); err == nil {
			answer, err = exchange(saslFrame(stateResponse, token, nil))
		}
	}
	if err == nil && (answer.numbers[saslState] != stateSuccess || handshake.Session() == nil) {
		err = errors.New("it ended the login before it had proved who it is; check that --lake has the right address")
	}
	return handshake.Session(), err
}

// protectedConn carries the client library's frames, of which it writes each in one call.
type protectedConn struct {
	net.Conn
	session *kerberos.Session
	greeted bool
	unread  bytes.Reader
}

func (c *protectedConn) wraps() bool { return c.session.Protection() != kerberos.Authentication }

func (c *protectedConn) Write(frame []byte) (int, error) {
	sent := frame
	if !c.greeted {
		sent, c.greeted = bytes.TrimPrefix(frame, []byte(plainGreeting)), true
	}
	if len(sent) > 0 && c.wraps() {
		sent = saslFrame(stateWrap, c.session.Wrap(nil, sent), nil)
	}
	if _, err := c.Conn.Write(sent); err != nil {
		return 0, err
	}
	return len(frame), nil
}

func (c *protectedConn) Read(into []byte) (int, error) {
	if c.unread.Len() == 0 {
		frame, err := c.nextFrame()
		if err != nil {
			return 0, err
		}
		// The library would pass over the reason for a refusal that answers no call of its own.
		if _, err := bodyOf(frame); err != nil {
			return 0, err
		}
		c.unread.Reset(frame)
	}
	return c.unread.Read(into)
}

func (c *protectedConn) nextFrame() ([]byte, error) {
	if !c.wraps() {
		return readFrame(c.Conn)
	}
	wrapped, err := readSASL(c.Conn)
	if err != nil {
		return nil, err
	}
	return c.session.Unwrap(wrapped.text(saslToken))
}
