package datum

import (
	"encoding/json"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
)

// FunctionPrefix begins the name that each of Functions has in DuckDB.
const FunctionPrefix = "postgres_"

// Function takes and gives values as text, in DuckDB's spelling. It is not called with a null, and gives nil for one.
// A list is JSON, and a zone is a name for LoadZone. A timestamp comes as its microseconds since 1970, which spares spelling it.
type Function func(args []string) any

// Call runs a function on arguments that any caller of DuckDB may have chosen.
func (f Function) Call(args []string) (result any, err *Error) {
	defer func() {
		if r := recover(); r != nil {
			err, _ = r.(*Error)
			if err == nil {
				err = &Error{
					Code:    BadArgument,
					Message: "a function of the PostgreSQL port got arguments that it does not take; use PostgreSQL's own name for it",
				}
			}
		}
	}()
	return f(args), nil
}

// Functions are what translated queries call where DuckDB has no function that gives PostgreSQL's answer.
var Functions = map[string]Function{
	"fail":   func(a []string) any { panic(&Error{Code: a[0], Message: a[1]}) },
	"input":  func(a []string) any { return input(KindByName(a[1]), a[0], zoneAt(a, 2)) },
	"output": func(a []string) any { return output(Of(KindByName(a[1])), a[0], zoneAt(a, 2)) },
	"type_name": func(a []string) any {
		if k := KindByOID(uint32(integer(a[0]))); k != nil {
			return Type{Kind: k, Modifier: int32(integer(a[1]))}.String()
		}
		return map[bool]string{true: "-", false: "???"}[a[0] == "0"]
	},

	"add":      binary(number.plus),
	"subtract": binary(number.minus),
	"multiply": binary(number.times),
	"divide":   binary(number.over),
	"div":      binary(number.wholeQuotient),
	"mod":      binary(number.modulo),
	"power":    binary(number.power),
	"log":      binary(number.logOf),
	"sqrt":     unary(number.root),
	"ln":       unary(number.ln),
	"exp":      unary(number.exp),
	"trim":     unary(number.trimmed),
	"abs":      unary(func(n number) number { return number{new(big.Int).Abs(n.units), n.scale} }),
	"sign":     unary(func(n number) number { return whole(int64(n.units.Sign())) }),
	"round":    rounder(halfAway),
	"trunc":    rounder(towardZero),
	"floor":    rounder(downward),
	"ceil":     rounder(upward),
	"key":      func(a []string) any { return parseNumber(a[0]).key() },
	"sum":      func(a []string) any { return sumOf(a[0]).String() },
	"variance": spread(func(n number) number { return n }),
	"stddev":   spread(func(n number) number { return n.rootTo(n.scale) }),
	"width_bucket": func(a []string) any {
		return strconv.Itoa(bucketOf(parseNumber(a[0]), parseNumber(a[1]), parseNumber(a[2]), integer(a[3])))
	},
	"size_pretty": func(a []string) any { return prettySize(integer(a[0])) },
	"numeric":     func(a []string) any { return floatToNumber(a[0], KindByName(a[1])).String() },

	"wall_clock": func(a []string) any { return micros(wallClock(moment(a[0]), zoneAt(a, 1))) },
	"instant":    func(a []string) any { return micros(instantOf(moment(a[0]), zoneAt(a, 1))) },
	"zone":       func(a []string) any { return Must(ZoneNamedBy(a[0])) },
	"add_span":   func(a []string) any { return micros(addInZone(moment(a[0]), parseSpan(a[1]), zoneAt(a, 2))) },
	"series": func(a []string) any {
		return listOf(pointers(series(moment(a[0]), moment(a[1]), parseSpan(a[2]), zoneAt(a, 3))))
	},
	"age": func(a []string) any { return age(moment(a[0]), moment(a[1])).duck() },
	"make_timestamp": func(a []string) any {
		return micros(calendarDay(integer(a[0]), integer(a[1]), integer(a[2])).Add(timeOfDay(integer(a[3]), integer(a[4]), parseFloat(a[5], Float8))))
	},
	"multiply_span": func(a []string) any {
		return parseSpan(a[0]).scaled(func(x float64) float64 { return x * parseFloat(a[1], Float8) }).duck()
	},
	"divide_span": func(a []string) any {
		return parseSpan(a[0]).scaled(func(x float64) float64 { return x / parseFloat(a[1], Float8) }).duck()
	},
	"format_time": func(a []string) any {
		if a[1] == "" {
			return nil
		}
		return formatTime(moment(a[0]).In(zoneAt(a, 2)), a[1])
	},
	"read_time": func(a []string) any {
		day, clock := readTime(a[0], a[1])
		return micros(day.Add(clock))
	},
	"format_number": func(a []string) any { return formatNumber(parseNumber(a[0]), a[1]) },

	"upper": func(a []string) any { return strings.ToUpper(a[0]) },
	"reverse": func(a []string) any {
		characters := []rune(a[0]) // DuckDB would keep an accent with its letter
		slices.Reverse(characters)
		return string(characters)
	},
	"characters":    func(a []string) any { return listOf(pointers(strings.Split(a[0], ""))) },
	"join":          func(a []string) any { return joinTexts(duckList(a[0]), a[1]) },
	"initcap":       func(a []string) any { return initcap(a[0]) },
	"quote_ident":   func(a []string) any { return QuoteName(a[0]) },
	"quote_literal": func(a []string) any { return quoteLiteral(a[0]) },
	"parse_ident":   func(a []string) any { return listOf(pointers(Must(SplitNames(a[0], ".")))) },
	"format":        func(a []string) any { return format(a[0], duckList(a[1])) },
	"split":         func(a []string) any { return listOf(splitText(a[0], a[1])) },
	"split_array":   func(a []string) any { return listOf(Must(SplitArray(a[0]))) },

	"like_escape":    func(a []string) any { return withBackslashes(a[0], a[1]) },
	"similar":        func(a []string) any { return similarToPattern(a[0], a[1]) },
	"matches":        func(a []string) any { return strconv.FormatBool(compilePattern(a[1], a[2]).MatchString(a[0])) },
	"regexp_replace": func(a []string) any { return replaceMatches(a[0], a[1], a[2], a[3]) },
	"regexp_split":   func(a []string) any { return listOf(splitAtMatches(a[0], a[1], "")) },
	"regexp_match": func(a []string) any {
		if groups := compilePattern(a[1], strings.ReplaceAll(a[2], "g", "?")).groups(a[0]); groups != nil { // only regexp_matches takes g
			return listOf(groups)
		}
		return nil
	},

	"json_quote":    func(a []string) any { return quoteJSON(a[0]) },
	"json_typeof":   func(a []string) any { return parseJSON(a[0]).kind() },
	"json_elements": func(a []string) any { return listOf(pointers(parseJSON(a[0]).elements())) },
	"json_names": func(a []string) any {
		names, _ := parseJSON(a[0]).object()
		return listOf(pointers(names))
	},
	"json_values": func(a []string) any {
		_, values := parseJSON(a[0]).object()
		return listOf(pointers(values))
	},
	"json_has": func(a []string) any { return strconv.FormatBool(parseJSON(a[0]).has(a[1])) },
	"json_text": func(a []string) any {
		if d := parseJSON(a[0]); d != "null" {
			return d.text()
		}
		return nil
	},
	"json_member": func(a []string) any {
		if d := parseJSON(a[0]); d.kind() == a[2] {
			return orNull(d.at(a[1]))
		}
		return nil
	},
	"json_path": func(a []string) any {
		var path []string
		for _, step := range duckList(a[1]) {
			if step == nil {
				return nil
			}
			path = append(path, *step)
		}
		return orNull(parseJSON(a[0]).at(path...))
	},
}

