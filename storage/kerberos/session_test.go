package kerberos

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/types"
	"pgregory.net/rapid"
)

// peer is a server's end of a session, made of gokrb5's own ciphers.
type peer struct {
	t   *rapid.T
	key types.EncryptionKey
}

func drawSession(t *rapid.T, level Protection) (*Session, peer) {
	id, size := rapid.SampledFrom(aesTypes).Draw(t, "type"), 32
	if id == etypeID.AES128_CTS_HMAC_SHA1_96 || id == etypeID.AES128_CTS_HMAC_SHA256_128 {
		size = 16
	}
	p := peer{t, types.EncryptionKey{KeyType: id, KeyValue: rapid.SliceOfN(rapid.Byte(), size, size).Draw(t, "key")}}
	s, err := newSession(p.key, false, 7, 100)
	p.check(err)
	s.protection = level
	return s, p
}

func (p peer) check(err error) {
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p peer) wrap(message []byte, level Protection, number uint64) []byte {
	kind, err := crypto.GetEtype(p.key.KeyType)
	p.check(err)
	if level == Privacy {
		header := binary.BigEndian.AppendUint64([]byte{5, 4, fromServer | sealed, 0xff, 0, 0, 0, 0}, number)
		_, body, err := kind.EncryptMessage(p.key.KeyValue, slices.Concat(message, header), keyusage.GSSAPI_ACCEPTOR_SEAL)
		p.check(err)
		return append(header, body...)
	}
	signed := gssapi.WrapToken{Flags: fromServer, EC: uint16(kind.GetHMACBitLength() / 8), SndSeqNum: number, Payload: message}
	p.check(signed.SetCheckSum(p.key, keyusage.GSSAPI_ACCEPTOR_SEAL))
	token, err := signed.Marshal()
	p.check(err)
	return token
}

func (p peer) unwrap(token []byte, level Protection) []byte {
	if level == Privacy {
		plain, err := crypto.DecryptMessage(token[headerBytes:], p.key, keyusage.GSSAPI_INITIATOR_SEAL)
		p.check(err)
		return bytes.TrimSuffix(plain, token[:headerBytes])
	}
	var signed gssapi.WrapToken
	p.check(signed.Unmarshal(token, false))
	_, err := signed.Verify(p.key, keyusage.GSSAPI_INITIATOR_SEAL)
	p.check(err)
	return signed.Payload
}

var (
	wrappingLevels = rapid.SampledFrom([]Protection{Integrity, Privacy})
	shortMessages  = rapid.SliceOfN(rapid.Byte(), 1, 100)
)

func TestTokensAgreeWithAnotherImplementation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		level := wrappingLevels.Draw(t, "level")
		s, server := drawSession(t, level)
		for number := range uint64(3) {
			message := shortMessages.Draw(t, "message")
			sent := s.Wrap([]byte("kept"), message)
			if got := server.unwrap(sent[4:], level); !bytes.Equal(got, message) || binary.BigEndian.Uint64(sent[12:]) != 7+number {
				t.Fatalf("the server reads %x from %x", got, sent)
			}
			// Windows moves a token's end to its front.
			token := server.wrap(message, level, 100+number)
			rotation := rapid.IntRange(0, len(token)-headerBytes).Draw(t, "rotation")
			token = slices.Concat(token[:headerBytes], token[len(token)-rotation:], token[headerBytes:len(token)-rotation])
			binary.BigEndian.PutUint16(token[6:], uint16(rotation))
			if got, err := s.Unwrap(token); err != nil || !bytes.Equal(got, message) {
				t.Fatalf("the client reads %x, %v", got, err)
			}
		}
	})
}

func TestOnlyTheServersNextTokenIsTaken(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		level := wrappingLevels.Draw(t, "level")
		s, server := drawSession(t, level)
		message := shortMessages.Draw(t, "message")
		flipped, good := server.wrap(message, level, 100), server.wrap(message, level, 100)
		// The rotation is not signed, and one by the body's whole length changes nothing.
		flipped[rapid.IntRange(0, len(flipped)-1).Filter(func(i int) bool { return i/2 != 3 }).Draw(t, "byte")] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
		bad := map[string][]byte{
			"changed": flipped, "cut short": bytes.Clone(good[:rapid.IntRange(0, len(good)-1).Draw(t, "length")]),
			"repeated": server.wrap(message, level, 99), "early": server.wrap(message, level, 101), "the client's own": s.Wrap(nil, message),
		}
		if level == Privacy {
			bad["only signed"] = server.wrap(message, Integrity, 100)
		}
		for name, token := range bad {
			if _, err := s.Unwrap(token); err == nil {
				t.Fatalf("a token that is %s was taken", name)
			}
		}
		_, err := s.Unwrap(good)
		server.check(err)
	})
}

func TestProtectionIsNeverWeakerThanAskedFor(t *testing.T) {
	const all = Authentication | Integrity | Privacy
	for _, c := range []struct {
		setting       string
		offered, want Protection
	}{
		{"", all, Privacy},
		{"authentication", all, Authentication},
		{"authentication", Privacy, Privacy},
		{"Privacy, auth-int", Authentication | Integrity, Integrity},
		{"privacy", Authentication | Integrity, 0},
	} {
		wanted, err := ParseProtections(c.setting)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := choose(c.offered, wanted); got != c.want || errors.Is(err, ErrWeakProtection) != (c.want == 0) {
			t.Errorf("%q among %s gives %s, %v", c.setting, c.offered, got, err)
		}
	}
	if _, err := ParseProtections("private"); err == nil {
		t.Error("a misspelt level was taken")
	}
}
