package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// output is the flag of every command that can print JSON.
type output struct {
	JSON bool `help:"Print JSON."`
}

// show prints the value as JSON if asked, and otherwise for people.
func (o output) show(value any, forPeople func()) error {
	if !o.JSON {
		forPeople()
		return nil
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printable keeps text that came from a file from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' {
			return '\uFFFD'
		}
		return r
	}, text)
}

func say(format string, args ...any) { fmt.Println(printable(fmt.Sprintf(format, args...))) }

// grid prints rows in aligned columns.
type grid struct{ out *tabwriter.Writer }

func newGrid(headings ...any) grid {
	g := grid{tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	g.row(headings...)
	return g
}

func (g grid) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		switch cell := cell.(type) {
		case int64:
			texts[i] = humanize.Comma(cell)
		case time.Time:
			texts[i] = "-"
			if !cell.IsZero() {
				texts[i] = cell.Local().Format(time.DateTime)
			}
		default:
			texts[i] = printable(strings.ReplaceAll(fmt.Sprint(cell), "\n", " "))
		}
	}
	_, _ = fmt.Fprintln(g.out, strings.TrimRight(strings.Join(texts, "\t"), "\t"))
}

func (g grid) flush() { _ = g.out.Flush() }

func plural(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}

func bytesText(n int64) string { return humanize.IBytes(uint64(n)) }

func took(d time.Duration) time.Duration {
	if d < time.Second {
		return d.Round(time.Millisecond)
	}
	return d.Round(100 * time.Millisecond)
}
