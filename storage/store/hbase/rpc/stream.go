package rpc

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"dossier/storage/kerberos"
)

const (
	readBufferBytes = 128 << 10
	// A larger buffer is not kept for the next message.
	keptBufferBytes = 4 << 20
	// This is also the largest request that HBase takes by default.
	largestReply = 256 << 20
	writeTimeout = longestCall
)

var errMalformed = errors.New("its answer is not in HBase's protocol")

// stream is a connection's bytes, above TLS and Kerberos. One goroutine may write while another reads.
type stream struct {
	// transport is the socket, or TLS on it.
	socket, transport net.Conn
	in                *bufio.Reader

	// level is 0 without Kerberos. session is set if messages are wrapped: each token then has its length before it.
	level   kerberos.Protection
	session *kerberos.Session
	// unread is what is left of the message in the received token. Tokens and frames need not end together.
	sent, received, unread []byte
}

func newStream(socket, transport net.Conn) *stream {
	return &stream{socket: socket, transport: transport, in: bufio.NewReaderSize(transport, readBufferBytes)}
}

func (s *stream) protect(session *kerberos.Session) {
	s.level = session.Protection()
	if s.level != kerberos.Authentication {
		s.session = session
	}
}

// close goes past TLS, whose farewell could wait for a frozen server.
func (s *stream) close() { _ = s.socket.Close() }

func (s *stream) write(frames []byte) error {
	if s.session != nil {
		frames = s.session.Wrap(append(s.sent, 0, 0, 0, 0), frames)
		binary.BigEndian.PutUint32(frames, uint32(len(frames)-4))
		s.sent = reuse(frames)
	}
	_ = s.transport.SetWriteDeadline(time.Now().Add(writeTimeout)) // it fails only if the write will
	_, err := s.transport.Write(frames)
	return err
}

func reuse(buffer []byte) []byte {
	if cap(buffer) > keptBufferBytes {
		return nil
	}
	return buffer[:0]
}

// Read implements io.Reader.
func (s *stream) Read(p []byte) (int, error) {
	if s.session == nil {
		return s.in.Read(p)
	}
	for len(s.unread) == 0 {
		s.unread = nil
		token, err := readSized(s.in, s.received)
		if err != nil {
			return 0, err
		}
		s.received = reuse(token)
		if s.unread, err = s.session.Unwrap(token); err != nil {
			return 0, err
		}
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

// readSized reads a length and so many bytes, into the empty buffer if that has room.
func readSized(in io.Reader, buffer []byte) ([]byte, error) {
	var length [4]byte
	if _, err := io.ReadFull(in, length[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(length[:])
	if size > largestReply {
		return nil, errMalformed
	}
	buffer = slices.Grow(buffer, int(size))[:size]
	_, err := io.ReadFull(in, buffer)
	return buffer, err
}
