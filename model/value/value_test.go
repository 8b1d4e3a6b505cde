package value_test

import (
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"dossier/model"
	"dossier/model/tuple"
	"dossier/model/value"
)

// Each case is a type, a text, and its JSON, or "!" and a word of its error.
func check(t *testing.T, format model.Format, cases [][3]string) {
	t.Helper()
	parser := value.NewParser(format, 8)
	for _, c := range cases {
		kind, err := model.ParseType(c[0])
		if err != nil {
			t.Fatal(err)
		}
		field, err := parser.Append(nil, kind, []byte(c[1]))
		if reason, refused := strings.CutPrefix(c[2], "!"); refused {
			if err == nil || !strings.Contains(err.Error(), reason) {
				t.Errorf("%s %q gave error %v, want %q", c[0], c[1], err, reason)
			}
		} else if err != nil {
			t.Errorf("%s %q: %v", c[0], c[1], err)
		} else if got := string(value.AppendJSON(nil, kind, tuple.Field(field))); got != c[2] {
			t.Errorf("%s %q is %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestNumbersKeepEveryDigit(t *testing.T) {
	check(t, model.Format{}, [][3]string{
		{"bigint", "9223372036854775807", "9223372036854775807"}, {"bigint", "-9223372036854775808", "-9223372036854775808"},
		{"bigint", "9223372036854775808", "!too large"}, {"bigint", " +007 ", "7"}, {"bigint", "12.0", "12"}, {"bigint", "12.5", "!whole"},
		{"bigint", "1.23E+15", "!scientific"}, {"bigint", "1,234,567", "1234567"}, {"bigint", "1,234", "!two ways"}, {"bigint", "-", "!not a number"},
		{"decimal(6,2)", "1200.5", "1200.50"}, {"decimal(6,2)", "-.05", "-0.05"}, {"decimal(6,2)", "1.500", "1.50"}, {"decimal(6,2)", "-0", "0.00"},
		{"decimal(6,2)", "1.005", "!rounding"}, {"decimal(6,2)", "10000", "!too large"},
		{"decimal(6,2)", "1.200,5", "1200.50"}, {"decimal(6,2)", "12,5", "12.50"},
		{"decimal(6,2)", "(1,200.5)", "-1200.50"}, {"double", "3.25-", "-3.25"}, {"bigint", "−7", "-7"},
		{"bigint", "(1.000)", "!two ways"}, {"bigint", "(-1)", "!not a number"},
		{"decimal(38,0)", "-" + strings.Repeat("9", 38), "-" + strings.Repeat("9", 38)},
		{"double", "0.1", "0.1"}, {"double", "nan", `"NaN"`}, {"double", "-Inf", `"-Infinity"`},
		{"double", "1e999", "!range"}, {"double", "0x10", "!not a number"},
	})
	check(t, model.Format{Decimal: ","}, [][3]string{{"decimal(8,3)", "1,234", "1.234"}, {"decimal(8,3)", "1.234", "1234.000"}, {"double", "1,5", "1.5"}})
}

func TestTimesAreNeverShiftedOrGuessed(t *testing.T) {
	check(t, model.Format{}, [][3]string{
		{"date", "0001-01-01", `"0001-01-01"`}, {"date", "9999-12-31", `"9999-12-31"`}, {"date", "2023-02-29", "!exists"}, {"date", "0000-00-00", "!"},
		{"date", "31/01/2024", `"2024-01-31"`}, {"date", "Jan 31, 2024", `"2024-01-31"`}, {"date", "20240131", `"2024-01-31"`},
		{"date", "01/02/2024", "!format.dates"}, {"date", "31/01/24", "!century"},
		{"date", "2024-01-31 00:00:00", `"2024-01-31"`}, {"date", "2024-01-31 10:00", "!time of day"},
		{"timestamp", "2024-01-31 10:00:00.000", `"2024-01-31T10:00:00"`}, {"timestamp", "1969-12-31T23:59:59.999999", `"1969-12-31T23:59:59.999999"`},
		{"timestamp", "2024-01-31 12:05 AM", `"2024-01-31T00:05:00"`},
		{"timestamp", "2024-01-31T10:00:00Z", "!timestamptz"}, {"timestamp", "2024-01-31T10:00:00.0000001", "!microsecond"},
		{"timestamptz", "2024-01-31T10:00:00+02:00", `"2024-01-31T08:00:00Z"`}, {"timestamptz", "2024-01-31 10:00:00", "!format.timezone"},
	})
	check(t, model.Format{Dates: "mm/dd/yyyy", Timezone: "Europe/London"}, [][3]string{
		{"date", "01/02/2024", `"2024-01-02"`}, {"date", "31/01/2024", "!format.dates"}, {"timestamptz", "2024-07-01 10:00:00", `"2024-07-01T09:00:00Z"`},
		{"timestamptz", "2024-10-27 01:30:00", "!twice"}, {"timestamptz", "2024-03-31 01:30:00", "!does not exist"},
	})
}

func TestOtherValuesStayAsSent(t *testing.T) {
	check(t, model.Format{}, [][3]string{
		{"text", "007", `"007"`}, {"text", "NA", `"NA"`}, {"text", " a\"\\\n\x00", `" a\"\\\n\u0000"`}, {"text", "", "null"},
		{"text", "\xE9", "!format.encoding"},
		{"boolean", "YES", "true"}, {"boolean", "f", "false"}, {"boolean", "2", "!boolean"},
		{"json", `{"b": 1.50, "a": 12345678901234567890}`, `{"b":1.50,"a":12345678901234567890}`},
		{"json", "{", "!valid JSON"}, {"json", "[[[[[[[[[1]]]]]]]]]", "!--max-json-depth"},
	})
}

func TestTheQuickSpellingsAgreeWithTheStandardLibrary(t *testing.T) {
	random, parser := rand.New(rand.NewPCG(1, 0)), &value.Parser{}
	first, last := time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro(), time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
	for range 50_000 {
		micros := first + random.Int64N(last-first)
		text := time.UnixMicro(micros).UTC().Format(time.RFC3339Nano)
		if field, err := parser.Append(nil, model.Type{Kind: model.Timestamptz}, []byte(text)); err != nil || tuple.Field(field).Int() != micros {
			t.Fatalf("%s is read as %x, %v", text, field, err)
		}
		unscaled, scale := int64(random.Uint64())>>random.IntN(64), random.IntN(19)
		want := new(big.Rat).SetFrac(big.NewInt(unscaled), new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(scale)
		if got := string(value.AppendScaled([]byte("x"), unscaled, scale)); got != "x"+want {
			t.Fatalf("%s is written as %s", want, got)
		}
	}
}
