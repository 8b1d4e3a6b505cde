// Package redact copies an original without the records of erased people, where its format allows that faithfully.
//
// Invariants:
//   - A copy has an empty line in the place of each of their records. Every other byte, and so every line's number, is as it was received.
//   - A file gets no copy unless it is certain that each of its records is one whole line, and gives one row.
package redact

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/erased"
	"dossier/storage/lake"
	"dossier/storage/ledger"
)

// A file with a longer line gets no copy.
const longestLine = 1 << 20

// Suits reports whether the model that has read a file made one row of each record. Otherwise a record may have them, and have given no row of theirs.
func Suits(m *model.Model, table int, input catalog.Input) bool {
	t := m.TableByID(table)
	if t == nil || input.Unwrapped || input.Shared || input.Captured != "" {
		return false
	}
	mappings, _ := m.Mappings(input.Sender, t)
	return !slices.ContainsFunc(mappings, func(mapping model.Mapping) bool {
		f := mapping.Format
		return mapping.Each != "" || mapping.When != nil || mapping.Skip != nil || mapping.SkipOthers || mapping.Repeat > 0 ||
			f.Preprocess != "" || f.Backslashes || f.HasBinaryRecords()
	})
}

// Lines stores a copy of a file with some lines emptied. It gives none if the file does not allow that, or is damaged.
func Lines(archive ledger.Reader, file catalog.File, lines []int64) (redacted catalog.File) {
	w := archive.Work
	original, err := archive.Open(file)
	if errors.As(err, new(*lake.DamageError)) || w.Failed(err) {
		return redacted
	}
	defer original.Close()
	local, err := w.TempFile()
	if w.Failed(err) {
		return redacted
	}
	defer local.Close()
	isFaithful, err := copyWithout(local, io.NewSectionReader(original, 0, file.Bytes), slices.Compact(slices.Sorted(slices.Values(lines))))
	if w.Failed(err) || !isFaithful {
		return redacted
	}
	redacted, err = w.Save(local)
	if !w.Failed(err) && redacted.Bytes > w.Sizes.PackBytes {
		if compressed := ledger.Compress(w, redacted); compressed.Name != "" {
			redacted.Name, redacted.CompressedBytes = compressed.Name, compressed.Bytes
		}
	}
	return redacted
}

// copyWithout takes the lines in order, counted from 1.
func copyWithout(dst io.Writer, src io.Reader, lines []int64) (isFaithful bool, _ error) {
	in, out := bufio.NewReaderSize(src, longestLine), bufio.NewWriter(dst)
	start, _ := in.Peek(4 << 10) // a read error comes back at the next read
	start = bytes.TrimLeft(start, "\uFEFF \t\r\n")
	if len(lines) == 0 || !erased.IsPlainText(start) || bytes.HasPrefix(start, []byte("[")) || bytes.HasPrefix(start, []byte("<")) {
		return false, nil
	}
	isJSON := bytes.HasPrefix(start, []byte("{"))
	for number := int64(1); ; number++ {
		line, err := in.ReadSlice('\n')
		record := bytes.TrimRight(line, "\r\n")
		isTheirs := len(lines) > 0 && lines[0] == number
		switch {
		case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull):
			return false, err
		case errors.Is(err, bufio.ErrBufferFull) || !isWhole(record, isJSON):
			return false, nil
		case isTheirs:
			line, lines = line[len(record):], lines[1:]
		}
		_, _ = out.Write(line) // Flush has the error
		if err != nil {
			return len(lines) == 0, out.Flush()
		}
	}
}

// isWhole reports whether a line has no part of a record that spans lines, and no second record.
func isWhole(line []byte, isJSON bool) bool {
	if isJSON {
		line = bytes.TrimLeft(line, "\uFEFF \t")
		return len(line) == 0 || json.Valid(line)
	}
	return bytes.Count(line, []byte(`"`))%2 == 0 && bytes.IndexByte(line, '\r') < 0
}
