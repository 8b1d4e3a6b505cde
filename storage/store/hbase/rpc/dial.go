package rpc

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/tsuna/gohbase/pb"
	"google.golang.org/protobuf/proto"

	"dossier/storage/kerberos"
)

// service is the set of methods that a connection is opened for.
type service string

const (
	regionService service = "ClientService"
	adminService  service = "AdminService"
	masterService service = "MasterService"
)

const (
	dialTimeout = 5 * time.Second
	// A login may have to pass over a KDC that does not answer.
	loginTimeout = 20 * time.Second

	// A connection starts with HBase's name, the protocol's version, and the kind of login.
	simplePreamble   = "HBas\x00\x50"
	kerberosPreamble = "HBas\x00\x51"
	// A server without Kerberos sends this in place of a token's length.
	switchToSimple = -88
	// Without Kerberos, existing tables belong to this user.
	simpleUser = "root"

	largestLoginToken = 1 << 20
)

// dial opens a connection in up to four steps: TCP, TLS, the login, and the header that names the service.
func (sec security) dial(ctx context.Context, address string, service service) (_ *stream, err error) {
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	socket, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	keep := context.AfterFunc(ctx, func() { _ = socket.Close() })
	defer func() {
		if !keep() {
			err = errors.New("it has not answered the login in time")
		}
		if err != nil {
			_ = socket.Close()
		}
	}()
	host, _, _ := net.SplitHostPort(address)
	transport := socket
	if sec.tls != nil {
		config := sec.tls.Clone()
		config.ServerName = host
		secured := tls.Client(socket, config)
		if err := secured.Handshake(); err != nil {
			return nil, fmt.Errorf("start TLS: %w", err)
		}
		transport = secured
	}
	s := newStream(socket, transport)
	// Servers send a Get's cells beside the message, which spares both sides a copy, only to a client of a later version.
	header := &pb.ConnectionHeader{
		ServiceName: new(string(service)), CellBlockCodecClass: new("org.apache.hadoop.hbase.codec.KeyValueCodec"),
		VersionInfo: &pb.VersionInfo{Version: new("2.0.0"), Url: new(""), Revision: new(""), User: new("dossier"), Date: new(""), SrcChecksum: new("")},
	}
	var hello []byte
	if sec.login == nil {
		hello, header.UserInfo = []byte(simplePreamble), &pb.UserInformation{EffectiveUser: new(simpleUser)}
	} else if err := sec.logIn(ctx, s, kerberos.OnHost(sec.principals[service], host)); err != nil {
		return nil, err
	}
	encoded, err := proto.Marshal(header)
	if err != nil {
		return nil, err
	}
	return s, s.write(appendSized(hello, encoded))
}

func appendSized(dst, content []byte) []byte {
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(content))), content...)
}

// logIn carries the handshake's tokens, each with its length. The server does not answer the last.
func (sec security) logIn(ctx context.Context, s *stream, principal string) error {
	handshake, token, err := sec.login.Start(ctx, principal, sec.wanted)
	if err != nil && (ctx.Err() != nil || strings.Contains(err.Error(), "Networking_Error")) { // gokrb5 names its causes only in text
		return err // the KDC may be back soon
	} else if err != nil {
		return finalError{err}
	}
	for err = s.write(appendSized([]byte(kerberosPreamble), token)); err == nil && handshake.Session() == nil; err = s.write(appendSized(nil, token)) {
		challenge, err := readChallenge(s.in)
		switch {
		case errors.As(err, new(*Exception)):
			sec.login.DropTickets() // the server may have new keys
			return fmt.Errorf("log in as %s to %s: %w", sec.login.Principal(), principal, err)
		case errors.Is(err, errNoKerberos):
			return err
		case err != nil:
			return fmt.Errorf("%w during the login: %w", errLost, err)
		}
		if token, err = handshake.Step(challenge); err != nil {
			return finalError{err}
		}
	}
	if err == nil {
		s.protect(handshake.Session())
	}
	return err
}

var errNoKerberos = finalError{errors.New("it has no Kerberos, but hbase-site.xml says that it has; give --hbase-conf the configuration of this HBase")}

// readChallenge reads a status, and then either a token or an exception's class and message.
func readChallenge(in io.Reader) ([]byte, error) {
	var status int32
	if err := binary.Read(in, binary.BigEndian, &status); err != nil {
		return nil, err
	}
	first, err := readLoginField(in)
	if err != nil || status == 0 {
		return first, err
	}
	message, err := readLoginField(in)
	if err != nil {
		return nil, err
	}
	return nil, newException(string(first), string(message), true)
}

func readLoginField(in io.Reader) ([]byte, error) {
	var size int32
	switch err := binary.Read(in, binary.BigEndian, &size); {
	case err != nil:
		return nil, err
	case size == switchToSimple:
		return nil, errNoKerberos
	case size > largestLoginToken:
		return nil, errMalformed
	}
	field := make([]byte, max(0, size)) // Java's null has the length -1
	_, err := io.ReadFull(in, field)
	return field, err
}
