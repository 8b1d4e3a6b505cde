// Package unwrap takes the layers off a delivered file until its data is plain:
// gzip, zstd, zip, tar and PGP. Members' paths are only ever names; nothing is written under them.
//
// A fault in the file comes back as a *catalog.Problem. Any other error is the machine's.
package unwrap

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"dossier/catalog"
)

// Options say how far and with what a file may be unwrapped.
type Options struct {
	Limits catalog.Limits
	// TempFile gives room for what must be read out of order, or checked before it is used.
	TempFile func() (*os.File, error)
	// Keys decrypt. If there are Signers, one of them must have signed all the data.
	Keys, Signers openpgp.EntityList
}

// Member is one plain file. It lasts as long as the call that it is given to.
type Member struct {
	// Name is the outer file's, followed by its path in each archive.
	Name string
	*bufio.Reader

	walk    *walk
	file    *os.File // set if the content is all of this file
	cleanUp func()
	// depth counts layers toward the limit, and layer counts all.
	depth, layer int
	// compressed says that the last layer was gzip or zstd, with which a tar counts as one.
	compressed, signed bool
}

// PeekBytes is how much of a Member can be looked at before it is read.
const PeekBytes = 64 << 10

// File gives the content, none of which may have been read yet, for reading out of order.
func (m *Member) File() (_ *os.File, size int64, err error) {
	if m.file == nil {
		spool, err := m.walk.TempFile()
		if err != nil {
			return nil, 0, err
		}
		m.cleanUp = func() { _ = errors.Join(spool.Close(), os.Remove(spool.Name())) } // early, to free the disk
		if _, err := io.Copy(spool, m.Reader); err != nil {
			return nil, 0, err
		}
		m.file = spool
		m.Reset(io.NewSectionReader(spool, 0, 1<<62))
	}
	info, err := m.file.Stat()
	if err != nil {
		return nil, 0, err
	}
	return m.file, info.Size(), nil
}

// Rewind starts the content again. File must have been called before any was read.
func (m *Member) Rewind() { m.Reset(io.NewSectionReader(m.file, 0, 1<<62)) }

type walk struct {
	Options
	visit     func(*Member) error
	size      int64
	unpacked  map[int]int64 // by layer
	members   int
	foundFile bool
}

// Walk calls visit for each plain file inside the file, which may be plain itself.
func Walk(file *os.File, name string, o Options, visit func(*Member) error) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	w := &walk{Options: o, visit: visit, size: info.Size(), unpacked: map[int]int64{}}
	content := bufio.NewReaderSize(io.NewSectionReader(file, 0, w.size), int(min(w.size+1024, PeekBytes)))
	err = w.open(&Member{Name: name, Reader: content, walk: w, file: file})
	if err == nil && !w.foundFile {
		err = &catalog.Problem{File: name, Reason: "the archive holds no files; pack it again"}
	}
	return err
}

type layer int

const (
	plain layer = iota
	gzipLayer
	zstdLayer
	zipLayer
	tarLayer
	pgpLayer
)

// layerOf goes by content alone, since names are often wrong.
func layerOf(content *bufio.Reader) layer {
	start, _ := content.Peek(512) // a read error comes back at the next read
	switch {
	case bytes.HasPrefix(start, []byte("\x1F\x8B")):
		return gzipLayer
	case bytes.HasPrefix(start, []byte("\x28\xB5\x2F\xFD")), bytes.HasPrefix(start, []byte("\x50\x2A\x4D\x18")):
		return zstdLayer
	case bytes.HasPrefix(start, []byte("PK\x03\x04")), bytes.HasPrefix(start, []byte("PK\x05\x06")):
		return zipLayer
	case len(start) > 265 && (string(start[257:263]) == "ustar\x00" || string(start[257:265]) == "ustar  \x00"):
		return tarLayer
	case isPGP(start):
		return pgpLayer
	}
	return plain
}

