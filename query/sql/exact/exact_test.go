package exact

import (
	"flag"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"dossier/query/sql/duck"
	"dossier/query/sql/engine"
)

var runs = flag.Int("runs", 6, "how many seeds the comparison with exact fractions takes")

func TestMain(m *testing.M) {
	duck.ServeIfChild()
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, script string) *engine.Session {
	e := &engine.Engine{Folder: t.TempDir(), MemoryBytes: 256 << 20, Timeout: time.Hour}
	s, err := e.Open(t.Context())
	must(t, err)
	t.Cleanup(func() {
		s.Close()
		must(t, e.Close())
	})
	_, err = s.Run(script)
	must(t, err)
	return s
}

// run gives the rewritten query's rows, with "" for null. It fails the test if a column has changed its name.
func run(t *testing.T, s *engine.Session, query string) (rows [][]string, columns []engine.Column, err error) {
	t.Helper()
	text, err := Rewrite(s, query)
	if err != nil {
		return nil, nil, err
	}
	if columns, err = s.Describe(text); err != nil {
		return nil, nil, err
	}
	before, err := s.Describe(query)
	must(t, err)
	if !slices.EqualFunc(before, columns, func(a, b engine.Column) bool { return a.Name == b.Name }) {
		t.Errorf("%s had the columns %v, and now has %v", query, before, columns)
	}
	rows, err = s.Run("SELECT COLUMNS(*)::VARCHAR FROM (" + text + ")")
	return rows, columns, err
}

const book = `CREATE TABLE t AS SELECT id, kind, p::DECIMAL(12,2) AS p, n::BIGINT AS n, 0.5::DOUBLE AS f, DATE '2026-01-01' + id AS d
	FROM (VALUES (1, 'a', 400.02, 6), (2, 'a', 0.10, 3), (3, 'b', -400.02, 0), (4, 'b', NULL, 1)) v(id, kind, p, n)`

func TestDecimalsAreDividedExactlyWhereverTheyStand(t *testing.T) {
	s := open(t, book)
	for query, want := range map[string]string{
		"select round(7445.19 * least(1, 2 / 12), 2), round(0.09 * greatest(0, null, 1 / 6), 2)":   "[[1240.87 0.02]]",
		"select round(p * coalesce(1 / n, 0.25), 2) from t order by id":                            "[[66.67] [0.03] [-100.01] []]",
		"select round(0.03 * case when p / 2 > 1 then 1 / n when n = 3 then 1 end, 2) from t":      "[[0.01] [0.03] [] []]",
		"select round(p / 12, 2) from t order by id":                                               "[[33.34] [0.01] [-33.34] []]",
		"select p / n, p // 3, divide(p, 4), p / null from t where id = 2":                         "[[0.033333333333 0.033333333333 0.025000000000 ]]",
		"select p / n, 1 / (p / n), 1 / (1 / (p * n)) from t where id = 3":                         "[[  ]]",
		"select round(p / 12 * n, 2), round(p * (n / 12), 2) from t where id = 2":                  "[[0.03 0.03]]",
		"select round(p * (1 - 9 / 12), 2), (p / 4)::decimal(9,2) from t where id = 2":             "[[0.03 0.03]]",
		"select round(p * (d - date '2026-01-01') / 8, 2), n // 2 * p / 1 from t where id = 2":     "[[0.03 0.100000000000]]",
		"select round(49999999999999.99 / 10000000000000000, 2), round(2.0 / 3, 15)":               "[[0.00 0.666666666666667]]",
		"select round(p / '12', 2), round(n / '2.4', 0) from t where id = 1":                       "[[33.34 3]]",
		"select avg(p), mean(distinct abs(p)), avg(p) filter (id > 3) from t":                      "[[0.033333333333 200.060000000000 ]]",
		"select round(avg(p) over w / 12, 3) from t window w as (order by id) order by id":         "[[33.335] [16.672] [0.003] [0.003]]",
		"select p / 4 as q, q / 2, (select max(u.p) / t.n from t u) from t where id = 2":           "[[0.025000000000 0.012500000000 133.340000000000]]",
		"with a as (select p / 4 from t), unread as (select p / 2 from t) from a limit 6 / 3":      "[[100.005000000000] [0.025000000000]]",
		`select "(p / 4)" / 5 from (select p / 4 from t where id = 2)`:                             "[[0.005000000000]]",
		"select round(t.p / 4, 2), p / 4 * 2 from t where id = 2 group by p / 4":                   "[[0.03 0.050000000000]]",
		"select p / 4, count(*) from t group by 1 having p / 4 > 0 order by p / 4":                 "[[0.025000000000 1] [100.005000000000 1]]",
		"select p / 4 as q, sum(p / 4 * 2) from t where id = 2 group by q order by p / 4":          "[[0.025000000000 0.050000000000]]",
		"select p / 12, round(p / 12 * 3, 2), avg(p) from t where id = 2 group by all":             "[[0.008333333333 0.03 0.100000000000]]",
		"select list_transform([p], lambda x: x / 4), {'q': p / 4} from t where id = 2":            "[[[0.025000000000] {'q': 0.025000000000}]]",
		"select * replace (p / 4 as p) from (select p from t where id = 2)":                        "[[0.025000000000]]",
		"pivot (select kind, p from t) on kind in ('a') using avg(p)":                              "[[200.060000000000]]",
		"pivot (select kind, p from t) on kind in ('a') using avg(p), sum(p) / 8":                  "[[200.060000000000 50.015000000000]]",
		"select if(id = 1, round(p / 12), p) from t where id < 3 order by id":                      "[[33.00] [0.10]]",
		"select p / 4 from t where id = 2 union all select 1.0 / 8 order by p / 4":                 "[[0.025000000000] [0.125000000000]]",
		"select 1.000000000000000001 / 1, -(p / 4), +(p / 4) from t where id = 2":                  "[[1.000000000000000001 -0.025000000000 0.025000000000]]",
		"with recursive r(x) as (select 8.0 union all select x / 2 from r where x > 2) from r":     "[[8.0] [4.0] [2.0]]",
		"select a.id from t a join t b on a.p / 3 * 3 = b.p + 800.04 qualify avg(a.p) over () > 0": "[[1]]",
	} {
		if rows, _, err := run(t, s, query); err != nil || fmt.Sprint(rows) != want {
			t.Errorf("%s\n got %v (%v)\nwant %s", query, rows, err, want)
		}
	}
}