func init() { Functions["padded"] = padded }

// padded calls the function that its first argument names, on numerics whose zeros at the end may not be their own.
// It fails if the answer would be another without those.
func padded(a []string) any {
	var trimmed []string
	for _, text := range a[1:] {
		trimmed = append(trimmed, parseNumber(text).trimmed().String())
	}
	with, without := Functions[a[0]](a[1:]), Functions[a[0]](trimmed)
	if with != nil && parseNumber(with.(string)).key() != parseNumber(without.(string)).key() {
		panic(Unsupported("a result whose places depend on a scale that CASE, COALESCE or UNION has chosen", "round the operands first"))
	}
	return with
}

func unary(f func(number) number) Function {
	return func(a []string) any { return f(parseNumber(a[0])).String() }
}

func binary(f func(a, b number) number) Function {
	return func(a []string) any { return f(parseNumber(a[0]), parseNumber(a[1])).String() }
}

func rounder(round rounding) Function {
	return func(a []string) any {
		places := integer(a[1])
		if places < -mostPlaces || places > mostPlaces {
			fail(OutOfRange, "a number cannot be rounded to over %d places; ask for fewer", mostPlaces)
		}
		return parseNumber(a[0]).rounded(places, round).String()
	}
}

// spread takes the arguments of variance.
func spread(finish func(number) number) Function {
	return func(a []string) any {
		if integer(a[0]) <= integer(a[3]) {
			return nil
		}
		return finish(variance(parseNumber(a[0]), parseNumber(a[1]), parseNumber(a[2]), parseNumber(a[3]))).String()
	}
}

func zoneAt(args []string, i int) *time.Location { return Must(LoadZone(args[i])) }

func moment(micros string) time.Time { return time.UnixMicro(int64(integer(micros))).UTC() }

func micros(t time.Time) string { return strconv.FormatInt(t.UnixMicro(), 10) }

func listOf(elements []*string) string {
	text, _ := json.Marshal(append([]*string{}, elements...))
	return string(text)
}

func orNull(d document) any {
	if d == "" {
		return nil
	}
	return string(d)
}
