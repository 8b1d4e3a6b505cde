package rpc

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
)

// gohbase lacks some of HBase's messages and fields. Those are written and read by their numbers.

// Fields makes a message from its first fields. Each is bytes, an encoded message, a bool, or nil to leave it out.
func Fields(values ...any) proto.Message {
	var encoded []byte
	for i, value := range values {
		switch number := protowire.Number(i + 1); value := value.(type) {
		case []byte:
			encoded = protowire.AppendBytes(protowire.AppendTag(encoded, number, protowire.BytesType), value)
		case bool:
			encoded = protowire.AppendVarint(protowire.AppendTag(encoded, number, protowire.VarintType), protowire.EncodeBool(value))
		}
	}
	message := &emptypb.Empty{}
	message.ProtoReflect().SetUnknown(encoded)
	return message
}

// valuesOf gives each value that a field has in an encoded message: its bytes, or for a number, its varint.
func valuesOf(message []byte, wanted protowire.Number) (values [][]byte) {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil
		}
		value := message[protowire.SizeTag(number):size]
		if kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		if number == wanted {
			values = append(values, value)
		}
		message = message[size:]
	}
	return values
}

// bytesField gives one field of an encoded message, or nil.
func bytesField(message []byte, wanted protowire.Number) []byte {
	return append(valuesOf(message, wanted), nil)[0]
}

// isSet reports whether a bool is true, or an enum is not its first value.
func isSet(message []byte, wanted protowire.Number) bool {
	value, _ := protowire.ConsumeVarint(bytesField(message, wanted))
	return value != 0
}