func TestEveryKindOfAverageIsExact(t *testing.T) {
	s := open(t, book)
	for query, want := range map[string]string{
		"select median(p), round(median(p + 0.01 * id), 2) from t where id < 3":                "[[200.060000000000 200.08]]",
		"select median(x), median(x) * 2 from (values (0.01), (0.02)) v(x)":                    "[[0.015000000000 0.030000000000]]",
		"select median(p) over (order by id) from t where id < 3 order by id":                  "[[400.020000000000] [200.060000000000]]",
		"select median(n) * 1.5 from t":                                                        "[[3.000000000000]]",
		"pivot (select kind, p from t) on kind in ('a') using median(p)":                       "[[200.060000000000]]",
		"select weighted_avg(p, n), wavg(n, abs(p)), wavg(p / 2, id) from t":                   "[[266.713333333333 3.000000000000 -66.653333333333]]",
		"select list_avg([p, 0.01, null]), list_avg([]::decimal[]) from t where id=1":          "[[200.015000000000 ]]",
		"select list_avg([*columns('^(p|n)$')]) as a from t where id = 2":                      "[[1.550000000000]]",
		"select round(avg(columns('^(p|n)$')), 2) from t where id < 3":                         "[[200.06 4.50]]",
		`select round(columns('^(p|n)$') / 12, 2) as 'x_\0' from t where id = 1`:               "[[33.34 0.50]]",
		"select round(p.divide(12), 2), t.p.avg(), main.avg(p) from t where id = 1 group by p": "[[33.34 400.020000000000 400.020000000000]]",
	} {
		if rows, _, err := run(t, s, query); err != nil || fmt.Sprint(rows) != want {
			t.Errorf("%s\n got %v (%v)\nwant %s", query, rows, err, want)
		}
	}
}

func TestAWeightedAverageKeepsItsFilter(t *testing.T) {
	s := open(t, book)
	text, err := Rewrite(s, "select round(wavg(p, n) filter (id = 2), 2)::text as a from t")
	must(t, err)
	if rows, err := s.Run(text); err != nil || fmt.Sprint(rows) != "[[0.10]]" {
		t.Errorf("got %v (%v)", rows, err)
	}
}

func TestAQueryThatDividesNoDecimalsKeepsItsText(t *testing.T) {
	s := open(t, book)
	for _, query := range []string{
		"select 7 / 2, 7 // 2, avg(n), avg(d) from t",
		"select p / f, p::double / 12, interval 1 day / 2, p / 12 * f, p / 1e2 from t",
		"select columns('^(p|n)$') // 4 from t",
		"select p * 2, 'a/b' /* avg */ from t",
		"select avg(columns('^(n|f)$')), median(d), median(kind), median(n), wavg(p, f), list_avg([1, 2]) from t",
	} {
		if text, err := Rewrite(s, query); err != nil || text != query {
			t.Errorf("%s became %s (%v)", query, text, err)
		}
	}
}

func TestFaultsAreToldWithTheirCause(t *testing.T) {
	s := open(t, book)
	for query, want := range map[string]string{
		"select premium / 12 from t":                          `"premium" not found`,
		"select p / 12 from t group by kind":                  "GROUP BY",
		"select 123456789012345678901234567890.12 / p from t": "round its operands",
	} {
		if _, _, err := run(t, s, query); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", query, err, want)
		}
	}
}

// drawn is an expression, and its exact value in each row. That is nil for null.
type drawn struct {
	text   string
	values []*big.Rat
}

