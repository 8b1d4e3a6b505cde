package hdfs

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
)

// A frame of Hadoop's RPC is a length, and then protobuf messages that each have a length too: a header, and a body.
// The client library keeps the generated types of RpcHeader.proto to itself, so the few fields that a login needs are named here.
const (
	// In RpcRequestHeaderProto.
	requestKind, requestOperation, requestCall, requestClient protowire.Number = 1, 2, 3, 4
	// In RpcResponseHeaderProto.
	responseStatus, responseException, responseMessage protowire.Number = 2, 4, 5
	// In RpcSaslProto.
	saslState, saslToken, saslMechanisms protowire.Number = 2, 3, 4
	// In its SaslAuth.
	mechanismMethod protowire.Number = 1
)

// The values of saslState.
const (
	stateSuccess = iota
	stateNegotiate
	stateInitiate
	stateChallenge
	stateResponse
	stateWrap
)

const (
	kindProtobuf = 2
	saslCall     = -33
	// statusFatal comes before the NameNode hangs up.
	statusFatal = 2
	// largestFrame is the default of ipc.maximum.response.length.
	largestFrame = 128 << 20
)

var (
	errMalformed = errors.New("the answer is not Hadoop's RPC; check that --lake has the NameNode's RPC port")
	errRefused   = errors.New("the NameNode refuses")
)

// message is a decoded protobuf message.
type message struct {
	numbers map[protowire.Number]uint64
	texts   map[protowire.Number][][]byte
}

func decode(encoded []byte) (message, error) {
	m := message{map[protowire.Number]uint64{}, map[protowire.Number][][]byte{}}
	for len(encoded) > 0 {
		field, kind, length := protowire.ConsumeField(encoded)
		if length < 0 {
			return m, errMalformed
		}
		_, _, tag := protowire.ConsumeTag(encoded)
		switch kind {
		case protowire.VarintType:
			m.numbers[field], _ = protowire.ConsumeVarint(encoded[tag:])
		case protowire.BytesType:
			text, _ := protowire.ConsumeBytes(encoded[tag:])
			m.texts[field] = append(m.texts[field], text)
		default: // no field that is read has another kind
		}
		encoded = encoded[length:]
	}
	return m, nil
}

func (m message) text(field protowire.Number) []byte {
	if len(m.texts[field]) == 0 {
		return nil
	}
	return m.texts[field][0]
}

func appendNumber(to []byte, field protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(to, field, protowire.VarintType), value)
}

func appendText(to []byte, field protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(to, field, protowire.BytesType), value)
}

func newFrame(header, body []byte) []byte {
	frame := protowire.AppendBytes(protowire.AppendBytes(make([]byte, 4), header), body)
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	return frame
}

// saslFrame leaves out a token or a mechanism that is nil.
func saslFrame(state uint64, token, mechanism []byte) []byte {
	header := appendNumber(appendNumber(nil, requestKind, kindProtobuf), requestOperation, 0)
	header = appendText(appendNumber(header, requestCall, protowire.EncodeZigZag(saslCall)), requestClient, nil)
	body := appendNumber(nil, saslState, state)
	if token != nil {
		body = appendText(body, saslToken, token)
	}
	if mechanism != nil {
		body = appendText(body, saslMechanisms, mechanism)
	}
	return newFrame(header, body)
}

// readFrame returns a whole frame, with its length. Memory grows with the bytes that arrive, not with what the length claims.
func readFrame(from io.Reader) ([]byte, error) {
	var frame bytes.Buffer
	if _, err := io.CopyN(&frame, from, 4); err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(frame.Bytes())
	if length > largestFrame {
		return nil, errMalformed
	}
	_, err := io.CopyN(&frame, from, int64(length))
	return frame.Bytes(), err
}

// bodyOf returns the body of an answer, or the reason with which the NameNode ends the connection.
func bodyOf(frame []byte) ([]byte, error) {
	encoded, length := protowire.ConsumeBytes(frame[min(4, len(frame)):])
	if length < 0 {
		return nil, errMalformed
	}
	header, err := decode(encoded)
	if err == nil && header.numbers[responseStatus] == statusFatal {
		err = fmt.Errorf("%w: %s: %s", errRefused, header.text(responseException), header.text(responseMessage))
	}
	body, _ := protowire.ConsumeBytes(frame[4+length:])
	return body, err
}

func readSASL(from io.Reader) (message, error) {
	frame, err := readFrame(from)
	if err != nil {
		return message{}, err
	}
	body, err := bodyOf(frame)
	if err != nil {
		return message{}, err
	}
	return decode(body)
}
