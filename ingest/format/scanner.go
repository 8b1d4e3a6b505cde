package format

import (
	"bufio"
	"errors"
	"io"

	"dossier/catalog"
)

// newScanner returns a scanner for rows of up to --max-line-size, and its input.
func newScanner(text io.Reader, limits catalog.Limits) (*bufio.Scanner, *scannerInput) {
	in := &scannerInput{in: text}
	scanner := bufio.NewScanner(in)
	scanner.Buffer(nil, limits.LineBytes+len("\r\n"))
	return scanner, in
}

// scannerInput fills the buffer at every read. A bufio.Scanner looks at an unfinished token from its start after each read,
// so short reads would make a long row cost the square of its length. A full buffer is doubled instead.
type scannerInput struct {
	in io.Reader
	// err tells a line that a failed read cut short from a last line without its end.
	err error
}

// Read does not use io.ReadFull, which gives the same error for a clean end as a decompressor does for a file that is cut short.
func (r *scannerInput) Read(p []byte) (filled int, err error) {
	for filled < len(p) && err == nil {
		var n int
		n, err = r.in.Read(p[filled:])
		filled += n
	}
	if !errors.Is(err, io.EOF) {
		r.err = err
	}
	return filled, err
}