func combine(a drawn, operator string, b drawn) drawn {
	result := drawn{text: "(" + a.text + " " + operator + " " + b.text + ")"}
	apply := map[string]func(z, x, y *big.Rat) *big.Rat{"+": (*big.Rat).Add, "-": (*big.Rat).Sub, "*": (*big.Rat).Mul, "/": (*big.Rat).Quo}[operator]
	for i, x := range a.values {
		var value *big.Rat
		if y := b.values[i]; x != nil && y != nil && (operator != "/" || y.Sign() != 0) {
			value = apply(new(big.Rat), x, y)
		}
		result.values = append(result.values, value)
	}
	return result
}

// averageOf is the average over a row and the two before it.
func averageOf(a drawn) drawn {
	result := drawn{text: "avg(" + a.text + ") over (order by id rows 2 preceding)"}
	for i := range a.values {
		sum, count := new(big.Rat), int64(0)
		for _, value := range a.values[max(0, i-2) : i+1] {
			if value != nil {
				sum.Add(sum, value)
				count++
			}
		}
		if count == 0 {
			result.values = append(result.values, nil)
		} else {
			result.values = append(result.values, sum.Quo(sum, big.NewRat(count, 1)))
		}
	}
	return result
}

const drawnRows = 200

// drawTable gives columns of decimals, and then one of whole numbers. Many values are small, so that halves and zeros are common.
func drawTable(dice *rand.Rand) (script string, columns []drawn) {
	rows := make([]string, drawnRows)
	var declared string
	for number, scale := range []int{2, 2, dice.IntN(9), 0} {
		column, kind := drawn{text: fmt.Sprint("c", number)}, fmt.Sprintf("DECIMAL(%d,%d)", 9+dice.IntN(1+dice.IntN(30)), scale)
		if number == 3 {
			kind = "BIGINT"
		}
		declared += ", " + column.text + " " + kind
		for i := range rows {
			limit := []int64{3, 13, 1000, 1_000_000}[dice.IntN(4)]
			value := new(big.Rat).SetFrac(big.NewInt(dice.Int64N(2*limit)-limit), new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil))
			text := "'" + value.FloatString(scale) + "'"
			if dice.IntN(20) == 0 {
				value, text = nil, "NULL"
			}
			column.values, rows[i] = append(column.values, value), rows[i]+", "+text
		}
		columns = append(columns, column)
	}
	for i := range rows {
		rows[i] = fmt.Sprintf("(%d%s)", i, rows[i])
	}
	return "CREATE TABLE t (id INTEGER" + declared + "); INSERT INTO t VALUES " + strings.Join(rows, ", "), columns
}

func drawFormula(dice *rand.Rand, columns []drawn) drawn {
	operand := func() drawn {
		if dice.IntN(2) == 0 {
			return columns[dice.IntN(len(columns))]
		}
		text := []string{"2", "3", "12", "365", "1.2", "100.0", "-8"}[dice.IntN(7)]
		value, _ := new(big.Rat).SetString(text)
		return drawn{text, slices.Repeat([]*big.Rat{value}, drawnRows)}
	}
	formula := columns[dice.IntN(3)]
	if dice.IntN(4) == 0 {
		formula = averageOf(formula)
	} else {
		formula = combine(formula, "/", operand())
	}
	for range dice.IntN(3) {
		if operator := string("+-*/"[dice.IntN(4)]); dice.IntN(2) == 0 {
			formula = combine(formula, operator, operand())
		} else {
			formula = combine(operand(), operator, formula)
		}
	}
	return formula
}

func TestFormulasEqualExactFractionsToThePlacesThatTheyGive(t *testing.T) {
	for seed := range uint64(*runs) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			dice := rand.New(rand.NewPCG(seed, 22))
			script, columns := drawTable(dice)
			s := open(t, script)
			for range 25 {
				formula, places := drawFormula(dice, columns), dice.IntN(7)
				query := fmt.Sprintf("select %s, round(%[1]s, %d), %[1]s::decimal(38,2) from t order by id", formula.text, places)
				rows, types, err := run(t, s, query)
				if err != nil || len(rows) != drawnRows || types[0].DuckType != "DECIMAL(32,12)" {
					t.Fatalf("%s gave %d rows of %v (%v)", query, len(rows), types, err)
				}
				for i, value := range formula.values {
					if want := spellings(value, usualPlaces, places, 2); !slices.Equal(rows[i], want) {
						t.Fatalf("%s gave %q in row %d, want %q", query, rows[i], i, want)
					}
				}
			}
		})
	}
}

// spellings rounds as big.Rat does, which is with a half going away from zero.
func spellings(value *big.Rat, places ...int) []string {
	texts := make([]string, len(places))
	for i, n := range places {
		if value != nil {
			rounded, _ := new(big.Rat).SetString(value.FloatString(n)) // which drops the sign of a zero
			texts[i] = rounded.FloatString(n)
		}
	}
	return texts
}
