package catalog

import (
	"fmt"
	"testing"
)

func TestWithinKeepsTheFilesThatMayHaveAKey(t *testing.T) {
	file := func(low, high string) File { return File{Name: low + high, Low: []byte(low), High: []byte(high)} }
	runs := Runs{{file("a", "c"), file("c", "f"), file("m", "p")}, {file("g", "h")}}
	for _, c := range [][3]string{{"", "", "[ac cf mp][gh]"}, {"c", "d", "[ac cf][]"}, {"d", "m", "[cf][gh]"}, {"i", "j", "[][]"}, {"p", "", "[mp][]"}} {
		keys, got := KeyRange{From: []byte(c[0])}, ""
		if c[1] != "" {
			keys.To = []byte(c[1])
		}
		for _, run := range runs.Within(keys) {
			var names []string
			for _, f := range run {
				names = append(names, f.Name)
			}
			got += fmt.Sprint(names)
		}
		if got != c[2] {
			t.Errorf("from %q to %q: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}
