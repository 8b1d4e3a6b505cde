package event

import (
	"bytes"
	"encoding/base64"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"dossier/model/value"
)

// withoutExtensions turns MongoDB's extended JSON, in any of its dialects, into plain JSON. Types that have no plain form stay as they are.
func withoutExtensions(text []byte) []byte {
	if !bytes.Contains(text, []byte(`{"$`)) {
		return text
	}
	return appendUnextended(nil, nil, text)
}

func appendUnextended(dst, _, text []byte) []byte {
	if !bytes.HasPrefix(text, []byte(`{"$`)) {
		return rewrite(dst, text, appendUnextended)
	}
	switch name, inner := only(text); string(name) {
	case `"$oid"`, `"$symbol"`, `"$uuid"`:
		return append(dst, inner...)
	case `"$undefined"`:
		return append(dst, "null"...)
	case `"$numberInt"`, `"$numberLong"`, `"$numberDouble"`, `"$numberDecimal"`:
		if number := jsontext.Value(value.TextOf(inner)); number.Kind() == '0' && number.IsValid() {
			inner = bytes.TrimSpace(number)
		}
		return append(dst, inner...)
	case `"$date"`:
		inner = appendUnextended(nil, nil, inner)
		if millis, err := strconv.ParseInt(string(inner), 10, 64); err == nil {
			return append(appendInstant(append(dst, '"'), millis, time.Millisecond, true), '"')
		}
		return append(dst, inner...)
	}
	content, subtype := member(text, `"$binary"`), member(text, `"$type"`)
	if size := len(`{"$binary":}`) + len(content); len(text) != size && len(text) != size+len(`,"$type":`)+len(subtype) {
		content = nil // it has other members
	} else if isObject(content) {
		content, subtype = member(content, `"base64"`), member(content, `"subType"`)
	}
	if b, _ := base64.StdEncoding.AppendDecode(nil, value.TextOf(content)); len(b) == 16 && string(bytes.TrimLeft(value.TextOf(subtype), "0")) == "4" {
		return append(dst, quotedUUID(b)...)
	} else if isString(content) {
		return append(dst, content...)
	}
	return rewrite(dst, text, appendUnextended)
}

func quotedUUID(b []byte) string { return `"` + uuid.UUID(b).String() + `"` }

// PlainText gives a value in MongoDB's extended JSON as a text column gets it.
func PlainText(extended []byte) string { return string(value.TextOf(withoutExtensions(extended))) }
