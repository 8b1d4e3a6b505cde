package event

import (
	"bytes"
	"cmp"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"dossier/model"
	"dossier/model/value"
)

// Placeholders are the forms in which Debezium says that PostgreSQL left out a large value, because it had not changed.
type Placeholders [][]byte

// PlaceholdersOf takes a table's setting.
func PlaceholdersOf(from *model.SourceTable) (forms Placeholders) {
	text := cmp.Or(from.Placeholder, model.Unsent)
	quoted, encoded := string(value.AppendString(nil, text)), `"`+base64.StdEncoding.EncodeToString([]byte(text))+`"`
	pair := "{" + quoted + ":" + quoted + "}"
	id := md5.Sum([]byte(text)) // Java's UUID.nameUUIDFromBytes
	id[6], id[8] = id[6]&0x0f|0x30, id[8]&0x3f|0x80
	for _, form := range []string{
		quoted, encoded, "[" + quoted + "]", "[" + encoded + "]", "[" + quotedUUID(id[:]) + "]",
		strings.ReplaceAll(fmt.Sprintf("%d", []byte(text)), " ", ","), pair, string(value.AppendString(nil, pair)),
	} {
		forms = append(forms, []byte(form))
	}
	return forms
}

func (p Placeholders) has(text []byte) bool {
	return slices.ContainsFunc(p, func(form []byte) bool { return bytes.Equal(form, text) })
}

// In reports whether a change event's new row has one.
func (p Placeholders) In(m *Message) bool {
	if isObject(m.After) {
		for _, inner := range value.Children(m.After) {
			if p.has(inner) {
				return true
			}
		}
	}
	return false
}
