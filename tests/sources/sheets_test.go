package sources

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"dossier/client"
	"dossier/tests/google"
	"dossier/tests/harness"
)

type object = map[string]any

// spreadsheet answers spreadsheets.get as Google's REST reference describes it.
type spreadsheet struct {
	sync.Mutex
	sheets map[string][][]any
	// busy is how many calls are yet to get 429.
	busy, calls int
}

func formatted(number float64, kind, shown string) object {
	return object{"effectiveValue": object{"numberValue": number}, "formattedValue": shown, "effectiveFormat": object{"numberFormat": object{"type": kind}}}
}

func (s *spreadsheet) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Lock()
	defer s.Unlock()
	s.calls++
	switch {
	case !google.Admit(w, r):
	case r.URL.Path != "/v4/spreadsheets/book-1":
		google.Refuse(w, http.StatusNotFound, "notFound", "No such entity.")
	case s.busy > 0:
		s.busy--
		google.Refuse(w, http.StatusTooManyRequests, "rateLimitExceeded", "Too many read requests in a minute.")
	default:
		var sheets []object
		for title, rows := range s.sheets {
			sheet, ranges := object{"properties": object{"title": title}}, r.URL.Query()["ranges"]
			if strings.Contains(r.URL.Query().Get("fields"), "rowData") {
				sheet["data"] = []object{{"rowData": gridOf(rows)}}
			}
			if ranges == nil || slices.Contains(ranges, "'"+strings.ReplaceAll(title, "'", "''")+"'") {
				sheets = append(sheets, sheet)
			}
		}
		google.Answer(w, object{"sheets": sheets})
	}
}

func gridOf(rows [][]any) (grid []object) {
	for _, row := range rows {
		var cells []any
		for _, cell := range row {
			switch v := cell.(type) {
			case string:
				cell = object{"effectiveValue": object{"stringValue": v}, "formattedValue": v}
			case bool:
				cell = object{"effectiveValue": object{"boolValue": v}, "formattedValue": "WAHR"}
			case nil:
				cell = object{}
			}
			cells = append(cells, cell)
		}
		grid = append(grid, object{"values": cells})
		if cells == nil {
			grid[len(grid)-1] = object{}
		}
	}
	return grid
}

func (s *spreadsheet) change(edit func()) {
	s.Lock()
	defer s.Unlock()
	edit()
}

func TestASheetIsFollowedThroughRaggedRowsQuotasAndBadCells(t *testing.T) {
	t.Parallel()
	book := &spreadsheet{busy: 2, sheets: map[string][][]any{
		"Broker's rates": {
			{"Rates for the year"},
			{},
			{"Code", "Rate", "Starts", "Seen", "Open", "Note"},
			{
				formatted(7, "NUMBER", "007"),
				formatted(0.1+0.2, "PERCENT", "30,00 %"),
				formatted(45322, "DATE", "31.01.24"),
				formatted(45322.5, "DATE_TIME", "31.01.24 12:00"),
				true,
				"a, \"b\"\nc",
			},
			{},
			{"B", formatted(1234.5, "CURRENCY", "1.235 €")},
			{"C", nil, nil, nil, false, nil, nil, nil},
		},
		"notes": {{"text"}, {"one"}, {"one"}},
	}}
	server := httptest.NewServer(book)
	t.Cleanup(server.Close)
	s := start(t, fmt.Sprintf(`
sources: {rates: {every: 1s, sheets: {spreadsheet: "https://docs.google.com/spreadsheets/d/book-1/edit#gid=0", credentials_file: %s, endpoint: "%s"}}}
tables:
  rate:
    from: {source: rates, sheet: "broker's rates"}
    key: [code]
    columns: {code: text, rate: "decimal(8,2)", starts: date, seen: timestamp, open: boolean, note: text}
  notes: {from: rates, columns: {text: text}}
  other: {from: {source: rates, sheet: nots}, columns: {text: text}}
`, google.Credentials(t, server.URL), server.URL))
	s.awaitState("rate", client.ConnectorFailing, "429")
	s.AwaitRows(
		"from rate order by 1",
		`"007",0.30,"2024-01-31","2024-01-31T12:00:00",true,"a, \"b\"\nc" "B",1234.50,null,null,null,null "C",null,null,null,false,null`,
	)
	s.AwaitRows("from notes", `"one" "one"`)
	s.awaitState("other", client.ConnectorFailing, `did you mean "notes"`)

	book.change(func() {
		book.sheets["Broker's rates"][6][1] = object{"effectiveValue": object{"errorValue": object{"type": "REF"}}, "formattedValue": "#REF!"}
		book.sheets["notes"] = [][]any{{"text"}, {"two"}}
	})
	s.AwaitRows("from notes", `"two"`)
	harness.Eventually(t, "the bad cell shows", func() bool { return strings.Contains(s.attention(), "from rates to table rate was rejected") })
	refused, err := s.Retry(harness.Context(t), s.source("rate").Refused)
	harness.Check(t, err)
	has(t, s.Settled(refused.ID).Error.Detail, "column rate", "#REF!")

	book.change(func() { book.sheets["Broker's rates"] = book.sheets["Broker's rates"][:6] })
	s.AwaitRows("select code from rate order by 1", `"007" "B"`)
	has(t, s.attention(), "!rejected")
	made, calls := s.Running.Coordinator.State().Cluster.Delivery, 0
	book.change(func() { calls = book.calls })
	harness.Eventually(t, "it is read twice more", func() (done bool) { book.change(func() { done = book.calls > calls+6 }); return done })
	if now := s.Running.Coordinator.State().Cluster.Delivery; now != made {
		t.Errorf("an unchanged sheet made %d deliveries", now-made)
	}
}
