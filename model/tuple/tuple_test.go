package tuple_test

import (
	"bytes"
	"cmp"
	"math"
	"math/rand/v2"
	"testing"

	"dossier/model/tuple"
)

// checkOrder holds pairs of random values to the encoding's two promises: they come back, and their bytes sort as they do.
func checkOrder[T cmp.Ordered](t *testing.T, draw func(*rand.Rand) T, encode func([]byte, T) []byte, decode func(tuple.Field) T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		a, b := draw(random), draw(random)
		pair := tuple.Fields{}.Split(encode(encode(nil, a), b))
		switch want := cmp.Compare(a, b); {
		case len(pair) != 2 || decode(pair[0]) != a || decode(pair[1]) != b:
			t.Fatalf("%#v and %#v do not come back", a, b)
		case bytes.Compare(pair[0], pair[1]) != want, bytes.Compare(tuple.AppendReversed(nil, pair[0]), tuple.AppendReversed(nil, pair[1])) != -want:
			t.Fatalf("%#v and %#v sort wrongly", a, b)
		case bytes.Compare(pair[0], tuple.Null) >= 0, bytes.Compare(tuple.AppendReversed(nil, pair[0]), tuple.AppendReversed(nil, tuple.Null)) >= 0:
			t.Fatalf("null does not come after %#v", a)
		}
	}
}

func TestIntegers(t *testing.T) {
	checkOrder(t, func(r *rand.Rand) int64 { return int64(r.Uint64()) >> r.IntN(64) }, tuple.AppendInt, tuple.Field.Int)
}

func TestDoubles(t *testing.T) {
	draw := func(r *rand.Rand) float64 { return math.Ldexp(r.NormFloat64(), r.IntN(2100)-1040) }
	checkOrder(t, draw, tuple.AppendDouble, tuple.Field.Double)
}

func TestTexts(t *testing.T) {
	draw := func(r *rand.Rand) (text string) {
		for range r.IntN(4) {
			text += []string{"\x00", "\x01", "\x02", "a", "\xFF"}[r.IntN(5)]
		}
		return text
	}
	encode := func(dst []byte, text string) []byte { return tuple.AppendText(dst, []byte(text)) }
	checkOrder(t, draw, encode, func(f tuple.Field) string { return string(f.Text()) })
}
