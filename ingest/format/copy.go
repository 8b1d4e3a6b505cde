package format

import (
	"bytes"
	"strings"
)

var (
	copyUnescapes = [256]byte{'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v', '\\': '\\'}
	copyEscapes   = strings.NewReplacer("\\", `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`)
)

// SplitCopy splits a line as PostgreSQL's COPY writes it, without its end. The cells point into it.
func SplitCopy(cells []Cell, line []byte) []Cell {
	cells, start, escaped := cells[:0], 0, false
	for i := 0; i <= len(line); i++ {
		if i < len(line) && line[i] != '\t' {
			escaped = escaped || line[i] == '\\'
			continue
		}
		text := line[start:i]
		if escaped {
			text = unescapeCopy(text)
		}
		cells = append(cells, Cell{Text: text, Exact: true})
		start, escaped = i+1, false
	}
	return cells
}

func unescapeCopy(text []byte) (plain []byte) {
	if string(text) == `\N` {
		return nil
	}
	for {
		before, after, _ := bytes.Cut(text, []byte(`\`))
		plain = append(plain, before...)
		if len(after) == 0 {
			return plain
		}
		plain, text = append(plain, copyUnescapes[after[0]]), after[1:]
	}
}

// AppendCopy is the inverse of SplitCopy, with the line's end. An empty cell is null, as it is everywhere.
func AppendCopy(line []byte, cells []Cell) []byte {
	for _, cell := range cells {
		if bytes.ContainsAny(cell.Text, "\\\n\r\t") {
			line = append(line, copyEscapes.Replace(string(cell.Text))...)
		} else {
			line = append(line, cell.Text...)
		}
		line = append(line, '\t')
	}
	line[len(line)-1] = '\n'
	return line
}

// CopyLine is AppendCopy for texts.
func CopyLine(texts []string) []byte {
	cells := make([]Cell, len(texts))
	for i, text := range texts {
		cells[i].Text = []byte(text)
	}
	return AppendCopy(nil, cells)
}
