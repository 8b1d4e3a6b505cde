package unwrap

import (
	"archive/tar"
	"archive/zip"
	"errors"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// IsClutter spots hidden files, and what Spark, Windows and macOS leave beside data.
func IsClutter(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return strings.HasPrefix(part, ".") || strings.HasPrefix(part, "~$") || part == "_SUCCESS" || part == "Thumbs.db" || part == "__MACOSX"
	})
}

const longestPath = 1024

// memberName is "" for a member that is to be passed over.
func (w *walk) memberName(archive *Member, name string, regular bool) (string, error) {
	name = path.Clean(strings.ReplaceAll(strings.ToValidUTF8(name, "\uFFFD"), `\`, "/"))
	switch {
	case !filepath.IsLocal(name) || len(name) > longestPath || strings.ContainsFunc(name, unicode.IsControl):
		return "", problem("the path %.200q leads out of the archive, or is not a usable name; pack the files from inside their folder", name)
	case IsClutter(name):
		return "", nil
	case !regular:
		return "", problem("%s is a link or a device; pack only plain files", name)
	}
	return archive.Name + "/" + name, nil
}

func (w *walk) count(members int) error {
	w.members += members
	if w.members > w.Limits.ArchiveMembers {
		return problem("the archive has more than %d members; split it, or raise --max-archive-members", w.Limits.ArchiveMembers)
	}
	return nil
}

func readZip(file io.ReaderAt, size int64) (*zip.Reader, error) {
	archive, err := zip.NewReader(file, size)
	if errors.Is(err, zip.ErrInsecurePath) {
		err = nil // memberName has the better message
	}
	return archive, err
}

func isWorkbook(archive *zip.Reader) bool {
	return slices.ContainsFunc(archive.File, func(f *zip.File) bool { return f.Name == "[Content_Types].xml" })
}

func (w *walk) openZip(m *Member) error {
	file, size, err := m.File()
	if err != nil {
		return err
	}
	archive, err := readZip(file, size)
	if err != nil {
		return Damaged(err)
	}
	// The reader holds each member to its declared size, so a bomb is refused before any is unpacked.
	var declared int64
	for _, f := range archive.File {
		declared += int64(min(f.UncompressedSize64, 1<<61))
		if err := w.checkUnpacked(declared); err != nil {
			return err
		}
	}
	if isWorkbook(archive) {
		return w.visitPlain(m)
	}
	err = w.count(len(archive.File))
	for i := 0; i < len(archive.File) && err == nil; i++ {
		if !archive.File[i].Mode().IsDir() {
			err = w.openZipped(m, archive.File[i])
		}
	}
	return err
}

func (w *walk) openZipped(archive *Member, f *zip.File) error {
	name, err := w.memberName(archive, f.Name, f.Mode().IsRegular())
	if name == "" {
		return err
	}
	const encrypted = 1
	content, err := f.Open()
	switch {
	case f.Flags&encrypted != 0:
		return problem("the zip has a password; send it without one, inside PGP")
	case errors.Is(err, zip.ErrAlgorithm):
		return problem("the zip uses compression method %d; pack it with plain deflate, or with gzip", f.Method)
	case err != nil:
		return Damaged(err)
	}
	defer content.Close()
	return w.openMember(archive, name, content)
}

// openMember reads to the member's end even if its reader does not, since the checksum is there.
func (w *walk) openMember(archive *Member, name string, content io.Reader) error {
	inner, err := archive.inner(name, content)
	if err != nil {
		return err
	}
	if err := w.open(inner); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, content); err != nil {
		return Damaged(err)
	}
	return nil
}

type counter struct {
	io.Reader
	n int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.n += int64(n)
	return n, err
}

func (w *walk) openTar(m *Member) error {
	const trailerBytes = 1024
	read := &counter{Reader: m.Reader}
	archive, outer := tar.NewReader(read), *m
	if m.compressed {
		outer.depth--
	}
	for {
		before := read.n
		header, err := archive.Next()
		if errors.Is(err, io.EOF) && read.n-before < trailerBytes {
			err = io.ErrUnexpectedEOF // archive/tar takes truncation between two members for the end
		}
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, m.Reader) // an outer layer's checksum comes last
			return err
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return Damaged(err)
		}
		if err := w.count(1); err != nil {
			return err
		}
		if header.Typeflag == tar.TypeDir || header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		name, err := w.memberName(m, header.Name, header.Typeflag == tar.TypeReg)
		if name != "" {
			err = w.openMember(&outer, name, archive)
		} else if err == nil {
			_, _ = io.Copy(io.Discard, archive) // an error comes back from Next
		}
		if err != nil {
			return err
		}
	}
}
