package metastore

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/apache/thrift/lib/go/thrift"

	"dossier/storage/kerberos"
)

// In Thrift's SASL, each message of the handshake is one of these statuses and a frame. After it, all traffic is in frames.
// A frame is a length in four bytes, and a payload.
const (
	saslStart byte = iota + 1
	saslOK
	saslBad
	saslError
	saslComplete
)

// logIn returns the stream that carries requests from then on.
func (c *Client) logIn(ctx context.Context, s *session) (io.ReadWriter, error) {
	host, _, _ := net.SplitHostPort(s.address)
	handshake, token, err := c.login.Start(ctx, kerberos.OnHost(c.service, host), c.wanted)
	if err != nil {
		return nil, err
	}
	message := appendFrame([]byte{saslStart}, []byte("GSSAPI"))
	for {
		status, challenge, err := exchange(s.conn, appendFrame(append(message, saslOK), token))
		switch {
		case err != nil:
			return nil, fmt.Errorf("log in with Kerberos: %w; if it has none, put its hive-site.xml in the folder of --hadoop-conf", err)
		case status == saslComplete && handshake.Session() != nil:
			return &frames{conn: s.conn, session: handshake.Session()}, nil
		case status == saslBad || status == saslError:
			return nil, fmt.Errorf("it refuses the Kerberos login: %.300s; check that its principal is %s", challenge, c.service)
		case status != saslOK:
			return nil, errors.New("it does not follow the Kerberos handshake; check its address")
		}
		if token, err = handshake.Step(challenge); err != nil {
			return nil, err
		}
		message = nil
	}
}

func exchange(conn net.Conn, message []byte) (status byte, payload []byte, err error) {
	if _, err := conn.Write(message); err != nil {
		return 0, nil, err
	}
	if err := binary.Read(conn, binary.BigEndian, &status); err != nil {
		return 0, nil, err
	}
	payload, err = readFrame(conn)
	return status, payload, err
}

func appendFrame(dst, payload []byte) []byte {
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(payload))), payload...)
}

func readFrame(from io.Reader) ([]byte, error) {
	var size uint32
	if err := binary.Read(from, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > thrift.DEFAULT_MAX_MESSAGE_SIZE {
		return nil, fmt.Errorf("it has sent a message of %d bytes, which is none of a metastore's", size)
	}
	payload := make([]byte, size)
	_, err := io.ReadFull(from, payload)
	return payload, err
}

// frames is a stream after the handshake. A request may span several.
type frames struct {
	conn    net.Conn
	session *kerberos.Session
	unread  bytes.Reader
}

func (f *frames) wraps() bool { return f.session.Protection() != kerberos.Authentication }

func (f *frames) Write(data []byte) (int, error) {
	payload := data
	if f.wraps() {
		payload = f.session.Wrap(nil, data)
	}
	if _, err := f.conn.Write(appendFrame(nil, payload)); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (f *frames) Read(into []byte) (int, error) {
	for f.unread.Len() == 0 {
		payload, err := readFrame(f.conn)
		if err == nil && f.wraps() {
			payload, err = f.session.Unwrap(payload)
		}
		if err != nil {
			return 0, err
		}
		f.unread.Reset(payload)
	}
	return f.unread.Read(into)
}
