package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// report prints each figure as it comes, as a row of a Markdown table.
type report struct{ bars []bar }

type bar struct {
	label string
	took  time.Duration
	peer  bool
}

// target bounds a ratio. The zero target is a figure without one.
type target struct {
	text string
	met  func(ratio float64) bool
}

func atLeast(bound float64) target {
	return target{fmt.Sprintf("at least %.3g", bound), func(ratio float64) bool { return ratio >= bound }}
}

func atMost(bound float64) target {
	return target{fmt.Sprintf("at most %.3g", bound), func(ratio float64) bool { return ratio <= bound }}
}

func (*report) header() {
	fmt.Println("| Measure | Figures | Ratio | Target |\n| --- | --- | --- | --- |")
}

func (*report) row(measure, over, under string, ratio float64, t target) {
	if t.met != nil && !t.met(ratio) {
		t.text += ", **missed**"
	}
	fmt.Printf("| %s | %s / %s | %s | %s |\n", measure, over, under, digits(ratio), t.text)
}

func (r *report) times(measure string, over, under time.Duration, t target) {
	r.row(measure, seconds(over), seconds(under), float64(over)/float64(under), t)
}

func (r *report) rates(measure string, over, under float64, t target) {
	r.row(measure, digits(over), digits(under)+" a second", over/under, t)
}

func (r *report) sizes(measure string, over, under int64, t target) {
	r.row(measure, fmt.Sprint(over>>20), fmt.Sprint(under>>20, " MiB"), float64(over)/float64(under), t)
}

// digits writes a number with three significant digits, or whole from 1,000 up.
func digits(n float64) string {
	if n >= 1000 {
		return fmt.Sprintf("%.0f", n)
	}
	return fmt.Sprintf("%.3g", n)
}

func seconds(d time.Duration) string {
	if d < time.Second {
		return digits(d.Seconds()*1000) + " ms"
	}
	return digits(d.Seconds()) + " s"
}

func median[T time.Duration | float64](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func timed(action func()) time.Duration {
	started := time.Now()
	action()
	return time.Since(started)
}

// chart draws the bars on a scale of powers of ten.
func (r *report) chart() string {
	const left, decade, decades, step = 270, 78, 6, 26
	height := step*len(r.bars) + 40
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">`+"\n",
		left+decade*decades+40, height)
	svg.WriteString(`<rect width="100%" height="100%" fill="white"/>` + "\n")
	for i := range decades + 1 {
		fmt.Fprintf(&svg, `<path d="M%d 4V%d" stroke="#ddd"/><text x="%[1]d" y="%[3]d" text-anchor="middle" fill="#666">%s</text>`+"\n",
			left+i*decade, height-26, height-10, seconds(time.Duration(math.Pow10(i))*time.Millisecond))
	}
	for i, b := range r.bars {
		y, width, colour := 10+i*step, max(1, decade*math.Log10(b.took.Seconds()*1000)), "#1f6fb2"
		if b.peer {
			colour = "#999"
		}
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`+
			`<rect x="%d" y="%d" width="%.0f" height="18" fill="%s"/><text x="%.0f" y="%[2]d">%[9]s</text>`+"\n",
			left-8, y+14, b.label, left, y, width, colour, left+width+6, seconds(b.took))
	}
	return svg.String() + "</svg>\n"
}