// open takes one layer off a member, and goes on with what is inside. A problem gets the name of the innermost file.
func (w *walk) open(m *Member) (err error) {
	defer func() {
		if m.cleanUp != nil {
			m.cleanUp()
		}
		if problem, ok := errors.AsType[*catalog.Problem](err); ok && problem.File == "" {
			problem.File = m.Name
		}
	}()
	switch kind := layerOf(m.Reader); kind {
	case plain:
		return w.visitPlain(m)
	case zipLayer:
		return w.openZip(m)
	case tarLayer:
		return w.openTar(m)
	case pgpLayer:
		return w.openPGP(m)
	default:
		content, err := decompress(kind, m.Reader)
		if err != nil {
			return Damaged(err)
		}
		defer content.Close()
		inner, err := m.inner(m.Name, content)
		if err != nil {
			return err
		}
		inner.compressed = true
		return w.open(inner)
	}
}

func decompress(kind layer, packed io.Reader) (io.ReadCloser, error) {
	if kind == gzipLayer {
		return gzip.NewReader(packed)
	}
	content, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
	if err != nil {
		return nil, err
	}
	return content.IOReadCloser(), nil
}

func (w *walk) visitPlain(m *Member) error {
	if len(w.Signers) > 0 && !m.signed {
		return problem("the file is not signed, and this sender's files must be; send it through `gpg --sign`")
	}
	w.foundFile = true
	return w.visit(m)
}

// inner is what lies one layer further in.
func (m *Member) inner(name string, content io.Reader) (*Member, error) {
	if m.depth >= m.walk.Limits.ArchiveDepth {
		return nil, problem("the file is packed more than %d times over; pack it once, or raise --max-archive-depth", m.depth)
	}
	buffered := bufio.NewReaderSize(m.Bounded(content), 16<<10)
	return &Member{Name: name, Reader: buffered, walk: m.walk, depth: m.depth + 1, layer: m.layer + 1, signed: m.signed}, nil
}

// Bounded holds what is unpacked from the member to the limits, and blames the file for its errors.
func (m *Member) Bounded(content io.Reader) io.Reader {
	return &boundedReader{in: content, walk: m.walk, layer: m.layer}
}

// boundedReader counts unpacked bytes against the limits. Its errors stick, so that one met while peeking is not lost.
type boundedReader struct {
	in    io.Reader
	walk  *walk
	layer int
	err   error
}

func (r *boundedReader) Read(p []byte) (n int, err error) {
	if r.err != nil {
		return 0, r.err
	}
	n, r.err = r.in.Read(p)
	r.walk.unpacked[r.layer] += int64(n)
	if err := r.walk.checkUnpacked(r.walk.unpacked[r.layer]); err != nil {
		r.err = err
	} else if r.err != nil && r.err != io.EOF { //nolint:errorlint // a wrapped EOF is damage
		r.err = Damaged(r.err)
	}
	return n, r.err
}

func (w *walk) checkUnpacked(size int64) error {
	switch limits := w.Limits; {
	case size > limits.UnpackedBytes:
		return problem("the file unpacks to more than %s; split it, or raise --max-unpacked-size", humanize.IBytes(uint64(limits.UnpackedBytes)))
	case size > limits.UnpackFreeBytes && size/limits.UnpackRatio > w.size:
		return problem("the file unpacks to more than %d times its size; send it unpacked, or raise --max-unpack-ratio", limits.UnpackRatio)
	}
	return nil
}

func problem(format string, args ...any) error {
	return &catalog.Problem{Reason: fmt.Sprintf(format, args...)}
}

// Damaged blames the file for an error, unless it came from the disk or is already explained.
func Damaged(err error) error {
	if errors.As(err, new(*fs.PathError)) || errors.As(err, new(*catalog.Problem)) {
		return err
	}
	return problem("the file is cut short or damaged (%v); export it and send it again", err)
}

// IsWrapped reports whether a file is an archive or a PGP message, compressed or not. Compression alone comes off as a file is read.
func IsWrapped(file *os.File, size int64) bool {
	content := bufio.NewReader(io.NewSectionReader(file, 0, size))
	kind := layerOf(content)
	if kind == zipLayer {
		archive, err := readZip(file, size)
		return err != nil || !isWorkbook(archive)
	}
	if kind == gzipLayer || kind == zstdLayer {
		inner, err := decompress(kind, content)
		if err != nil {
			return false
		}
		defer inner.Close()
		kind = layerOf(bufio.NewReader(inner))
	}
	return kind != plain
}
