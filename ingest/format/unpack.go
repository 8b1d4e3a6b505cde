package format

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"

	"dossier/catalog"
)

// unpack removes layers of gzip until the data is plain.
func unpack(file *os.File, limits catalog.Limits) (content *bufio.Reader, packed bool, err error) {
	raw := &counter{in: file}
	content = bufio.NewReaderSize(raw, sniffBytes)
	for depth := 0; ; depth++ {
		if magic, _ := content.Peek(2); string(magic) != "\x1F\x8B" {
			return content, depth > 0, nil
		}
		if depth == limits.ArchiveDepth {
			return nil, true, problem(0, "the file is packed more than %d times over; pack it once, or raise --max-archive-depth", depth)
		}
		layer, err := gzip.NewReader(content)
		if err != nil {
			return nil, true, damaged(err)
		}
		content = bufio.NewReaderSize(&inflater{counter: counter{in: layer}, raw: raw, limits: limits}, sniffBytes)
	}
}

type counter struct {
	in io.Reader
	n  int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.in.Read(p)
	c.n += int64(n)
	return n, err
}

// inflater holds one layer to the limits. Its errors stick, so that one met while peeking is not lost.
type inflater struct {
	counter
	raw    *counter
	limits catalog.Limits
	err    error
}

func (r *inflater) Read(p []byte) (n int, err error) {
	if r.err != nil {
		return 0, r.err
	}
	n, r.err = r.counter.Read(p)
	switch {
	case r.n > r.limits.UnpackedBytes:
		r.err = problem(0, "the file unpacks to more than %s; split it, or raise --max-unpacked-size", humanize.IBytes(uint64(r.limits.UnpackedBytes)))
	case r.n > r.limits.UnpackFreeBytes && r.n/r.limits.UnpackRatio > r.raw.n:
		r.err = problem(0, "the file unpacks to more than %d times its size; send it unpacked, or raise --max-unpack-ratio", r.limits.UnpackRatio)
	case r.err != nil && !errors.Is(r.err, io.EOF):
		r.err = damaged(r.err)
	}
	return n, r.err
}

// damaged blames the file for an error, unless it came from the disk or is already explained.
func damaged(err error) error {
	if errors.As(err, new(*fs.PathError)) || errors.As(err, new(*catalog.Problem)) {
		return err
	}
	return problem(0, "the file is cut short or damaged (%v); export it and send it again", err)
}
