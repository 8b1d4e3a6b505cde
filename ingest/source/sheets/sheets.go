// Package sheets pulls Google Sheets. A sheet becomes a CSV file, and is then read as any other.
//
// A table's position is a hash of that file, so a sheet is delivered only when it has changed.
// Numbers and dates are written from their values, whatever the sheet's locale shows.
package sheets

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	"google.golang.org/api/sheets/v4"

	"dossier/catalog"
	"dossier/ingest/source"
	"dossier/model"
)

const (
	timeout = 3 * time.Minute
	// The values API gives a date as a bare number or in the sheet's locale. The grid says which cells are dates.
	cellFields = "sheets(properties.title,data.rowData.values(effectiveValue,formattedValue,effectiveFormat.numberFormat.type))"
)

// Pull lands each sheet that has changed as a delivery of its own, so that a bad cell holds no other up.
func Pull(ctx context.Context, a *source.Assignment) error {
	startedAt := time.Now()
	grids, err := fetch(ctx, a)
	if failure, ok := errors.AsType[*googleapi.Error](err); ok {
		return explain(failure)
	} else if err != nil {
		return err
	}
	for t, sheet := range grids {
		content, last := csvOf(sheet), ""
		digest := fmt.Sprintf("%.8x", sha256.Sum256(content))
		t.Position(&last)
		if digest != last {
			file := a.NewFiles(ctx, t, "", nil)
			file.Add(content)
			file.Close()
			if t.Mode == model.Append {
				t.SetWhole()
			}
		}
		t.Report(digest, catalog.ConnectorStatus{Shown: "sheet " + sheet.Properties.Title, CurrentAt: startedAt})
		if err := a.Land(ctx); err != nil {
			return err
		}
	}
	return nil
}

func explain(failure *googleapi.Error) error {
	remedy := map[int]string{
		http.StatusTooManyRequests: "; it is tried again, and a longer `every` would spare the quota",
		http.StatusForbidden:       "; share the spreadsheet with the service account's address, and enable the Sheets API in its project",
		http.StatusNotFound:        "; check `spreadsheet`",
	}
	return fmt.Errorf("the Sheets API answered %d: %s%s", failure.Code, failure.Message, remedy[failure.Code])
}

func fetch(ctx context.Context, a *source.Assignment) (map[*source.Table]*sheets.Sheet, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	settings := a.Source
	service, err := sheets.NewService(ctx, option.WithAuthCredentialsFile(option.ServiceAccount, settings.Google.CredentialsFile),
		option.WithScopes(sheets.SpreadsheetsReadonlyScope), option.WithEndpoint(settings.Google.Endpoint), option.WithTelemetryDisabled())
	if err != nil {
		return nil, fmt.Errorf("credentials_file: %w", err)
	}
	book, err := service.Spreadsheets.Get(settings.Spreadsheet).Fields("sheets.properties.title").Context(ctx).Do()
	if err != nil {
		return nil, err
	}
	var titles, ranges []string
	for _, sheet := range book.Sheets {
		titles = append(titles, sheet.Properties.Title)
	}
	wanted := map[*source.Table]string{}
	for _, t := range a.Tables {
		if title, err := titleFor(t.Table, titles); err != nil {
			t.Report(nil, catalog.ConnectorStatus{Error: err.Error()})
		} else {
			wanted[t] = title
			ranges = append(ranges, model.QuoteText(title))
		}
	}
	if ranges == nil {
		return nil, nil
	}
	slices.Sort(ranges)
	if book, err = service.Spreadsheets.Get(settings.Spreadsheet).Ranges(slices.Compact(ranges)...).Fields(cellFields).Context(ctx).Do(); err != nil {
		return nil, err
	}
	grids := map[*source.Table]*sheets.Sheet{}
	for _, sheet := range book.Sheets {
		for t, title := range wanted {
			if title == sheet.Properties.Title {
				grids[t] = sheet
			}
		}
	}
	return grids, nil
}

func titleFor(t *model.Table, titles []string) (string, error) {
	name := t.From.Object
	if name == "" {
		name = t.Name
		if len(titles) == 1 {
			return titles[0], nil
		}
	}
	if i := slices.IndexFunc(titles, func(title string) bool { return model.SameName(title, name) }); i >= 0 {
		return titles[i], nil
	}
	return "", fmt.Errorf("the spreadsheet has no sheet %s; name one with `sheet`: %s", name, model.Suggest(name, titles))
}

// csvOf fills the rows up, since Google leaves out the empty cells at their ends.
func csvOf(sheet *sheets.Sheet) []byte {
	var rows [][]string
	width := 0
	for _, grid := range sheet.Data {
		for _, row := range grid.RowData {
			var texts []string
			for _, cell := range row.Values {
				texts = append(texts, textOf(cell))
				if texts[len(texts)-1] != "" {
					width = max(width, len(texts))
				}
			}
			rows = append(rows, texts)
		}
	}
	var content bytes.Buffer
	out := csv.NewWriter(&content)
	for _, row := range rows {
		_ = out.Write(append(row, make([]string, width)...)[:width]) // it writes to memory
	}
	out.Flush()
	return content.Bytes()
}

var dayZero = time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)

func textOf(cell *sheets.CellData) string {
	v := cell.EffectiveValue
	switch {
	case v != nil && v.BoolValue != nil:
		return strconv.FormatBool(*v.BoolValue)
	case v != nil && v.StringValue != nil:
		return *v.StringValue
	case v == nil || v.NumberValue == nil:
		return cell.FormattedValue
	}
	number, kind := *v.NumberValue, ""
	if f := cell.EffectiveFormat; f != nil && f.NumberFormat != nil {
		kind = f.NumberFormat.Type
	}
	switch at := time.UnixMilli(dayZero.UnixMilli() + int64(math.Round(number*24*60*60*1000))).UTC(); {
	case kind == "DATE" && number == math.Floor(number):
		return at.Format(time.DateOnly)
	case kind == "DATE" || kind == "DATE_TIME":
		return at.Format("2006-01-02T15:04:05.999")
	case kind == "TIME" && number >= 0 && number < 1:
		return at.Format("15:04:05.999")
	}
	// A number shown as 007 is a code. Past 15 digits there is only the noise of binary arithmetic.
	if shown, err := strconv.ParseUint(cell.FormattedValue, 10, 64); err == nil && float64(shown) == number {
		return cell.FormattedValue
	} else if number != math.Floor(number) {
		number, _ = strconv.ParseFloat(strconv.FormatFloat(number, 'e', 14, 64), 64)
	}
	return strconv.FormatFloat(number, 'f', -1, 64)
}
