package kerberos

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/jcmturner/gokrb5/v8/asn1tools"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/chksumtype"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/spnego"
	"github.com/jcmturner/gokrb5/v8/types"
)

// ErrWeakProtection is the error of a server that offers less protection than was asked for.
var ErrWeakProtection = errors.New("the server protects its messages too little")

var errUnproved = errors.New("the server has not proved that it has the key of its principal; check its address, and its keytab")

// requestPrefix is Kerberos's object identifier, and the ID of a token with an AP-REQ (RFC 4121, section 4.1).
const requestPrefix = "\x06\x09\x2a\x86\x48\x86\xf7\x12\x01\x02\x02" + "\x01\x00"

// shortestReply is a block of noise and the longest checksum. Any real AP-REP has more.
const shortestReply = 16 + 24

// Handshake is the client's side of SASL's GSSAPI mechanism (RFC 4752). The caller carries its tokens:
//
//	handshake, token, err := login.Start(ctx, "hbase/host@REALM", wanted)
//	for send(token); handshake.Session() == nil; send(token) {
//		token, err = handshake.Step(receive())
//	}
//
// That makes three tokens from the client, of which the second is empty, and two from the server.
type Handshake struct {
	wanted        []Protection
	ticketKey     types.EncryptionKey
	authenticator types.Authenticator
	session       *Session
}

// Start gets a ticket for a service, such as hbase/host or hbase/host@REALM, and returns the first token.
// The session gets the first wanted level that the server offers, or else a stronger one. With none wanted, it gets the strongest.
func (l *Login) Start(ctx context.Context, service string, wanted []Protection) (*Handshake, []byte, error) {
	t, err := l.ticket(ctx, service)
	if err != nil {
		return nil, nil, err
	}
	return start(t, wanted)
}

func start(t ticket, wanted []Protection) (*Handshake, []byte, error) {
	if _, err := aesType(t.key); err != nil {
		return nil, nil, err
	}
	authenticator, err := types.NewAuthenticator(t.clientRealm, t.client)
	if err != nil {
		return nil, nil, err
	}
	// Connections share a ticket, so each has a key of its own.
	if err := authenticator.GenerateSeqNumberAndSubKey(t.key.KeyType, len(t.key.KeyValue)); err != nil {
		return nil, nil, err
	}
	// In place of a checksum go the length of the channel binding, an empty binding, and the flags (RFC 4121, section 4.1.1).
	options := make([]byte, 24)
	binary.LittleEndian.PutUint32(options, 16)
	binary.LittleEndian.PutUint32(options[20:],
		gssapi.ContextFlagMutual|gssapi.ContextFlagReplay|gssapi.ContextFlagSequence|gssapi.ContextFlagConf|gssapi.ContextFlagInteg)
	authenticator.Cksum = types.Checksum{CksumType: chksumtype.GSSAPI, Checksum: options}
	request, err := messages.NewAPReq(t.Ticket, t.key, authenticator)
	if err != nil {
		return nil, nil, err
	}
	types.SetFlag(&request.APOptions, flags.APOptionMutualRequired)
	encoded, err := request.Marshal()
	token := asn1tools.AddASNAppTag(append([]byte(requestPrefix), encoded...), 0)
	return &Handshake{wanted: wanted, ticketKey: t.key, authenticator: authenticator}, token, err
}

// Step takes the server's next token, and returns the one to send it, which may be empty.
func (h *Handshake) Step(challenge []byte) ([]byte, error) {
	if h.session == nil {
		return []byte{}, h.checkServer(challenge)
	}
	if h.Session() != nil {
		return nil, errors.New("the server goes on with a Kerberos handshake that is complete")
	}
	offer, err := h.session.Unwrap(bytes.Clone(challenge))
	if err != nil {
		return nil, err
	}
	if len(offer) != 4 {
		return nil, fmt.Errorf("the server's offer of protection has %d bytes instead of 4", len(offer))
	}
	level, err := choose(Protection(offer[0]), h.wanted)
	if err != nil {
		return nil, err
	}
	// The level is followed by the size of the largest token that the client takes, which is 0 if there will be none.
	choice := []byte{byte(level), 0xff, 0xff, 0xff}
	if level == Authentication {
		clear(choice[1:])
	}
	token := h.session.Wrap(nil, choice)
	h.session.protection = level
	return token, nil
}

// checkServer reads the AP-REP, in which the server repeats the request's time under the ticket's key.
func (h *Handshake) checkServer(challenge []byte) error {
	var token spnego.KRB5Token
	if err := token.Unmarshal(challenge); err != nil {
		return errUnproved
	}
	if token.IsKRBError() {
		return explain(fmt.Errorf("the server refuses the Kerberos ticket: %w", token.KRBError))
	}
	// gokrb5 slices a ciphertext without a look at its length.
	if !token.IsAPRep() || len(token.APRep.EncPart.Cipher) < shortestReply {
		return errUnproved
	}
	var reply messages.EncAPRepPart
	plain, err := crypto.DecryptEncPart(token.APRep.EncPart, h.ticketKey, keyusage.AP_REP_ENCPART)
	if err != nil || reply.Unmarshal(plain) != nil || reply.CTime.Unix() != h.authenticator.CTime.Unix() || reply.Cusec != h.authenticator.Cusec {
		return errUnproved
	}
	key, serversKey := h.authenticator.SubKey, len(reply.Subkey.KeyValue) > 0
	if serversKey {
		key = reply.Subkey
	}
	h.session, err = newSession(key, serversKey, uint64(h.authenticator.SeqNumber), uint32(reply.SequenceNumber))
	return err
}

// Session is nil until Step has returned the last token.
func (h *Handshake) Session() *Session {
	if h.session == nil || h.session.protection == 0 {
		return nil
	}
	return h.session
}
