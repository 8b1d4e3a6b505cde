package kerberos

import (
	"bytes"
	"crypto/hmac"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/types"
)

// A wrap token's header has its ID, flags, a filler, the count of extra bytes, a rotation, and a sequence number (RFC 4121, section 4.2.6.2).
const (
	headerBytes = 16
	tokenID     = 0x0504

	fromServer     = 1
	sealed         = 2
	withServersKey = 4
)

var errTampered = errors.New("a message from the server fails its Kerberos check, so it was changed on the way")

// Session protects the messages of one connection. One goroutine may wrap while another unwraps.
// Tokens are numbered, so they must be sent in the order in which they were wrapped, and unwrapped in the order in which they came.
type Session struct {
	protection Protection
	keyFlag    byte
	out, in    *keys
	sent       uint64
	// Java counts in 32 bits.
	received uint32
}

func newSession(key types.EncryptionKey, serversKey bool, sent uint64, received uint32) (s *Session, err error) {
	s = &Session{sent: sent, received: received}
	if serversKey {
		s.keyFlag = withServersKey
	}
	if s.out, err = deriveKeys(key, keyusage.GSSAPI_INITIATOR_SEAL); err != nil {
		return nil, err
	}
	if s.in, err = deriveKeys(key, keyusage.GSSAPI_ACCEPTOR_SEAL); err != nil {
		return nil, err
	}
	return s, nil
}

// Protection is the level that was agreed. Under Authentication, the caller wraps and unwraps nothing.
func (s *Session) Protection() Protection { return s.protection }

// Wrap appends a message's token to dst, which must not overlap it. It sets no limit on the size, as Java's servers have none.
func (s *Session) Wrap(dst, message []byte) []byte {
	header := [headerBytes]byte{tokenID >> 8, tokenID & 0xff, s.keyFlag, 0xff}
	binary.BigEndian.PutUint64(header[8:], s.sent)
	s.sent++
	if s.protection == Privacy {
		header[2] |= sealed
		return s.out.seal(append(dst, header[:]...), message, header[:])
	}
	sum := s.out.sign(message, header[:])
	binary.BigEndian.PutUint16(header[4:], uint16(len(sum)))
	return append(append(append(dst, header[:]...), message...), sum...)
}

// Unwrap checks a token and returns its message. It works in place, so the message is a part of the token's memory.
func (s *Session) Unwrap(token []byte) ([]byte, error) {
	if len(token) <= headerBytes || binary.BigEndian.Uint16(token) != tokenID {
		return nil, errTampered
	}
	header, body := token[:headerBytes], token[headerBytes:]
	isSealed := header[2]&sealed != 0
	if header[2]&(fromServer|withServersKey) != fromServer|s.keyFlag || s.protection == Privacy && !isSealed {
		return nil, errTampered
	}
	if rotation := int(binary.BigEndian.Uint16(header[6:])) % len(body); rotation != 0 {
		copy(body, slices.Concat(body[rotation:], body[:rotation]))
	}
	clear(header[6:8])
	check := s.checkSigned
	if isSealed {
		check = s.checkSealed
	}
	message, ok := check(header, body, int(binary.BigEndian.Uint16(header[4:])))
	if !ok || binary.BigEndian.Uint32(header[12:]) != s.received {
		return nil, errTampered
	}
	s.received++
	return message, nil
}

// checkSealed expects the message, some padding and a copy of the header, all encrypted.
func (s *Session) checkSealed(header, body []byte, padding int) ([]byte, bool) {
	plain, ok := s.in.open(body)
	end := len(plain) - headerBytes - padding
	if !ok || end < 0 || !bytes.Equal(plain[end+padding:], header) {
		return nil, false
	}
	return plain[:end], true
}

// checkSigned expects the message, and a checksum of it and of the header without its counts.
func (s *Session) checkSigned(header, body []byte, sumBytes int) ([]byte, bool) {
	end := len(body) - sumBytes
	if end < 0 {
		return nil, false
	}
	clear(header[4:6])
	return body[:end], hmac.Equal(s.in.sign(body[:end], header), body[end:])
}
