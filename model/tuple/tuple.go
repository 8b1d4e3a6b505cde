// Package tuple is the one byte encoding of rows and keys.
//
// A tuple is its fields, one after another. Every field says where it ends, and
// fields of one type compare as bytes in the order of their values, with null
// last. So a key is some of a row's fields joined together, bytes.Compare
// orders keys column by column, and a key's prefix finds rows by its first columns.
package tuple

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
)

// A field's first byte. An integer's is tagZero plus its length in bytes, or
// minus that for a negative one.
const (
	tagText   = 0x02
	tagDouble = 0x03
	tagZero   = 0x20
	tagNull   = 0xFF
)

// Field is one encoded value.
type Field []byte

// Null is the field without a value.
var Null = Field{tagNull}

// IsNull reports whether the field is null.
func (f Field) IsNull() bool { return f[0] == tagNull }

// AppendNull appends a null.
func AppendNull(dst []byte) []byte { return append(dst, tagNull) }

// AppendInt appends an integer. Booleans, dates, times and unscaled decimals are integers too.
func AppendInt(dst []byte, v int64) []byte {
	// A negative number drops its leading 0xFF bytes as a positive one drops its zeros.
	sign := uint(v >> 63)
	n := uint(bits.Len64(uint64(v)^uint64(sign))+7) / 8
	end := len(dst) + 1 + int(n)
	dst = append(dst, 0, 0, 0, 0, 0, 0, 0, 0, 0)
	field := dst[len(dst)-9:]
	field[0] = byte(tagZero + (n ^ sign))
	binary.BigEndian.PutUint64(field[1:], uint64(v)<<((64-8*n)&63))
	return dst[:end]
}

// Int reads an integer that fits 64 bits.
func (f Field) Int() int64 {
	// A field nearly always lies in a longer buffer, so one load takes its digits, and a shift drops what follows.
	if n := uint(f[0]) - tagZero; n <= 8 && cap(f) > 8 {
		return int64(binary.BigEndian.Uint64(f[1:9]) >> (64 - 8*n))
	}
	var v int64
	if f[0] < tagZero {
		v = -1
	}
	for _, b := range f[1:] {
		v = v<<8 | int64(b)
	}
	return v
}

// NextInt cuts an integer that fits 64 bits off a tuple. It is Next and Int in one step.
func NextInt(tuple []byte) (v int64, rest []byte) {
	if n := uint(tuple[0]) - tagZero; n <= 8 && len(tuple) > 8 {
		return int64(binary.BigEndian.Uint64(tuple[1:]) >> (64 - 8*n)), tuple[1+n:]
	}
	f, rest := Next(tuple)
	return f.Int(), rest
}

// Wide is a 128-bit integer in big-endian two's complement, as Parquet stores large decimals.
type Wide [16]byte

// AppendWide appends an integer of up to 128 bits. One that fits 64 gets the bytes that AppendInt gives it.
func AppendWide(dst []byte, v Wide) []byte {
	sign := byte(int8(v[0]) >> 7)
	digits := v[:]
	for len(digits) > 0 && digits[0] == sign {
		digits = digits[1:]
	}
	tag := tagZero + len(digits)
	if sign != 0 {
		tag = tagZero - 1 - len(digits)
	}
	return append(append(dst, byte(tag)), digits...)
}

// Wide reads an integer of up to 128 bits.
func (f Field) Wide() Wide {
	var v Wide
	if f[0] < tagZero {
		for i := range v {
			v[i] = 0xFF
		}
	}
	copy(v[len(v)+1-len(f):], f[1:])
	return v
}

// AppendDouble appends a double. The two zeros become one value, and so do all NaNs.
func AppendDouble(dst []byte, v float64) []byte {
	if v == 0 {
		v = 0
	} else if math.IsNaN(v) {
		v = math.NaN()
	}
	b := math.Float64bits(v)
	return binary.BigEndian.AppendUint64(append(dst, tagDouble), b^(uint64(int64(b)>>63)|1<<63))
}

// Double reads a double.
func (f Field) Double() float64 {
	b := binary.BigEndian.Uint64(f[1:])
	return math.Float64frombits(b ^ (uint64(int64(^b)>>63) | 1<<63))
}

// AppendText appends text. A zero byte ends it, so bytes 0 and 1 are written as 1,1 and 1,2.
func AppendText(dst, text []byte) []byte {
	dst = append(dst, tagText)
	start := 0
	for i, b := range text {
		if b <= 1 {
			dst = append(append(dst, text[start:i]...), 1, b+1)
			start = i + 1
		}
	}
	return append(append(dst, text[start:]...), 0)
}

// Text reads text. The result usually points into the field.
func (f Field) Text() []byte {
	body := f[1 : len(f)-1]
	if bytes.IndexByte(body, 1) < 0 {
		return body
	}
	text := make([]byte, 0, len(body))
	for i := 0; i < len(body); i++ {
		if body[i] == 1 {
			i++
			text = append(text, body[i]-1)
		} else {
			text = append(text, body[i])
		}
	}
	return text
}

// lengths has a field's length by its first byte, and 0 for text.
var lengths = func() (lengths [256]uint8) {
	for n := range len(Wide{}) + 1 {
		lengths[tagZero+n], lengths[tagZero-1-n] = uint8(1+n), uint8(1+n)
	}
	lengths[tagNull], lengths[tagDouble] = 1, 9
	return lengths
}()

// Next cuts the first field off a tuple.
func Next(tuple []byte) (first Field, rest []byte) {
	n := int(lengths[tuple[0]])
	if n == 0 {
		n = 1 + bytes.IndexByte(tuple, 0)
	}
	return tuple[:n], tuple[n:]
}

// Fields is a tuple taken apart. Its fields point into the tuple.
type Fields []Field

// Split takes a tuple apart, reusing the receiver's memory.
func (fs Fields) Split(tuple []byte) Fields {
	fs = fs[:0]
	// This is Next, which is too large to be inlined into the hottest loop there is.
	for start, end := 0, 0; start < len(tuple); start = end {
		if tag := tuple[start]; tag-tagZero <= 8 {
			end += int(tag) - tagZero + 1
		} else if n := lengths[tag]; n != 0 {
			end += int(n)
		} else {
			end += 1 + bytes.IndexByte(tuple[start:], 0)
		}
		fs = append(fs, tuple[start:end])
	}
	return fs
}

// Append appends all the fields.
func (fs Fields) Append(dst []byte) []byte {
	for _, f := range fs {
		dst = append(dst, f...)
	}
	return dst
}

// Pick appends the fields at the slots.
func (fs Fields) Pick(dst []byte, slots []int) []byte {
	for _, slot := range slots {
		dst = append(dst, fs[slot]...)
	}
	return dst
}

// Nulls counts the nulls among the fields at the slots.
func (fs Fields) Nulls(slots []int) int {
	n := 0
	for _, slot := range slots {
		if fs[slot].IsNull() {
			n++
		}
	}
	return n
}

// AppendReversed appends a sort key that orders values from high to low, with
// null still last. The result is for comparing only.
func AppendReversed(dst []byte, f Field) []byte {
	if f.IsNull() {
		return AppendNull(dst)
	}
	for _, b := range f {
		dst = append(dst, ^b)
	}
	return dst
}
