package pg

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"dossier/query/sql/postgres/datum"
)

// Values in the protocol's binary format. Package datum has them as text.

// A binary jsonb is its text after this byte.
const jsonbVersion = 1

var errNoBinary = errors.New("the value has no binary form here")

func isTextInBinary(k *datum.Kind) bool {
	return k.Category == datum.Strings || k.In(datum.JSON, datum.Char, datum.Void)
}

// convert takes a value from one of the protocol's formats to the other.
func (c *session) convert(k *datum.Kind, from int16, value []byte) ([]byte, error) {
	known, isKnown := c.types.TypeForOID(k.OID)
	if !isKnown {
		return nil, errNoBinary
	}
	var decoded any
	var err error
	if k.In(datum.JSON.Array, datum.JSONB.Array) { // the codec would respell the documents
		var documents []*string
		err = c.types.Scan(k.OID, from, value, &documents)
		decoded = documents
	} else {
		decoded, err = known.Codec.DecodeValue(c.types, k.OID, from, value)
	}
	if err != nil {
		return nil, err
	}
	return c.types.Encode(k.OID, pgtype.BinaryFormatCode-from, decoded, []byte{})
}

// decode gives a parameter as text, or nil for null.
func (c *session) decode(k *datum.Kind, format int16, sent []byte) (_ *string, err error) {
	switch {
	case sent == nil:
		return nil, nil
	case format == pgproto3.TextFormat || isTextInBinary(k):
	case k == datum.JSONB && len(sent) > 0 && sent[0] == jsonbVersion:
		sent = sent[1:]
	case k.Element != nil && !isPlainArray(sent):
		err = errNoBinary
	default:
		sent, err = c.convert(k, format, sent)
	}
	return new(string(sent)), err
}

// isPlainArray reports whether a binary array is empty, or has one dimension that counts from 1 and no more elements than bytes.
// Its header has the count of dimensions, flags and the elements' type, and then each dimension's length and first index.
func isPlainArray(sent []byte) bool {
	word := func(i int) int { return int(binary.BigEndian.Uint32(sent[4*i:])) }
	return (len(sent) >= 12 && word(0) == 0) || (len(sent) >= 20 && word(0) == 1 && word(3) < len(sent) && word(4) == 1)
}

// encode takes a value as DuckDB spells it.
func (c *session) encode(t datum.Type, format int16, spelled []byte, zone *time.Location) ([]byte, error) {
	if format != pgproto3.TextFormat {
		zone = time.UTC // a binary instant has no zone
	}
	text, err := datum.Output(t, spelled, zone)
	switch {
	case err != nil || text == nil || format == pgproto3.TextFormat || isTextInBinary(t.Kind):
		return text, err
	case t.Kind == datum.JSONB:
		return append([]byte{jsonbVersion}, text...), nil
	case t.Kind == datum.Int8:
		n, err := strconv.ParseInt(string(text), 10, 64)
		return binary.BigEndian.AppendUint64(nil, uint64(n)), err
	case t.Kind == datum.Numeric:
		return binaryNumeric(text), nil
	case t.Element != nil && string(text) == "{}": // it has no dimension, where pgtype would give it one
		return binary.BigEndian.AppendUint32(make([]byte, 8), t.Element.OID), nil
	case t.IsReference():
		oid, _ := strconv.ParseUint(string(spelled[:bytes.IndexByte(spelled, ' ')]), 10, 32)
		return binary.BigEndian.AppendUint32(nil, uint32(oid)), nil
	}
	if text, err = c.convert(t.Kind, pgproto3.TextFormat, text); err != nil {
		return nil, datum.Unsupported("that value of type "+t.Spelled+" in binary", "cast it to text")
	}
	return text, nil
}

// binaryNumeric has a count of groups of four digits, the power of 10,000 of the first, a sign, a scale, and the groups.
// Groups of zeros at either end are left out.
func binaryNumeric(text []byte) []byte {
	const negative = 0x4000
	unsigned, isNegative := bytes.CutPrefix(text, []byte("-"))
	whole, fraction, _ := bytes.Cut(unsigned, []byte("."))
	zeros := []byte("000")
	digits := slices.Concat(zeros[:-len(whole)&3], whole, fraction, zeros[:-len(fraction)&3])
	weight, sign := (len(whole)+3)/4-1, 0
	var groups []int
	for group := range slices.Chunk(digits, 4) {
		if n, _ := strconv.Atoi(string(group)); n > 0 || groups != nil {
			groups = append(groups, n)
		} else {
			weight--
		}
	}
	for len(groups) > 0 && groups[len(groups)-1] == 0 {
		groups = groups[:len(groups)-1]
	}
	if groups == nil {
		weight = 0
	} else if isNegative {
		sign = negative
	}
	encoded := make([]byte, 0, 8+2*len(groups))
	for _, word := range append([]int{len(groups), weight, sign, len(fraction)}, groups...) {
		encoded = binary.BigEndian.AppendUint16(encoded, uint16(word))
	}
	return encoded
}
